#include <spdlog/spdlog.h>

#include "actors/actors.hpp"
#include "core/batches/failures.hpp"
#include "core/site/checkpoint_policy.hpp"
#include "core/site/recovery.hpp"

namespace skua::actors {
namespace {

/// A write or a sweep, which takes one log record a step.
struct Job {
  Sweep step;
  Reply<Written> reply = {};
  /// It was sent to whichever snapshot is active.
  bool live = false;
  /// It prepares an activation, so it runs even while the snapshot is held or archived.
  bool is_exempt = false;
  /// Set once it is under way, from when it runs to its end whether or not the snapshot is held.
  std::optional<uint64_t> ticket = {};
  Written written = {};
};

/// A step that has been decided and is not yet durable.
struct Pending {
  Job job;
  bool is_last_step = false;
  LogRecordPtr record;
  WriteHead head;
  std::vector<ItemNo> replaced;
};

Sweep single_step(auto plan) {
  return [plan = std::move(plan)](Workbench& bench, Micros now) { return SweepStep{plan(bench, now), true}; };
}

/// One append is on its way at a time. Meanwhile the next writes are decided against the overlay, and they
/// become the next append.
class Writer final : public SnapshotActor {
 public:
  Writer(Self& self, SitePtr site, SnapshotNo number, LiveSnapshotPtr live, std::shared_ptr<Image> first)
      : self_(self),
        settings_(self.environment().settings),
        site_(std::move(site)),
        number_(number),
        live_(std::move(live)),
        policy_(settings_.checkpoint_after_bytes) {
    if (!site_->writes) {
      load_to_follow();
      return;
    }
    // An append that was sent before a crash must have landed before the log is read.
    site_->log.send(
        Append{{}, self_.then<Sequence>([this, first = std::move(first)](Result<Sequence> landed) {
                 landed.take();
                 load(first.get());
               })});
  }

  void on(Write message) override {
    const auto plan = [slice = message.slice](Workbench& bench, Micros now) {
      return plan_write(bench, *slice, now);
    };
    run({single_step(plan), std::move(message.reply), message.slice->batch.live});
  }

  void on(BeginSync message) override {
    const auto plan = [type = message.type](Workbench& bench, Micros now) {
      return plan_sync_begin(bench, type, now);
    };
    run({single_step(plan), std::move(message.reply), message.live});
  }

  void on(FinishSync message) override {
    const auto received = std::make_shared<uint64_t>();
    const auto step = [end = message.end, received, sweep = Sweep()](Workbench& bench, Micros now) mutable {
      if (!sweep) {
        *received = open_sync(bench, end.type, end.batch.sync).received;
        sweep = sweep_unsynced(bench, end);
      }
      return sweep(bench, now);
    };
    const Reply<Written> reply([received, sender = message.reply](Result<Written> result) {
      sender.with([&] {
        Written written = result.take();
        written.receipt.counts.received = *received;
        return written;
      });
    });
    run({step, reply, message.end.batch.live});
  }

  void on(Carry message) override {
    const auto plan = [message](Workbench& bench, Micros now) {
      return plan_carriage(bench, *message.carriage, message.batch, now);
    };
    run({.step = single_step(plan), .reply = message.reply, .is_exempt = true});
  }

  void on(RefreshSales message) override {
    run({.step = sweep_sales(), .reply = message.reply, .is_exempt = true});
  }

  void on(TakeImage message) override {
    after_jobs([this, message] { message.reply(store_->full_image()); });
  }

  void on(Drain message) override {
    after_jobs([message] { message.reply(Done()); });
  }

  void on(Reconsider /*message*/) override {
    if (followed_) follow();
    start_sinks();
    if (!bench_) return;
    start_chores();
    for (const Task& task : std::exchange(waiting_, {})) task();
  }

 private:
  /// Work that the snapshot gives itself. Each runs once at a time.
  enum class Chore : uint8_t { Sales, CategoryPaths, Tombstones };

