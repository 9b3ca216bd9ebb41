#include <fmt/format.h>

#include "actors/actors.hpp"
#include "actors/signals.hpp"
#include "actors/topics.hpp"
#include "core/sinks/outbox.hpp"
#include "protocol/signals.hpp"

namespace skua::actors {
namespace {

class SinkControl final : public SinksActor {
 public:
  SinkControl(Self& self, SitePtr site) : self_(self), site_(std::move(site)) {
    for (const auto& [sink, connect] : self_.environment().mirrors) {
      Running& mirror = mirrors_[sink];
      mirror.name = self_.name() + "/" + sink;
      self_.supervise({mirror.name, Thread::Own, OnCrash::KeepTrying}, mirror.address,
                      mirror_sink(site_, sink, mirror.restarts));
    }
    if (publishes_deltas(self_.environment())) {
      Running& kafka = mirrors_[std::string(kKafkaSink)];
      kafka.name = fmt::format("{}/{}", self_.name(), kKafkaSink);
      self_.supervise({kafka.name, Thread::Own, OnCrash::KeepTrying}, kafka.address, kafka_sink(site_));
    }
    if (!site_->signals) return;
    Running& storage = mirrors_[std::string(kStorageSink)];
    storage.name = fmt::format("{}/{}", self_.name(), kStorageSink);
    self_.supervise({storage.name, Thread::Own, OnCrash::KeepTrying}, storage.address,
                    storage_sink(site_, storage.restarts));
  }

  void on(Reconsider message) override {
    for (const auto& [sink, mirror] : mirrors_) mirror.address.send(message);
  }

  void on(PauseSink message) override { pause(message, true); }
  void on(ResumeSink message) override { pause(message, false); }

  void on(RestartSink message) override {
    with_actors(message, [&](const std::vector<Running>& actors) {
      for (const Running& actor : actors) {
        self_.environment().registry.roster.crash(actor.name);
        ++*actor.restarts;
      }
      message.reply(Done());
    });
  }

  void on(VerifySink message) override { ask_each(message); }
  void on(ResyncSink message) override { ask_each(message); }

  void on(ListSetAside message) override {
    with_actors(message, [&](const std::vector<Running>& actors) {
      actors.empty() ? message.reply(std::vector<SetAside>()) : actors.front().address.send(message);
    });
  }

 private:
  struct Running {
    std::string name;
    Address<SinkActor> address = {};
    std::shared_ptr<std::atomic<uint64_t>> restarts = std::make_shared<std::atomic<uint64_t>>();
  };

  void with_actors(const auto& message, auto&& act) const {
    if (const auto mirror = mirrors_.find(message.sink); mirror != mirrors_.end())
      return act({mirror->second});
    if (message.sink != kFindSink) {
      std::vector<std::string> names;
      for (const SinkStatus& sink : site_->sinks.all()) names.push_back(sink.name);
      return message.reply(Problem(Fault::NotFound, "unknown_sink",
                                   fmt::format("there is no sink {}; the sinks are {}", quoted(message.sink),
                                               fmt::join(names, ", "))));
    }
    std::vector<Running> actors;
    for (const auto& [number, live] : site_->snapshots.all()) {
      if (const auto feed = live->feed.get()) actors.push_back({feed->find_actor, feed->find});
    }
    act(actors);
  }

  void pause(const auto& message, bool is_paused) {
    with_actors(message, [&](const std::vector<Running>& actors) {
      site_->sinks.set_paused(message.sink, is_paused);
      for (const Running& actor : actors) actor.address.send(Reconsider());
      message.reply(Done());
    });
  }

  template <class Message>
  void ask_each(const Message& message) {
    with_actors(message, [&](const std::vector<Running>& actors) {
      const auto add = summing(message.reply, actors.size());
      for (const Running& actor : actors)
        actor.address.send(Message{message.sink, self_.then<Findings>(add)});
    });
  }

  Self& self_;
  SitePtr site_;
  std::map<std::string, Running> mirrors_;
};

}  // namespace

Self::Factory<SinksActor> sinks_actor(const Environment& environment, SitePtr site) {
  site->sinks.enlist(kFindSink);
  if (publishes_deltas(environment)) site->sinks.enlist(kKafkaSink);
  if (site->signals) site->sinks.enlist(kStorageSink);
  for (const auto& [sink, connect] : environment.mirrors) site->sinks.enlist(sink);
  return [site = std::move(site)](Self& self) { return std::make_unique<SinkControl>(self, site); };
}

}  // namespace skua::actors
