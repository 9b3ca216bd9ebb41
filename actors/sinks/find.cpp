#include "actors/actors.hpp"
#include "core/find/index.hpp"

namespace skua::actors {
namespace {

/// Keeps a snapshot's index, which lives in memory and is built afresh at each start. Searches use the index
/// of the run before until this one has caught up.
class FindSink final : public SinkActor {
 public:
  FindSink(Self& self, Source source) : self_(self), source_(std::move(source)) {
    source_.delta.send(Pull{SinkKind::Find, true});
  }

  void on(Deliver message) override {
    const Backlog::Part& part = message.part;
    std::vector<ItemPtr> items = source_.store->get(part.type, part.numbers);
    // Read after the items, so that it defines all of their properties.
    const SiteViewPtr view = source_.site->view.get();
    if (!view->snapshots().contains(source_.snapshot)) return;

    std::vector<find::ItemUpdate> updates;
    updates.reserve(items.size());
    for (size_t i = 0; i < items.size(); ++i) updates.push_back({part.numbers[i], std::move(items[i])});
    if (!updates.empty()) index_->apply(view->schemas(view->snapshot(source_.snapshot))[part.type], updates);
    if (part.through) {
      source_.live->index.set(index_);
      source_.live->indexed.reach(*part.through, self_.now());
    }
    source_.delta.send(Pull{SinkKind::Find});
  }

 private:
  Self& self_;
  Source source_;
  std::shared_ptr<find::Index> index_ = std::make_shared<find::Index>();
};

}  // namespace

Self::Factory<SinkActor> find_sink(Source source) {
  return [source = std::move(source)](Self& self) { return std::make_unique<FindSink>(self, source); };
}

}  // namespace skua::actors