  /// A snapshot that has been deleted takes no writes either.
  SnapshotState state() const {
    const SiteViewPtr view = site_->view.get();
    const auto found = view->snapshots().find(number_);
    return found == view->snapshots().end() ? SnapshotState::Archive : found->second.state;
  }

  void load(Image* first) {
    if (first != nullptr && !first->blocks.empty()) {
      store_->restore(std::exchange(*first, {}));
      store_->finish_loading();
    } else {
      policy_.wrote(recover_store(*store_, number_, site_->storage));
    }
    bench_.emplace(*store_, site_->ticks, settings_.engine);
    live_->applied_through = LiveSnapshot::kNoAppend;
    self_.every(settings_.checkpoint_every, [this] { tick(); });
    // Nobody may read a price that changed while the server was down, so the sales come first.
    if (live_->held) return open_for_reads();
    run({sweep_sales(), self_.then<Written>([this](const Result<Written>& /*swept*/) { open_for_reads(); })});
  }

  void load_to_follow() {
    followed_ = site_->followed;
    policy_.wrote(recover_store(*store_, number_, site_->storage, *followed_));
    live_->applied_through = *followed_;
    self_.every(settings_.checkpoint_every, [this] { tick(); });
    open_for_reads();
  }

  /// Applies what another node has written, and begins to take writes if this one has taken its place.
  void follow() {
    const bool is_promoted = site_->writes;
    const Sequence through = site_->followed;
    while (*followed_ < through) {
      const std::vector<LogRecord> records =
          site_->storage.log->read({.after = *followed_, .snapshot = number_});
      followed_ = records.empty() ? through : std::min(through, records.back().sequence);
      for (const LogRecord& record : records) {
        if (record.sequence <= through) apply(record);
      }
      if (policy_.is_due(item_count())) save();
    }
    live_->applied_through = is_promoted ? LiveSnapshot::kNoAppend : through;
    live_->stored.reach(through, self_.now());
    if (!is_promoted) return;
    followed_.reset();
    bench_.emplace(*store_, site_->ticks, settings_.engine);
  }

  void apply(const LogRecord& record) {
    const auto head = decode<WriteHead>(record.head);
    std::vector<ItemNo> replaced = follow_write(*store_, record, head);
    policy_.wrote(replay_cost(record, head));
    if (delta_) delta_->send(Changed{record.sequence, head.type, std::move(replaced)});
  }

  void open_for_reads() {
    live_->store.set(store_);
    live_->stored.reach(store_->sequence(), self_.now());
    is_readable_ = true;
    settle();
    on(Reconsider());
  }

  void start_sinks() {
    const SnapshotState now = state();
    const bool is_wanted =
        now == SnapshotState::Complete || now == SnapshotState::Active || live_->wants_index;
    if (delta_ || !is_wanted || !is_readable_) return;
    delta_.emplace();
    self_.supervise({self_.name() + "/delta", Thread::Shared}, *delta_,
                    delta_actor({site_, number_, live_, store_, *delta_}));
  }

  void run(Job job) {
    if (!bench_ || (live_->held && !job.ticket && !job.is_exempt)) {
      waiting_.emplace_back([this, job = std::move(job)]() mutable { run(std::move(job)); });
      return;
    }
    if (!job.ticket) under_way_.insert(job.ticket.emplace(next_ticket_++));
    const SnapshotState now = state();
    SweepStep step;
    try {
      if (!job.is_exempt) check_state(now, job.live);
      step = job.step(*bench_, self_.now());
    } catch (const Problem& problem) {
      return finish(job, problem);
    }
    if (!step.plan) return go_on(std::move(job), step.done);

    Plan& plan = *step.plan;
    plan.head.reaches_find = now != SnapshotState::Creating;
    plan.head.on_site_stream = now == SnapshotState::Active;
    if (plan.head.batch.id != 0) plan.head.decided_after = self_.now() - plan.head.batch.arrived;
    auto record = std::make_shared<LogRecord>(
        LogRecord{0, RecordKind::Write, number_, plan.time, encode(plan.head), std::move(plan.body)});
    open_.push_back(
        {std::move(job), step.done, std::move(record), std::move(plan.head), std::move(plan.replaced)});
    append();
  }

