#include "actors/actors.hpp"

namespace skua::actors {
namespace {

class FanOut final : public DeltaActor {
 public:
  FanOut(Self& self, Source source) : self_(self), source_(std::move(source)) {
    source_.delta = source_.delta.pinned();
    add_queues();
    const auto feed = std::make_shared<Feed>(Feed{source_.store, source_.delta, {}, self.name() + "/find"});
    self.supervise({feed->find_actor}, feed->find, find_sink(source_));
    source_.live->feed.set(feed);
    source_.site->sink_control.send(Reconsider());
  }

  FanOut(const FanOut&) = delete;
  FanOut& operator=(const FanOut&) = delete;
  ~FanOut() override {
    for (const auto& [sink, queue] : queues_) source_.site->sinks.set_lag(sink, source_.snapshot, {});
  }

  void on(Changed message) override {
    if (!has_all_queues_) add_queues();
    // It may have tombstones of a type that it does not hold, for which sinks have no definitions.
    if (!holds(message.type)) message.numbers.clear();
    const Micros now = self_.now();
    for (auto& [sink, queue] : queues_) {
      queue.backlog.add(message.type, message.numbers);
      queue.backlog.mark(message.sequence, now);
      deliver(sink, queue);
    }
  }

  void on(Pull message) override {
    if (!has_all_queues_) add_queues();
    Queue& queue = queues_.at(message.sink);
    queue.most_items = message.most_items;
    if (message.want == Pull::Want::Again && queue.sent) return message.reply(*queue.sent);
    if (message.want == Pull::Want::Everything) queue.backlog = everything();
    if (message.want == Pull::Want::Next) {
      source_.site->sinks.set_moved(message.sink, self_.now());
      if (queue.sent) source_.site->sinks.add_delivered(message.sink, queue.sent->numbers.size());
    }
    queue.sent.reset();
    queue.waiting = std::move(message.reply);
    deliver(message.sink, queue);
  }

 private:
  struct Queue {
    Backlog backlog;
    std::optional<Reply<Backlog::Part>> waiting;
    size_t most_items = 0;
    /// The part that is not yet known to have landed, and when its oldest change was made.
    std::optional<Backlog::Part> sent;
    Micros sent_since = 0;
  };

  bool holds(ItemType type) const {
    const SiteViewPtr view = source_.site->view.get();
    const auto snapshot = view->snapshots().find(source_.snapshot);
    return snapshot == view->snapshots().end() || snapshot->second.collections[type] != 0;
  }

  /// A follower has only Find. The other sinks come when it becomes the writer.
  void add_queues() {
    has_all_queues_ = source_.site->writes;
    for (const SinkStatus& sink : source_.site->sinks.all()) queues_[sink.name];
  }

  /// The lag is reported from here, since a sink that hangs can report nothing.
  void deliver(const std::string& sink, Queue& queue) const {
    if (queue.waiting && !queue.backlog.empty()) {
      queue.sent_since = queue.backlog.since();
      queue.sent = queue.backlog.take(queue.most_items);
      (*std::exchange(queue.waiting, {}))(*queue.sent);
    }
    const size_t sent = queue.sent ? queue.sent->numbers.size() : 0;
    Lag lag{sent + queue.backlog.size()};
    if (lag.items > 0) lag.since = sent > 0 ? queue.sent_since : queue.backlog.since();
    source_.site->sinks.set_lag(sink, source_.snapshot, lag);
  }

  Backlog everything() const {
    Backlog backlog;
    const Sequence sequence = source_.store->sequence();
    for (const ItemType type : kItemTypes) {
      source_.store->scan(type, 0, [&](ItemNo number, const ItemPtr& /*item*/) {
        backlog.add(type, {&number, 1});
        return true;
      });
    }
    backlog.mark(sequence, self_.now());
    return backlog;
  }

  Self& self_;
  Source source_;
  std::map<std::string, Queue> queues_;
  bool has_all_queues_ = false;
};

}  // namespace

Self::Factory<DeltaActor> delta_actor(Source source) {
  return [source = std::move(source)](Self& self) { return std::make_unique<FanOut>(self, source); };
}

}  // namespace skua::actors
