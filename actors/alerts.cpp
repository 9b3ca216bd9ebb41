#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "actors/jobs.hpp"
#include "actors/restart_budget.hpp"
#include "core/alerts/put_off.hpp"
#include "core/alerts/vigil.hpp"
#include "core/alerts/watches.hpp"
#include "core/base/archive.hpp"
#include "core/jobs/retry.hpp"
#include "core/ports/node.hpp"

namespace skua::actors {
namespace {

constexpr Micros kLookEvery = 500 * kMillisecond;
constexpr std::string_view kNoteKey = "alerts";

/// The server's own actors count as the default site's.
std::string site_of(const std::string& actor) {
  return actor.starts_with('/') ? std::string(kDefaultSite) : actor.substr(0, actor.find('/'));
}

/// Throws unless the notice has reached someone. Those whom a mail server puts off, as by greylisting, are
/// tried again for about an hour, and hold up no other alert.
void hand_over(Self& worker, Channel channel, AlertSettings settings, const Notice& notice,
               const std::stop_token& stop, uint32_t failures = 0) {
  constexpr uint32_t kMostFailures = 20;
  try {
    return worker.environment().notifier(channel, settings, notice, stop);
  } catch (const PutOff& put_off) {
    settings.smtp.to = put_off.recipients;
  } catch (const Problem&) {
    if (failures == 0) throw;
  }
  if (++failures > kMostFailures)
    return spdlog::warn("an alert was not mailed to {}: the server kept putting it off",
                        fmt::join(settings.smtp.to, ", "));
  worker.after(retry_pause(failures),
               [=, &worker] { hand_over(worker, channel, settings, notice, stop, failures); });
}

/// Those that have caught up with a snapshot at some time in this run of the site.
std::set<std::string> working_sinks(const Site& site) {
  std::set<std::string> names;
  for (const SinkStatus& sink : site.sinks.all()) {
    for (const auto& [number, live] : site.snapshots.all()) {
      if (live->progress_of(sink.name).has(0)) names.insert(sink.name);
    }
  }
  return names;
}

/// The watches on one site, and its alerts. With no notebook, as on a follower, they are not stored.
class Desk {
 public:
  Desk(Environment& environment, std::string name, std::shared_ptr<Notebook> notebook)
      : environment_(environment),
        name_(std::move(name)),
        notebook_(std::move(notebook)),
        rejections_(environment.clock()) {
    if (const std::string stored = notebook_ ? notebook_->read(kNoteKey) : ""; !stored.empty())
      book = decode<AlertBook>(stored);
    for (const auto& [id, alert] : book.alerts()) logged_[id] = alert.news;
    publish();
  }

  AlertBook book;

  bool is_stored() const { return notebook_ != nullptr; }

  void look() {
    const AlertSettings& settings = environment_.live.get().alerts;
    const Micros now = environment_.clock();
    const SitePtr site = environment_.registry.sites.find(name_).value_or(nullptr);
    if (site && site->running) look_inside(site, settings, now);
    if (name_ == kDefaultSite && environment_.free_bytes)
      watch_disk(environment_.free_bytes(), settings, book, now);
    watch_restarts(now);
    book.settle(settings, now);
    commit();
  }

  /// Stores, logs and publishes what has changed. Alerts go out even if they cannot be stored.
  void commit() {
    if (!book.alerts().empty()) publish();
    if (book.version() == stored_version_) return;
    log_news();
    try {
      if (notebook_) notebook_->write(kNoteKey, encode(book));
      stored_version_ = book.version();
      cannot_store_ = false;
    } catch (const Problem& problem) {
      if (!std::exchange(cannot_store_, true))
        spdlog::warn("{}: the alerts cannot be stored: {}", name_, problem.what());
    }
  }

 private:
  void look_inside(const SitePtr& site, const AlertSettings& settings, Micros now) {
    if (site != watched_.lock()) {
      watched_ = site;
      vigil_ = Vigil(now);
    }
    const Micros since = vigil_.since(now);
    if (since == now) sinks_.reset();
    if (!sinks_ && site->has_recovered()) sinks_.emplace(now);
    if (sinks_) sinks_->look(site->sinks.all(), working_sinks(*site), settings, book, now);
    if (const auto jobs = site->jobs.get()) watch_jobs(*jobs, since, book, now);
    if (site->storage.replica) watch_replica(*site->storage.replica, settings, now);
    rejections_.look(site->intake.take(), settings, book, now);
  }