  void check_state(SnapshotState now, bool live) const {
    if (live && now != SnapshotState::Active) {
      throw Problem(Fault::Unavailable, std::string(kSuperseded), "another snapshot has been activated");
    }
    if (now == SnapshotState::Archive) {
      throw Problem(Fault::Conflict, "archived",
                    fmt::format("the snapshot {} is archived, and takes no writes", snapshot_id(number_)));
    }
  }

  void append() {
    if (!sealed_.empty() || open_.empty()) return;
    bench_->overlay.seal();
    sealed_.swap(open_);
    Append message{{}, self_.then<Sequence>([this](Result<Sequence> first) { appended(std::move(first)); })};
    for (const Pending& pending : sealed_) message.records.push_back(pending.record);
    live_->applied_through = site_->storage.log->last();
    site_->log.send(std::move(message));
  }

  void appended(Result<Sequence> first) {
    if (first.problem() != nullptr && !was_dropped(*first.problem())) return forget_pending(*first.problem());
    // If the answer was dropped, only the log knows what happened, so this throws and the actor starts
    // afresh.
    Sequence sequence = first.take();
    std::vector<Pending> durable = std::exchange(sealed_, {});
    const Sequence last = sequence + durable.size() - 1;
    bench_->overlay.commit(last);
    live_->applied_through = LiveSnapshot::kNoAppend;
    if (is_readable_) live_->stored.reach(last, self_.now());
    append();
    for (Pending& pending : durable) announce(std::move(pending), sequence++);
    if (policy_.is_due(item_count())) save();
    watch_sales();
  }

  void announce(Pending pending, Sequence sequence) {
    const WriteHead& head = pending.head;
    site_->intake.add(head);
    policy_.wrote(replay_cost(*pending.record, head));
    if (delta_) delta_->send(Changed{sequence, head.type, std::move(pending.replaced)});
    Job& job = pending.job;
    if (head.batch.id != 0 || job.written.through == 0)
      job.written.receipt.add(Receipt::of(head, number_, sequence));
    job.written.through = sequence;
    // A batch of categories is answered once the products below them have had their deltas.
    const bool moved_products = pending.is_last_step && head.ends_batch && head.type == ItemType::Category &&
                                !bench_->overlay.books().moved_categories.empty();
    if (moved_products) {
      // The batch itself is durable, whatever becomes of the sweep; a chore takes up what is left.
      job.reply = Reply<Written>([sender = job.reply, batch = job.written](Result<Written> swept) {
        sender(swept.problem() != nullptr ? batch : swept.take());
      });
      job.step = sweep_category_paths();
    }
    go_on(std::move(job), pending.is_last_step && !moved_products);
  }

  void go_on(Job job, bool is_done) {
    if (is_done) return finish(job, std::move(job.written));
    self_.soon([this, job = std::move(job)]() mutable { run(std::move(job)); });
  }

  /// The log refused an append, and what was decided after it builds on it.
  void forget_pending(const Problem& problem) {
    live_->applied_through = LiveSnapshot::kNoAppend;
    bench_.emplace(*store_, site_->ticks, settings_.engine);
    for (std::vector<Pending>* lost : {&sealed_, &open_}) {
      for (const Pending& pending : std::exchange(*lost, {})) finish(pending.job, problem);
    }
  }

  void finish(const Job& job, Result<Written> result) {
    under_way_.erase(*job.ticket);
    job.reply(std::move(result));
    settle();
  }

  /// Runs a task once the snapshot has loaded, and the jobs that are now under way have ended.
  void after_jobs(Task task) {
    draining_.emplace_back(next_ticket_, std::move(task));
    settle();
  }

  void settle() {
    const uint64_t oldest = under_way_.empty() ? next_ticket_ : *under_way_.begin();
    for (; is_readable_ && !draining_.empty() && draining_.front().first <= oldest; draining_.pop_front())
      draining_.front().second();
  }

