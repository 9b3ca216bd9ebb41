#include <spdlog/spdlog.h>

#include "actors/actors.hpp"
#include "actors/feeds.hpp"
#include "actors/following.hpp"
#include "actors/jobs.hpp"
#include "actors/signals.hpp"
#include "actors/topics.hpp"
#include "actors/turns.hpp"
#include "core/ports/node.hpp"
#include "core/site/recovery.hpp"
#include "protocol/site_signals.hpp"

namespace skua::actors {
namespace {

/// An archived snapshot leaves memory once nothing has needed it for this long.
constexpr Micros kArchiveStay = kMinute;

/// Keeps snapshots from deciding writes for as long as it lasts.
class Hold {
 public:
  explicit Hold(std::vector<LiveSnapshotPtr> snapshots) : snapshots_(std::move(snapshots)) {
    for (const LiveSnapshotPtr& live : snapshots_) live->held = true;
  }
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold() {
    for (const LiveSnapshotPtr& live : snapshots_) {
      live->held = false;
      live->actor.send(Reconsider());
    }
  }

 private:
  std::vector<LiveSnapshotPtr> snapshots_;
};

/// One change to the documents, on its way. Each continuation holds it, and it ends with the last of them.
struct Operation {
  Turns::Turn turn;
  std::function<void(const Problem&)> fail;
  std::optional<Hold> hold = {};
};

using OperationPtr = std::shared_ptr<Operation>;

class Keeper final : public SiteActor {
 public:
  Keeper(Self& self, const std::string& name, const SiteStorage& storage, const Address<SiteActor>& address)
      : self_(self), turns_(self) {
    const uint64_t epoch = storage.log->fence();
    const size_t logged_names = recover(name, storage, address);
    self_.supervise({name + "/checkpointer"}, site_->checkpointer, checkpointer_actor(site_));
    Registry& registry = self_.environment().registry;
    if (registry.lakes)
      site_->signals = std::make_shared<SiteSignals>(*site_, registry, self_.environment().clock);
    site_->feeds = std::make_shared<Feeds>(*site_, registry, self_.environment().clock);
    site_->sinks.enlist(kFindSink);
    if (site_->writes) start_writing(epoch, logged_names);
    const SiteViewPtr recovered = view();
    for (const auto& [number, snapshot] : recovered->snapshots()) {
      if (snapshot.state != SnapshotState::Archive || has_unsaved_records(number, storage)) load(number);
    }
    remove_stray_checkpoints();
    self_.every(kArchiveStay / 4, [this] { unload_archives(); });
    if (site_->writes) {
      start_documents();
      start_own_work();
    } else {
      site_->actor.send(Reconsider());
    }
    list();
  }

  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() override { site_->running = false; }

  void on(Amend message) override {
    begin(message.reply, [this, message](const OperationPtr& operation) {
      commit(operation, message.change, [reply = message.reply] { reply(Done()); });
    });
  }

  void on(CreateCollection message) override {
    begin(message.reply, [this, message](const OperationPtr& operation) mutable {
      const SiteViewPtr current = view();
      Documents change;
      Collection& collection = message.collection;
      collection.number = current->take_number(Collection::kKey, change);
      collection.created = self_.now();
      change.merge(
          create_collection(collection, message.from ? &current->collection(*message.from) : nullptr));
      commit(operation, change, [message] { message.reply(message.collection.number); });
    });
  }

  void on(CreateSnapshot message) override {
    begin(message.reply, [this, message](const OperationPtr& operation) mutable {
      Documents change;
      Snapshot& snapshot = message.snapshot;
      const SnapshotNo number = snapshot.number = view()->take_number(Snapshot::kKey, change);
      snapshot.created = self_.now();
      message.items->sequence = site_->storage.log->last();
      change.merge(create_snapshot(*view(), snapshot));
      const auto start = [this, message, number] {
        load(number, message.items);
        message.reply(number);
      };
      // The items are in no log record, so they must be on disk before the snapshot exists.
      site_->checkpointer.send(SaveCheckpoint{number, message.items, true, next<Done>(operation, [=, this] {
                                                commit(operation, change, start);
                                              })});
    });
  }

