#include <spdlog/spdlog.h>

#include "actors/sinks/lanes.hpp"
#include "actors/topics.hpp"
#include "core/base/priority.hpp"
#include "core/sinks/outbox.hpp"
#include "core/site/lineage.hpp"

namespace skua::actors {
namespace {

/// Its cursor is stored with its messages, so it repeats none, and a writer that was replaced cannot go back.
class KafkaSink final : public SinkActor {
 public:
  KafkaSink(Self& self, SitePtr site)
      : self_(self), site_(std::move(site)), lanes_(self, site_, kKafkaSink, [this] { wake(); }) {
    // The producer's threads inherit it.
    run_as(Background::Publishing);
    self_.every(kSecond, [this] {
      is_resting_ = false;
      wake();
    });
    on(Reconsider());
  }

  void on(Reconsider /*message*/) override {
    lanes_.match();
    wake();
  }

  /// A topic is a history, of which the brokers keep what they will. So this checks the cursor that they
  /// hold.
  void on(VerifySink message) override {
    message.reply.with([&] {
      attempt([&] { connect(); });
      if (!is_paused() || needs_state_) return Findings();
      return find_unpublished(log(), *site_->names, cursor_, holders());
    });
    wake();
  }

  void on(ResyncSink message) override {
    if (is_paused()) return message.reply(sink_is_paused(kKafkaSink));
    resyncs_.push_back(std::move(message.reply));
    restatement_.reset();
    is_resting_ = false;
    wake();
  }

  void on(ListSetAside message) override { message.reply(std::vector<SetAside>()); }

 private:
  /// A cursor that has moved past no delta is stored this soon. Any is stored now and then, or the brokers
  /// would forget it.
  static constexpr Micros kStoreAfter = 5 * kSecond;
  static constexpr Micros kRenewAfter = kHour;
  /// It must stay on show until an alert has seen it.
  static constexpr Micros kShownFor = 30 * kSecond;

  /// Of one transaction.
  static constexpr size_t kMostPages = 8;
  static constexpr Micros kLongestGathering = 250 * kMillisecond;

  /// In place of a cursor during a restatement, so that one which is cut short starts again.
  static constexpr const char* kRestating = "restating";

  /// The publishing of every item as it is now, in place of deltas.
  struct Restatement {
    /// The stores had all deltas before this.
    DeltaCursor from;
    ByType<SnapshotNo> holders;
    ByType<std::shared_ptr<const Store>> stores = {};
    size_t type = 0;
    ItemNo next = 0;
  };

  Log& log() const { return *site_->storage.log; }
  bool is_paused() const { return site_->sinks.is_paused(kKafkaSink); }
  bool has_passed(Micros since, Micros length) const { return std::abs(self_.now() - since) >= length; }

  ByType<SnapshotNo> holders() const {
    ByType<SnapshotNo> numbers;
    const SiteViewPtr view = site_->view.get();
    for (const ItemType type : kItemTypes) {
      if (const Snapshot* active = view->active(holder_of(type))) numbers[type] = active->number;
    }
    return numbers;
  }

  /// One step at a time, so that an operator's messages come in between.
  void wake() {
    if (std::exchange(is_awake_, true)) return;
    self_.soon([this] {
      is_awake_ = false;
      if (!is_paused() && !is_resting_ && !is_gathering_ && !self_.environment().registry.stopping) work();
      lanes_.settle(cursor_.sequence - 1);
      site_->sinks.set_overtaken(
          kKafkaSink, overtaken_at_ != 0 && (needs_state_ || !has_passed(overtaken_at_, kShownFor)));
    });
  }

  void work() {
    try {
      bool has_more = false;
      attempt([&] { has_more = step(); });
      if (has_more) wake();
    } catch (const Problem& problem) {
      is_resting_ = failures_ > 1;
      if (!is_resting_) return wake();
      for (const Reply<Findings>& reply : std::exchange(resyncs_, {})) reply(problem);
    }
  }

  /// After a failure only the brokers know what was published, so the next attempt starts by asking them.
  void attempt(const Task& task) {
    try {
      task();
    } catch (const Problem& problem) {
      publisher_.reset();
      if (++failures_ == 2) spdlog::warn("{} is down: {}", self_.name(), problem.what());
      if (failures_ >= 2) site_->sinks.set_error(kKafkaSink, problem.what(), self_.now());
      throw Problem(Fault::Unavailable, "sink_down",
                    fmt::format("the sink kafka is down: {}", problem.what()));
    }
    if (std::exchange(failures_, 0) >= 2) spdlog::info("{} is up again", self_.name());
    site_->sinks.set_error(kKafkaSink, {}, self_.now());
  }

  /// Goes on from the cursor that the brokers have, unless that is the one it knows.
  void connect() {
    const bool was_connected = publisher_ != nullptr;
    if (!was_connected)
      publisher_ = self_.environment().registry.topics->publisher(site_->name + "." +
                                                                  std::string(first_log_id(log().id())));
    const std::string known = std::exchange(stored_, publisher_->cursor());
    if (was_connected && known == stored_) return;
    restatement_.reset();
    needs_state_ =
        stored_ == kRestating || (stored_.empty() && (log().trimmed() > 0 || is_restored_log(log().id())));
    cursor_ = {};
    try {
      if (!stored_.empty() && !needs_state_) cursor_ = DeltaCursor::parse(stored_, log());
    } catch (const Problem&) {
      // It is from before a restore.
      note_overtaken();
    }
  }

