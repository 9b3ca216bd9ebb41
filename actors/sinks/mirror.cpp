#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "actors/actors.hpp"
#include "actors/sinks/lanes.hpp"
#include "core/sinks/follower.hpp"

namespace skua::actors {
namespace {

constexpr size_t kItemsAtOnce = 8192;
/// How often an idle mirror is checked for a lost connection, a dropped table or a restored database.
constexpr Micros kProbeEvery = 2 * kSecond;
/// A short resync must stay on show until an alert has seen it.
constexpr Micros kOvertakenShown = 30 * kSecond;

/// The failures of one piece of work since it last succeeded. It is tried again for ever.
class Failures {
 public:
  /// Returns the pause before the next try.
  Micros fail(const Problem& problem, Micros now) {
    constexpr Micros kLongestPause = kSecond;
    // A single failure may be no more than a stale connection, so it is retried at once and not reported.
    if (pause_) error_ = problem.what();
    pause_ = pause_ ? std::clamp(*pause_ * 2, 50 * kMillisecond, kLongestPause) : 0;
    failed_ = now;
    return *pause_;
  }

  /// A clock that was set back must not put the next try off.
  bool is_due(Micros now) const { return !pause_ || now >= failed_ + *pause_ || now < failed_; }
  const std::string& error() const { return error_; }

 private:
  std::optional<Micros> pause_;
  Micros failed_ = 0;
  std::string error_;
};

/// Keeps an outside copy of every snapshot that has a delta actor. It works in rounds, with one batch for
/// each snapshot, so that loading one does not hold up the live changes of another.
class MirrorSink final : public SinkActor {
 public:
  MirrorSink(const MirrorSink&) = delete;
  MirrorSink& operator=(const MirrorSink&) = delete;
  MirrorSink(Self& self, SitePtr site, std::string sink,
             const std::shared_ptr<std::atomic<uint64_t>>& restarts)
      : self_(self),
        site_(std::move(site)),
        sink_(std::move(sink)),
        should_stop_([this, run = restarts->load(), restarts] {
          return !site_->running || self_.environment().registry.stopping || *restarts != run;
        }) {
    self_.every(kProbeEvery, [this] {
      probe();
      round();
    });
    on(Reconsider());
  }

  void on(Reconsider /*message*/) override {
    lanes_.match();
    for (auto& [number, lane] : lanes_) {
      if (lane.follower && is_paused() && !was_paused_) lane.follower->abandon_checks(sink_is_paused(sink_));
    }
    was_paused_ = is_paused();
    is_published_ = false;
    schedule();
  }

  void on(VerifySink message) override { check(false, message.reply); }
  void on(ResyncSink message) override { check(true, message.reply); }

  void on(ListSetAside message) override {
    message.reply.with([&] {
      require_open();
      std::vector<SetAside> rows;
      for (const auto& [number, lane] : lanes_) {
        const uint64_t count = mirror_->count_set_aside(number);
        if (message.first < count) {
          std::ranges::move(mirror_->set_aside(number, message.first, message.count - rows.size()),
                            std::back_inserter(rows));
        }
        message.first -= std::min(message.first, count);
      }
      return rows;
    });
  }

 private:
  struct Lane : FeedLane {
    std::unique_ptr<Follower> follower = {};
    Failures failures = {};
    /// While it is active: the record that the copy must have before readers are switched to it.
    std::optional<Sequence> shown_from = {};
    uint64_t set_aside = 0;
    /// The last round got further, or found nothing to do.
    bool is_moving = false;
  };

  bool is_paused() const { return site_->sinks.is_paused(sink_); }

  void schedule() {
    if (std::exchange(is_scheduled_, true)) return;
    self_.soon([this] {
      is_scheduled_ = false;
      round();
    });
  }

  void round() {
    if (should_stop_()) return;
    if (!mirror_ && !is_paused()) {
      attempt(connection_, nullptr, [&] {
        mirror_ = self_.environment().mirrors.at(sink_)(
            {site_->name, site_->storage.log->id(), site_->names, should_stop_});
      });
    }
    for (auto& [number, lane] : lanes_) {
      if (mirror_) attempt(lane.failures, &lane, [&] { advance(lane); });
    }
    if (mirror_ && !is_published_ && !is_paused()) attempt(views_, nullptr, [&] { publish(); });
    report();
  }