  void on(MoveSnapshot message) override {
    if (const auto operation = std::static_pointer_cast<Operation>(std::exchange(message.lease, nullptr))) {
      operation->fail = message.reply;
      return attempt(*operation, [&] { move(operation, message); });
    }
    begin(message.reply, [this, message](const OperationPtr& operation) {
      hold(operation, concerned(message), [=, this] { move(operation, message); });
    });
  }

  void on(HoldSnapshots message) override {
    begin(message.reply, [this, message](const OperationPtr& operation) {
      hold(operation, concerned(message.move),
           [operation, reply = message.reply] { reply(Lease(operation)); });
    });
  }

  void on(DropSnapshot message) override {
    begin(message.reply, [this, message](const OperationPtr& operation) {
      // A write that is still on its way goes with the snapshot, so there is nothing to hold.
      commit(operation, drop_snapshot(view()->snapshot(message.snapshot)), [this, message] {
        unload(message.snapshot);
        remove_stray_checkpoints();
        message.reply(Done());
      });
    });
  }

  void on(LoadSnapshot message) override {
    message.reply.with([&] { return load(view()->snapshot(message.snapshot).number); });
  }

  void on(Reconsider /*message*/) override {
    const uint64_t term = site_->storage.replica->term();
    if (site_->writes) {
      // It may hold names and writes that never reached the log, so it follows from what is on disk.
      if (term != term_ && std::exchange(term_, 0) != 0)
        self_.environment().registry.supervisor.send(
            RunSite{site_->name, std::make_shared<SiteStorage>(site_->storage)});
    } else if (term != 0) {
      take_over(term);
    } else if (follow()) {
      site_->actor.send(Reconsider());
    }
  }

 private:
  SiteViewPtr view() const { return site_->view.get(); }

  /// Returns how many names the log has.
  size_t recover(const std::string& name, const SiteStorage& storage, const Address<SiteActor>& address) {
    Ledger::Recovered recovered;
    const auto start = [&] {
      recovered = storage.ledger->recover();
      site_ = std::make_shared<Site>(name, storage, recovered.next_tick);
      site_->actor = address.pinned();
      site_->names->restore(recovered.names);
      site_->followed = recovered.through;
      return Replica::Watcher{[names = site_->names](std::string_view added) { names->restore(added); },
                              [actor = site_->actor] { actor.send(Reconsider()); }};
    };
    storage.replica ? storage.replica->watch(start) : void(start());
    const size_t logged_names = site_->names->size();
    site_->view.set(std::make_shared<SiteView>(SiteView().with(recovered.documents, *site_->names)));
    return logged_names;
  }

  /// While a follower loads, the site's last run goes on answering reads.
  void list() {
    auto& sites = self_.environment().registry.sites;
    if (site_->writes || !sites.find(site_->name).value_or(nullptr) || site_->has_recovered())
      return sites.put(site_->name, site_);
    self_.after(10 * kMillisecond, [this] { list(); });
  }

  void start_writing(uint64_t epoch, size_t logged_names) {
    const std::string& name = site_->name;
    const SiteViewPtr current = view();
    // That tick is in no write, and carry-over needs every new write to have a later one.
    for (const auto& [number, snapshot] : current->snapshots()) site_->ticks.skip_past(snapshot.missed_from);
    // Without its log actor, nobody knows which appends landed, so the whole site starts afresh.
    self_.supervise({name + "/log", Thread::Own, OnCrash::Escalate}, site_->log,
                    log_actor(site_, epoch, logged_names));
    if (site_->signals) start_signals(self_, site_);
    self_.supervise({name + "/sinks", Thread::Shared}, site_->sink_control,
                    sinks_actor(self_.environment(), site_));
  }

  void start_documents() {
    match_collections();
    start_partners(self_, site_);
  }

  void start_own_work() {
    start_sources(self_, site_);
    self_.supervise({site_->name + "/scheduler"}, site_->scheduler, scheduler_actor(site_));
  }

