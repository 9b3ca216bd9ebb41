#include <spdlog/spdlog.h>

#include "actors/actors.hpp"
#include "core/site/recovery.hpp"

namespace skua::actors {
namespace {

class Checkpointer final : public CheckpointerActor {
 public:
  Checkpointer(Self& self, SitePtr site) : self_(self), site_(std::move(site)) {
    self_.every(self_.environment().settings.checkpoint_every, [this] { trim(); });
  }

  void on(SaveCheckpoint message) override {
    Checkpoints& checkpoints = *site_->storage.checkpoints;
    message.reply.with([&] {
      if (message.is_first) {
        checkpoints.create(message.snapshot, *message.image);
      } else {
        checkpoints.save(message.snapshot, *message.image);
      }
      return Done();
    });
  }

  void on(KeepCheckpoints message) override {
    site_->storage.checkpoints->keep_only(message.snapshots, message.below);
  }

 private:
  void trim() {
    const config::Settings& settings = self_.environment().live.get();
    try {
      trim_log(site_->storage, site_->view, self_.now(), settings.log_max_age, settings.log_max_bytes,
               site_->writes ? kWholeLog : site_->followed.load());
    } catch (const Problem& problem) {
      spdlog::warn("{} cannot trim the log: {}", self_.name(), problem.what());
    }
  }

  Self& self_;
  SitePtr site_;
};

}  // namespace

Self::Factory<CheckpointerActor> checkpointer_actor(SitePtr site) {
  return [site = std::move(site)](Self& self) { return std::make_unique<Checkpointer>(self, site); };
}

}  // namespace skua::actors