  /// What a failure leaves of a lane or a connection is dropped, and made again from the mirror's cursor.
  void attempt(Failures& failures, Lane* lane, auto&& work) {
    if (!failures.is_due(self_.now())) return;
    try {
      work();
    } catch (const Problem& problem) {
      const bool is_connected = mirror_ && mirror_->is_connected();
      for (auto& [number, other] : lanes_) {
        if (!other.follower || (is_connected && &other != lane)) continue;
        other.follower->abandon_checks(problem);
        other.follower.reset();
        other.is_moving = false;
      }
      if (!is_connected) mirror_.reset();
      is_published_ = false;
      self_.after((is_connected ? failures : connection_).fail(problem, self_.now()), [this] { schedule(); });
    }
  }

  Schemas schemas(SnapshotNo number) const {
    const SiteViewPtr view = site_->view.get();
    return view->schemas(view->snapshot(number));
  }

  void advance(Lane& lane) {
    if (is_paused()) {
      // All that may go on is a verification, which writes nothing.
      if (!was_paused_ || !lane.follower || !lane.follower->position() || !lane.follower->has_work()) return;
      lane.follower->work();
      return schedule();
    }
    if (!lane.follower) {
      lane.follower =
          std::make_unique<Follower>(*mirror_, lane.number, *lane.feed->store, *site_->storage.log,
                                     [this, number = lane.number] { return schemas(number); });
      is_published_ = false;
    }
    Follower& follower = *lane.follower;
    const uint64_t behind = follower.behind();
    const bool had_work = lane.part || follower.has_work();
    if (!is_published_) {
      for (const SchemaPtr& schema : schemas(lane.number).values) mirror_->define(lane.number, schema);
    }
    if (lane.part && follower.takes_changes() && follower.take(*lane.part)) lanes_.pull_next(lane);
    if (follower.has_work()) follower.work();
    if (follower.has_work() || lane.part) schedule();
    if (had_work) site_->sinks.set_moved(sink_, self_.now());
    lane.set_aside = mirror_->count_set_aside(lane.number);
    lane.is_moving = follower.position() || follower.behind() < behind;
    if (lane.is_moving) lane.failures = {};
    if (follower.is_overtaken()) note_overtaken(lane.number);
  }

  void note_overtaken(SnapshotNo number) {
    if (self_.now() >= overtaken_until_)
      spdlog::warn("{}: the log was trimmed past its cursor, so it resyncs {}", self_.name(),
                   snapshot_id(number));
    overtaken_until_ = self_.now() + kOvertakenShown;
  }

  /// Does nothing until the copies of the active snapshots are whole.
  void publish() {
    const SiteViewPtr view = site_->view.get();
    ByType<SnapshotNo> active;
    std::set<SnapshotNo> kept;
    bool is_ready = true;
    for (const auto& [number, snapshot] : view->snapshots()) {
      if (snapshot.state != SnapshotState::Creating) kept.insert(number);
      const auto found = lanes_.find(number);
      const bool is_active = snapshot.state == SnapshotState::Active;
      if (found == lanes_.end()) {
        is_ready &= !is_active;
      } else if (Lane& lane = found->second; is_active) {
        if (!lane.shown_from) lane.shown_from = lane.feed->store->sequence();
        is_ready &= lane.follower && lane.follower->position() >= lane.shown_from;
      } else {
        lane.shown_from.reset();
      }
      for (const ItemType type : kItemTypes) {
        if (is_active && snapshot.collections[type] != 0) active[type] = number;
      }
    }
    if (!is_ready) return;
    mirror_->publish(active);
    // The lane of a snapshot that has just been deleted may still be there.
    for (const auto& [number, lane] : lanes_) kept.insert(number);
    mirror_->keep_only(kept);
    is_published_ = true;
    views_ = {};
  }