  bool follow() {
    const auto publish = [this](const SiteViewPtr& changed) {
      const SiteViewPtr before = view();
      site_->view.set(changed);
      for (const auto& [number, snapshot] : changed->snapshots()) {
        if (snapshot.state != SnapshotState::Archive) load(number);
      }
      for (const auto& [number, snapshot] : before->snapshots()) {
        if (changed->snapshots().contains(number)) continue;
        unload(number);
        remove_stray_checkpoints();
      }
    };
    return follow_log(self_, *site_, {[this](SnapshotNo number) { return load(number); }, publish});
  }

  /// Becomes the writer with the items and indexes that it has in memory.
  void take_over(uint64_t term) {
    const uint64_t epoch = site_->storage.log->fence();
    // Or the epoch might be of a later term. That change sends another message.
    if (site_->storage.replica->term() != term) return;
    while (follow()) continue;
    // The sinks go on from cursors that the last writer left, which no store may be behind.
    for (const auto& [number, live] : site_->snapshots.all()) await_followed(self_, *site_, *live);
    site_->ticks.skip_past(site_->storage.ledger->recover().next_tick);
    term_ = term;
    start_writing(epoch, site_->names->size());
    start_documents();
    site_->writes = true;
    for (const auto& [number, live] : site_->snapshots.all()) live->actor.send(Reconsider());
    remove_stray_checkpoints();
    list();
    start_own_work();
    // With no shared storage, the partners' files stayed with the last writer. This makes them again.
    if (self_.environment().settings.storage.url.empty())
      site_->feeds->actor.send(RunFeeds{FeedTask::Reconcile});
  }

  static void attempt(const Operation& operation, auto&& step) {
    try {
      step();
    } catch (const Problem& problem) {
      operation.fail(problem);
    }
  }

  void begin(const auto& reply, auto first_step) {
    turns_.add([reply, first_step = std::move(first_step)](const Turns::Turn& turn) mutable {
      const auto operation = std::make_shared<Operation>();
      operation->turn = turn;
      operation->fail = reply;
      attempt(*operation, [&] { first_step(operation); });
    });
  }

  /// A Reply that runs an operation's next step, or fails the operation.
  template <class T>
  Reply<T> next(const OperationPtr& operation, Task step) {
    return self_.then<T>([operation, step = std::move(step)](Result<T> result) {
      attempt(*operation, [&] {
        result.take();
        step();
      });
    });
  }

  std::set<SnapshotNo> concerned(const MoveSnapshot& message) const {
    const SiteViewPtr current = view();
    const Snapshot* active = current->active(current->snapshot(message.snapshot).type);
    const SnapshotNo active_number = active != nullptr ? active->number : 0;
    if (message.expected_active.value_or(active_number) != active_number) {
      throw Problem(Fault::Conflict, "active_changed", "another snapshot was activated meanwhile");
    }
    if (message.state == SnapshotState::Active && active != nullptr) return {message.snapshot, active_number};
    return {message.snapshot};
  }

  /// Goes on once no write of these snapshots is under way.
  void hold(const OperationPtr& operation, const std::set<SnapshotNo>& numbers, const Task& step) {
    std::vector<LiveSnapshotPtr> held;
    Task rest = step;
    for (const SnapshotNo number : numbers) {
      rest = [this, operation, rest, live = held.emplace_back(load(number))] {
        live->actor.send(Drain{next<Done>(operation, rest)});
      };
    }
    operation->hold.emplace(std::move(held));
    rest();
  }

  void move(const OperationPtr& operation, const MoveSnapshot& message) {
    const auto count = [this](SnapshotNo number, ItemType type) {
      return load(number)->store.get()->count(type);
    };
    commit(
        operation,
        move_snapshot(*view(), message.snapshot, message.state, message.carried, site_->ticks.take(), count),
        [=, this] {
          spdlog::info("{}: the snapshot {} is {}", site_->name, snapshot_id(message.snapshot),
                       name_of(message.state));
          operation->hold.reset();
          message.reply(Done());
        },
        message.switch_record);
  }