  void note_overtaken() {
    needs_state_ = true;
    overtaken_at_ = self_.now();
  }

  /// Says whether there is more to do at once.
  bool step() {
    if (!publisher_) connect();
    Outbox outbox(site_->name, *site_->names, publisher_->max_bytes());
    if (needs_state_ || !resyncs_.empty()) return restate(outbox);
    const Micros began = self_.now();
    DeltaCursor next = cursor_;
    bool has_messages = false;
    bool is_full = false;
    const Sequence last = log().last();
    try {
      for (size_t pages = 1; next.sequence <= last && !is_full; ++pages) {
        next = outbox.add_deltas(log(), next);
        has_messages |= outbox.send_to(*publisher_);
        is_full = pages == kMostPages;
      }
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::Expired) throw;
      note_overtaken();
    }
    commit(next, has_messages);
    if (has_messages && !is_full) gather_for(2 * (self_.now() - began));
    return needs_state_ || cursor_.sequence <= log().last();
  }

  /// A transaction costs the brokers a write to every partition, however little it holds. So steady changes
  /// are gathered, the longer the more there are, and the first after a lull goes at once.
  void gather_for(Micros length) {
    is_gathering_ = true;
    self_.after(std::clamp<Micros>(length, 0, kLongestGathering), [this] {
      is_gathering_ = false;
      wake();
    });
  }

  void commit(const DeltaCursor& next, bool has_messages) {
    const std::string text = next.text(log());
    if (has_messages || has_passed(stored_at_, text == stored_ ? kRenewAfter : kStoreAfter)) store(text);
    cursor_ = next;
  }

  void store(const std::string& cursor) {
    publisher_->commit(cursor);
    stored_ = cursor;
    stored_at_ = self_.now();
    site_->sinks.set_moved(kKafkaSink, stored_at_);
  }

  /// Nothing while a snapshot is loading.
  std::optional<Restatement> begin_restatement() const {
    Restatement work{DeltaCursor::after(log().last()), holders()};
    for (const ItemType type : kItemTypes) {
      if (work.holders[type] == 0) continue;
      const LiveSnapshotPtr live = site_->snapshots.find(work.holders[type]).value_or(nullptr);
      if (!live || !live->stored.has(0)) return std::nullopt;
      if (const Sequence applied = live->applied_through; applied != LiveSnapshot::kNoAppend)
        work.from = std::min(work.from, DeltaCursor::after(applied));
      work.stores[type] = live->store.get();
    }
    return work;
  }

  bool restate(Outbox& outbox) {
    if (!restatement_) {
      restatement_ = begin_restatement();
      if (!restatement_) return false;
      outbox.add_notice("resync_begin");
    }
    Restatement& work = *restatement_;
    const auto& places = work.stores[ItemType::Region];
    const RegionsPtr regions = places ? places->regions() : std::make_shared<Regions>();
    for (; work.type < kItemTypes.size(); ++work.type, work.next = 0) {
      const ItemType type = kItemTypes.at(work.type);
      if (work.stores[type] && outbox.add_states(*work.stores[type], type, *regions, work.next)) break;
    }
    if (outbox.send_to(*publisher_)) store(kRestating);
    if (work.type == kItemTypes.size()) end_restatement(*std::exchange(restatement_, {}));
    return true;
  }

  void end_restatement(const Restatement& work) {
    // An activation's record may have been before `from`, and its snapshot not yet on show.
    if (holders().values != work.holders.values) return;
    Outbox outbox(site_->name, *site_->names, publisher_->max_bytes());
    outbox.add_notice("resync_end");
    commit(work.from, outbox.send_to(*publisher_));
    if (std::exchange(needs_state_, false) && overtaken_at_ != 0) overtaken_at_ = self_.now();
    Findings findings;
    for (const ItemType type : kItemTypes)
      findings.compared += work.stores[type] ? work.stores[type]->count(type) : 0;
    for (const Reply<Findings>& reply : std::exchange(resyncs_, {})) reply(findings);
  }

  Self& self_;
  SitePtr site_;
  StreamLanes lanes_;
  std::unique_ptr<Publisher> publisher_;
  /// All before it has been published. The brokers have `stored_`, with no delta in between.
  DeltaCursor cursor_;
  std::string stored_;
  Micros stored_at_ = 0;
  bool needs_state_ = false;
  std::optional<Restatement> restatement_;
  std::vector<Reply<Findings>> resyncs_;
  Micros overtaken_at_ = 0;
  uint64_t failures_ = 0;
  bool is_awake_ = false;
  bool is_resting_ = false;
  bool is_gathering_ = false;
};

}  // namespace

Self::Factory<SinkActor> kafka_sink(SitePtr site) {
  return [site = std::move(site)](Self& self) { return std::make_unique<KafkaSink>(self, site); };
}

}  // namespace skua::actors