  /// An outage of Kafka reaches every site on every node, so only the default site tells of it, and not on
  /// the many front-end nodes.
  void watch_replica(const Replica& replica, const AlertSettings& settings, Micros now) {
    if (name_ != kDefaultSite || environment_.settings.cluster.role == "frontend") return;
    const Topic topic{"cluster_log", environment_.registry.node->address()};
    const Replica::Standing standing = replica.standing();
    if (standing.trouble.empty()) return book.clear(topic, now);
    if (now - standing.troubled_since < settings.down_after) return;
    book.raise({topic, fmt::format("{} cannot follow the cluster's log", topic.subject), standing.trouble},
               now);
  }

  /// An actor that spent its budget has recovered once it, and all above it, have run for a budget's period.
  void watch_restarts(Micros now) {
    for (const std::string& actor : book.firing(alert_kind::kRestartBudget)) {
      const std::optional<int> restarts = restarts_along(actor);
      auto& [seen, since] = calm_[actor];
      if (!restarts || restarts != std::exchange(seen, restarts)) since = now;
      if (now - since >= RestartBudget::kPeriod) book.clear({alert_kind::kRestartBudget, actor}, now);
    }
  }

  /// Summed over an actor and those above it. Empty if any of them is waiting to be restarted.
  std::optional<int> restarts_along(const std::string& actor) const {
    int restarts = 0;
    for (std::string parent(kSupervisorName);;) {
      const std::vector<Roster::Entry> children = environment_.registry.roster.children_of(parent);
      const auto next = std::ranges::find_if(
          children, [&](const Roster::Entry& child) { return (actor + "/").starts_with(child.name + "/"); });
      if (next == children.end()) return restarts;
      if (next->state != Roster::State::Running) return std::nullopt;
      restarts += next->restarts;
      parent = next->name;
    }
  }

  void log_news() {
    std::erase_if(logged_, [&](const auto& entry) { return !book.alerts().contains(entry.first); });
    for (const auto& [id, alert] : book.alerts()) {
      if (std::exchange(logged_[id], alert.news) == alert.news) continue;
      if (alert.is_firing()) {
        spdlog::warn("{}: alert {}: {}: {}", name_, id, alert.trouble.summary, alert.trouble.message);
      } else {
        spdlog::info("{}: alert {} is resolved: {}", name_, id, alert.trouble.summary);
      }
    }
  }

  void publish() { environment_.registry.alert_books.put(name_, std::make_shared<AlertBook>(book)); }

  Environment& environment_;
  std::string name_;
  std::shared_ptr<Notebook> notebook_;
  uint64_t stored_version_ = 0;
  bool cannot_store_ = false;
  /// By alert, the last news that is in the server's log.
  std::map<uint64_t, uint32_t> logged_;

  std::weak_ptr<Site> watched_;
  Vigil vigil_{0};
  std::optional<SinkWatch> sinks_;
  RejectionWatch rejections_;
  /// By actor, its restarts and since when they have not changed.
  std::map<std::string, std::pair<std::optional<int>, Micros>> calm_;
};

/// Each channel has a worker and sends one message at a time, so one that hangs delays only its own.
class Alerter final : public AlertsActor {
 public:
  Alerter(Self& self, std::shared_ptr<const Notebooks> notebooks)
      : self_(self), notebooks_(std::move(notebooks)) {
    for (const Channel channel : kChannels) {
      self_.supervise<WorkerActor>({fmt::format("{}/{}", self_.name(), name_of(channel))},
                                   couriers_[channel].worker, Worker::start);
    }
    look();
    self_.every(kLookEvery, [this] { look(); });
  }

  Alerter(const Alerter&) = delete;
  Alerter& operator=(const Alerter&) = delete;
  ~Alerter() override { stop_.request_stop(); }

  void on(Raise message) override {
    with_desk(message.site, [&](Desk& desk) { desk.book.raise(std::move(message.trouble), self_.now()); });
  }

  void on(Clear message) override {
    with_desk(message.site, [&](Desk& desk) { desk.book.clear(message.topic, self_.now()); });
  }

  void on(Inspect message) override {
    with_desk(message.site, [](Desk& desk) { desk.look(); });
    message.reply(Done());
  }

  void on(TestChannel message) override {
    send(message.channel,
         {fmt::format("[Skua {}] Test", message.site), "Alerts reach this channel. Nothing is wrong.\n"},
         message.reply);
  }