  void commit(const OperationPtr& operation, const Documents& change, const Task& done,
              const std::string& switch_record = {}) {
    if (change.empty()) return done();
    // Built first, so that a change which cannot be read back is never logged.
    const auto changed = std::make_shared<const SiteView>(view()->with(change, *site_->names));
    std::vector<LogRecordPtr> records;
    const auto add = [&](RecordKind kind, std::string head) {
      records.push_back(std::make_shared<LogRecord>(LogRecord{0, kind, 0, self_.now(), std::move(head), {}}));
    };
    add(RecordKind::Documents, encode(change));
    if (!switch_record.empty()) add(RecordKind::Switch, switch_record);
    site_->log.send(Append{std::move(records), next<Sequence>(operation, [=, this] {
                             site_->view.set(changed);
                             site_->sink_control.send(Reconsider());
                             match_collections();
                             done();
                           })});
  }

  std::string name_of_collection(CollectionNo number) const {
    return site_->name + "/collection/" + collection_id(number);
  }
  std::string name_of_snapshot(SnapshotNo number) const {
    return site_->name + "/snapshot/" + snapshot_id(number);
  }

  /// Runs one actor for each collection in the view.
  void match_collections() {
    const SiteViewPtr current = view();
    const auto running = site_->collections.all();
    for (const auto& [number, address] : running) {
      if (current->collections().contains(number)) continue;
      site_->collections.erase(number);
      self_.dismiss(name_of_collection(number));
    }
    for (const auto& [number, collection] : current->collections()) {
      if (running.contains(number)) continue;
      const Address<CollectionActor> address;
      self_.supervise({name_of_collection(number), Thread::Shared}, address, collection_actor(site_, number));
      site_->collections.put(number, address);
    }
  }

  LiveSnapshotPtr load(SnapshotNo number, const std::shared_ptr<Image>& first = nullptr) {
    LiveSnapshotPtr live = site_->snapshots.find(number).value_or(nullptr);
    if (!live) {
      live = std::make_shared<LiveSnapshot>();
      self_.supervise({name_of_snapshot(number)}, live->actor, snapshot_actor(site_, number, live, first));
      site_->snapshots.put(number, live);
      site_->sink_control.send(Reconsider());
    }
    live->last_used = self_.now();
    return live;
  }

  void unload(SnapshotNo number) {
    site_->snapshots.erase(number);
    site_->sink_control.send(Reconsider());
    self_.dismiss(name_of_snapshot(number));
  }

  void unload_archives() {
    const SiteViewPtr current = view();
    for (const auto& [number, live] : site_->snapshots.all()) {
      const bool is_idle = current->snapshot(number).state == SnapshotState::Archive && !live->held &&
                           live->last_used + kArchiveStay <= self_.now() && live->stored.has(0);
      // Until its checkpoint has all of it, the log cannot be trimmed.
      if (is_idle && live->store.get()->sequence() <= site_->storage.checkpoints->sequence(number))
        unload(number);
    }
  }

  void remove_stray_checkpoints() {
    const SiteViewPtr current = view();
    KeepCheckpoints message;
    for (const auto& [number, snapshot] : current->snapshots()) message.snapshots.insert(number);
    // A follower gets a snapshot's first items before it hears of the snapshot.
    if (Documents unused; !site_->writes) message.below = current->take_number(Snapshot::kKey, unused);
    site_->checkpointer.send(std::move(message));
  }

  Self& self_;
  SitePtr site_;
  Turns turns_;
  /// In a cluster, the Replica::term in which this run became the writer.
  uint64_t term_ = 0;
};

}  // namespace

Self::Factory<SiteActor> site_actor(std::string name, SiteStorage storage, Address<SiteActor> address) {
  return [name = std::move(name), storage = std::move(storage), address = std::move(address)](Self& self) {
    return std::make_unique<Keeper>(self, name, storage, address);
  };
}

}  // namespace skua::actors
