#include "actors/actors.hpp"

namespace skua::actors {
namespace {

/// Few enough that a sink's work on them does not hold up its readers.
constexpr size_t kItemsAtOnce = 1024;

class FanOut final : public DeltaActor {
 public:
  FanOut(Self& self, Source source) : source_(std::move(source)) {
    source_.delta = source_.delta.pinned();
    self.supervise({self.name() + "/find"}, sinks_[SinkKind::Find].address, find_sink(source_));
  }

  void on(Changed message) override {
    for (auto& [kind, sink] : sinks_) {
      if (!sink.backlog) continue;
      sink.backlog->add(message.type, message.numbers);
      sink.backlog->mark(message.sequence);
      deliver(sink);
    }
  }

  void on(Pull message) override {
    Sink& sink = sinks_.at(message.sink);
    if (message.everything) sink.backlog = everything();
    sink.is_ready = true;
    deliver(sink);
  }

 private:
  struct Sink {
    Address<SinkActor> address;
    /// Empty until the sink has started.
    std::optional<Backlog> backlog;
    bool is_ready = false;
  };

  static void deliver(Sink& sink) {
    if (!sink.is_ready || sink.backlog->empty()) return;
    sink.is_ready = false;
    sink.address.send(Deliver{sink.backlog->take(kItemsAtOnce)});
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
    backlog.mark(sequence);
    return backlog;
  }

  Source source_;
  std::map<SinkKind, Sink> sinks_;
};

}  // namespace

Self::Factory<DeltaActor> delta_actor(Source source) {
  return [source = std::move(source)](Self& self) { return std::make_unique<FanOut>(self, source); };
}

}  // namespace skua::actors
