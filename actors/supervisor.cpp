#include <spdlog/spdlog.h>

#include "actors/actors.hpp"
#include "actors/jobs.hpp"

namespace skua::actors {
namespace {

/// The root. It holds each site's open storage, which therefore outlasts the site's crashes.
class Root final : public SupervisorActor {
 public:
  Root(Self& self, const std::map<std::string, SiteStorage>& sites) : self_(self) {
    self_.supervise({"/alerts", Thread::Own, OnCrash::KeepTrying}, self_.environment().registry.alerts,
                    alerts_actor(notebooks_));
    for (const auto& [name, storage] : sites) start(name, storage);
  }

  void on(AddSite message) override {
    Environment& environment = self_.environment();
    if (environment.registry.sites.find(message.name)) return message.reply(Done());
    try {
      const SiteStorage storage = environment.open_storage(message.name);
      environment.registry.sites.put(message.name, nullptr);
      start(message.name, storage);
      spdlog::info("added the site {}", message.name);
      message.reply(Done());
    } catch (const std::exception& error) {
      // Nothing restarts this actor, so nothing may crash it.
      const auto* problem = dynamic_cast<const Problem*>(&error);
      message.reply(problem != nullptr ? *problem : Problem(Fault::Unavailable, "storage", error.what()));
    }
  }

  void on(RunSite message) override {
    self_.dismiss(message.name);
    notebooks_->erase(message.name);
    if (message.storage) return start(message.name, *message.storage);
    self_.environment().registry.sites.put(message.name, nullptr);
  }

 private:
  void start(const std::string& name, const SiteStorage& storage) {
    notebooks_->put(name, storage.notebook);
    const Address<SiteActor> address;
    self_.supervise({name, Thread::Own, OnCrash::KeepTrying}, address, site_actor(name, storage, address));
  }

  Self& self_;
  std::shared_ptr<Notebooks> notebooks_ = std::make_shared<Notebooks>();
};

}  // namespace

Self::Factory<SupervisorActor> supervisor_actor(Registry& registry,
                                                std::map<std::string, SiteStorage> sites) {
  for (const auto& [name, storage] : sites) registry.sites.put(name, nullptr);
  return [sites = std::move(sites)](Self& self) { return std::make_unique<Root>(self, sites); };
}

}  // namespace skua::actors