 private:
  struct Courier {
    Address<WorkerActor> worker;
    bool is_busy = false;
    uint32_t failures = 0;
    Micros failed_at = 0;
    /// Other settings are tried at once.
    const AlertSettings* failed_with = nullptr;
  };

  Registry& registry() const { return self_.environment().registry; }
  const AlertSettings& settings() const { return self_.environment().live.get().alerts; }

  Desk& desk(const std::string& site, const std::shared_ptr<Notebook>& notebook) {
    // A site's stored alerts are its writer's. A follower has only its own.
    const SitePtr run = registry().sites.find(site).value_or(nullptr);
    const bool is_stored = registry().node == nullptr || (run && run->writes && run->running);
    if (const auto found = desks_.find(site); found != desks_.end() && found->second.is_stored() != is_stored)
      desks_.erase(found);
    return desks_.try_emplace(site, self_.environment(), site, is_stored ? notebook : nullptr).first->second;
  }

  void with_desk(const std::string& site, auto&& change) {
    const auto notebook = notebooks_->find(site);
    if (!notebook) return;
    Desk& found = desk(site, *notebook);
    change(found);
    found.commit();
    deliver();
  }

  void look() {
    for (const auto& [site, notebook] : notebooks_->all()) desk(site, notebook).look();
    deliver();
  }

  void deliver() {
    const Micros now = self_.now();
    for (auto& [channel, courier] : couriers_) {
      const bool is_resting = courier.failed_with == &settings() && courier.failed_at <= now &&
                              now < courier.failed_at + retry_pause(courier.failures);
      if (!courier.is_busy && !is_resting && settings().has(channel)) deliver_oldest(channel);
    }
  }

  void deliver_oldest(Channel channel) {
    const Alert* oldest = nullptr;
    std::string site;
    for (const auto& [name, desk] : desks_) {
      const Alert* owed = desk.book.owed(channel);
      if (owed == nullptr || (oldest != nullptr && oldest->news_time <= owed->news_time)) continue;
      oldest = owed;
      site = name;
    }
    if (oldest == nullptr) return;
    couriers_[channel].is_busy = true;
    send(channel, oldest->notice(site),
         self_.then<Done>([this, channel, site, id = oldest->id, news = oldest->news,
                           used = &settings()](const Result<Done>& result) {
           note_outcome(channel, result.problem(), used);
           if (result.problem() == nullptr)
             with_desk(site, [&](Desk& desk) { desk.book.delivered(channel, id, news); });
         }));
  }

  void note_outcome(Channel channel, const Problem* problem, const AlertSettings* used) {
    Courier& courier = couriers_[channel];
    courier.is_busy = false;
    if (problem == nullptr) {
      courier.failures = 0;
      courier.failed_with = nullptr;
      return registry().delivery_errors.erase(channel);
    }
    ++courier.failures;
    courier.failed_at = self_.now();
    courier.failed_with = used;
    spdlog::warn("an alert could not be sent by {}, and is tried again in {} s: {}", name_of(channel),
                 retry_pause(courier.failures) / kSecond, problem->what());
    registry().delivery_errors.put(channel, problem->what());
  }

  void send(Channel channel, const Notice& notice, const Reply<Done>& reply) {
    couriers_[channel].worker.send(Perform{[=, used = settings(), stop = stop_.get_token()](Self& worker) {
      reply.with([&] {
        hand_over(worker, channel, used, notice, stop);
        return Done();
      });
    }});
  }

  Self& self_;
  std::shared_ptr<const Notebooks> notebooks_;
  std::map<std::string, Desk> desks_;
  std::map<Channel, Courier> couriers_;
  /// Cuts a delivery short, so that the server stops without waiting for it.
  std::stop_source stop_;
};

}  // namespace

Self::Factory<AlertsActor> alerts_actor(std::shared_ptr<const Notebooks> notebooks) {
  return
      [notebooks = std::move(notebooks)](Self& self) { return std::make_unique<Alerter>(self, notebooks); };
}

void report_spent_budget(const Registry& registry, const std::string& actor, const std::string& cause) {
  const bool is_site = actor.find('/') == std::string::npos;
  registry.alerts.send(
      Raise{site_of(actor),
            {{alert_kind::kRestartBudget, actor},
             is_site ? fmt::format("the site {} has failed", actor) : fmt::format("{} keeps crashing", actor),
             fmt::format("It has spent its restart budget of {} in {} s. The last crash: {}",
                         RestartBudget::kRestarts, RestartBudget::kPeriod / kSecond, cause)}});
}

}  // namespace skua::actors