  void start_chore(Chore chore, const Sweep& sweep) {
    if (!chores_.insert(chore).second) return;
    run({sweep, self_.then<Written>([this, chore](const Result<Written>& result) {
           chores_.erase(chore);
           if (result.problem() == nullptr) watch_sales();
         })});
  }

  void start_chores() {
    if (state() == SnapshotState::Archive) return;
    watch_sales();
    if (!bench_->overlay.books().moved_categories.empty())
      start_chore(Chore::CategoryPaths, sweep_category_paths());
    if (self_.now() < next_purge_ || chores_.contains(Chore::Tombstones)) return;
    const ItemType type = kItemTypes.at(purges_++ % kItemTypes.size());
    next_purge_ = self_.now() + std::min(settings_.engine.tombstone_age, kHour) / kItemTypes.size();
    const auto step = [this, type, sweep = Sweep()](Workbench& bench, Micros now) mutable {
      if (!sweep) sweep = sweep_tombstones(type, site_->storage.ledger->failures().oldest());
      return sweep(bench, now);
    };
    start_chore(Chore::Tombstones, step);
  }

  /// Starts and ends the sales that are due, or wakes when the next is.
  void watch_sales() {
    const auto first = bench_->sales.first();
    if (!first || state() == SnapshotState::Archive) return;
    const Micros now = self_.now();
    if (first->first <= now) return start_chore(Chore::Sales, sweep_sales());
    // A timer does not follow the wall clock when that is set, so none is long.
    const Micros wake = std::min(first->first, now + kSecond);
    if (wake_ && *wake_ <= wake) return;
    wake_ = wake;
    self_.after(wake - now, [this, wake] {
      if (wake_ == wake) wake_.reset();
      watch_sales();
    });
  }

  void tick() {
    if (bench_) start_chores();
    if (policy_.tick(item_count())) save();
  }

  size_t item_count() const { return store_->count(ItemType::Product) + store_->count(ItemType::Content); }

  void save() {
    if (std::exchange(is_saving_, true)) return;
    policy_.saving();
    auto image = std::make_shared<const Image>(store_->take_dirty());
    const Reply<Done> reply = self_.then<Done>([this, image](const Result<Done>& saved) {
      is_saving_ = false;
      if (saved.problem() == nullptr) return;
      spdlog::warn("{} cannot be saved: {}", self_.name(), saved.problem()->what());
      store_->mark_dirty(*image);
      policy_.save_failed();
    });
    site_->checkpointer.send(SaveCheckpoint{number_, image, false, reply});
  }

  Self& self_;
  const config::Settings& settings_;
  SitePtr site_;
  SnapshotNo number_;
  LiveSnapshotPtr live_;
  std::shared_ptr<Store> store_ = std::make_shared<Store>(site_->names);
  /// Empty until the store has been loaded, and while the site follows another node.
  std::optional<Workbench> bench_;
  /// While it follows: the store has the log up to here.
  std::optional<Sequence> followed_;
  bool is_readable_ = false;
  std::optional<Address<DeltaActor>> delta_;

  /// What came while the snapshot was loading or held.
  std::vector<Task> waiting_;
  std::vector<Pending> open_;
  std::vector<Pending> sealed_;
  uint64_t next_ticket_ = 0;
  std::set<uint64_t> under_way_;
  /// Each task waits for the tickets below its number.
  std::deque<std::pair<uint64_t, Task>> draining_;

  std::set<Chore> chores_;
  std::optional<Micros> wake_;
  Micros next_purge_ = 0;
  size_t purges_ = 0;
  CheckpointPolicy policy_;
  bool is_saving_ = false;
};

}  // namespace

Self::Factory<SnapshotActor> snapshot_actor(SitePtr site, SnapshotNo number, LiveSnapshotPtr live,
                                            std::shared_ptr<Image> first) {
  return [=, site = std::move(site), live = std::move(live), first = std::move(first)](Self& self) {
    return std::make_unique<Writer>(self, site, number, live, first);
  };
}

}  // namespace skua::actors