  void probe() {
    on(Reconsider());
    for (auto& [number, lane] : lanes_) {
      if (!lane.follower || is_paused()) continue;
      attempt(lane.failures, &lane, [&] {
        if (!mirror_->is_intact(lane.number)) {
          throw Problem(Fault::Unavailable, "sink_changed",
                        fmt::format("the copy of {} was changed from outside", snapshot_id(lane.number)));
        }
        const Sequence last = site_->storage.log->last();
        lane.follower->skip_to(std::min(last, lane.live->applied_through.load()));
      });
    }
  }

  void report() {
    const Micros now = self_.now();
    const auto is_settled = [](const auto& lane) {
      return lane.second.is_moving || !lane.second.failures.error().empty();
    };
    if (mirror_ && std::ranges::all_of(lanes_, is_settled)) connection_ = {};
    std::string error = connection_.error();
    uint64_t behind = 0;
    uint64_t set_aside = 0;
    for (const auto& [number, lane] : lanes_) {
      if (error.empty()) error = lane.failures.error();
      set_aside += lane.set_aside;
      if (lane.follower) behind += lane.follower->behind();
    }
    if (error.empty()) error = views_.error();
    if (should_stop_()) return;

    SinkBoard& board = site_->sinks;
    if (const std::string before = board.find(sink_)->error; error != before) {
      error.empty() ? spdlog::info("{} is up again", self_.name())
                    : spdlog::warn("{} is down: {}", self_.name(), error);
    }
    board.set_error(sink_, error, now);
    behind_since_ = behind == 0 ? 0 : behind_since_ == 0 ? now : behind_since_;
    // No snapshot has the number 0, so this adds to what the delta actors report.
    board.set_lag(sink_, 0, {behind, behind_since_});
    board.set_overtaken(sink_, now < overtaken_until_);
    board.set_aside(sink_, set_aside);
    for (const auto& [number, lane] : lanes_) {
      // A write to an active snapshot has not arrived until readers can see it.
      if (!lane.follower || (lane.shown_from && !is_published_)) continue;
      if (const auto position = lane.follower->position())
        lane.live->progress_of(sink_).reach(*position, now);
    }
  }

  void require_open() const {
    const auto is_open = [](const auto& lane) { return lane.second.follower != nullptr; };
    if (mirror_ && std::ranges::all_of(lanes_, is_open)) return;
    if (is_paused()) throw sink_is_paused(sink_);
    const std::string error = site_->sinks.find(sink_)->error;
    throw Problem(Fault::Unavailable, "sink_down",
                  fmt::format("the sink {} is {}", sink_, error.empty() ? "starting" : "down: " + error));
  }

  void check(bool mends, const Reply<Findings>& reply) {
    probe();
    round();
    try {
      require_open();
      const auto is_whole = [](const auto& lane) { return lane.second.follower->position().has_value(); };
      if (is_paused() && (mends || !std::ranges::all_of(lanes_, is_whole))) throw sink_is_paused(sink_);
    } catch (const Problem& problem) {
      return reply(problem);
    }
    const auto add = summing(reply, lanes_.size());
    for (auto& [number, lane] : lanes_) lane.follower->check(mends, is_paused(), self_.then<Findings>(add));
    schedule();
  }

  Self& self_;
  SitePtr site_;
  std::string sink_;
  std::function<bool()> should_stop_;
  std::unique_ptr<Mirror> mirror_;
  Lanes<Lane> lanes_{self_, site_, sink_, kItemsAtOnce, [this] { schedule(); }};
  Failures connection_;
  Failures views_;
  bool is_published_ = false;
  bool is_scheduled_ = false;
  bool was_paused_ = false;
  Micros behind_since_ = 0;
  Micros overtaken_until_ = 0;
};

}  // namespace

Self::Factory<SinkActor> mirror_sink(SitePtr site, std::string sink,
                                     std::shared_ptr<std::atomic<uint64_t>> restarts) {
  return [site = std::move(site), sink = std::move(sink), restarts = std::move(restarts)](Self& self) {
    return std::make_unique<MirrorSink>(self, site, sink, restarts);
  };
}

}  // namespace skua::actors
