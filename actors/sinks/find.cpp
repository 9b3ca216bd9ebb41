#include "actors/actors.hpp"
#include "core/find/index.hpp"

namespace skua::actors {
namespace {

/// Enough for the index to share them out among the cores. It takes its lock for fewer at a time.
constexpr size_t kItemsIndexedAtOnce = 8192;

/// Keeps a snapshot's index, which lives in memory and is built afresh at each start and resync. Searches use
/// the index before until the new one has caught up.
class FindSink final : public SinkActor {
 public:
  FindSink(Self& self, Source source) : self_(self), source_(std::move(source)) { rebuild(); }

  void on(Reconsider /*message*/) override {
    if (is_paused()) {
      for (const Check& check : std::exchange(checks_, {})) check.reply(sink_is_paused(kFindSink));
      for (const auto& [findings, reply] : std::exchange(resyncs_, {})) reply(sink_is_paused(kFindSink));
    }
    apply();
  }

  void on(VerifySink message) override { check(message.reply); }

  void on(ResyncSink message) override {
    if (is_paused()) return message.reply(sink_is_paused(kFindSink));
    check(self_.then<Findings>([this, reply = message.reply](Result<Findings> found) {
      if (found.problem() != nullptr) return reply(std::move(found));
      resyncs_.emplace_back(found.take(), reply);
      rebuild();
    }));
  }

  void on(ListSetAside message) override { message.reply(std::vector<SetAside>()); }

 private:
  struct Suspect {
    ItemType type;
    ItemNo number;
    ItemPtr stored;
  };
  /// Items that differed, to be looked at again once the changes that were on their way have come.
  struct Check {
    Reply<Findings> reply;
    uint64_t compared = 0;
    std::vector<Suspect> suspects = {};
    Sequence until = 0;
  };

  bool is_paused() const { return source_.site->sinks.is_paused(kFindSink); }

  /// Read it after the items, so that it defines all of their properties. Empty if the snapshot is deleted.
  std::optional<Schemas> schemas() const {
    const SiteViewPtr view = source_.site->view.get();
    const auto found = view->snapshots().find(source_.snapshot);
    return found == view->snapshots().end() ? std::nullopt : std::optional(view->schemas(found->second));
  }

  void rebuild() {
    index_ = std::make_shared<find::Index>();
    through_.reset();
    part_.reset();
    pull(Pull::Want::Everything);
  }

  void pull(Pull::Want want) {
    source_.delta.send(Pull{std::string(kFindSink), want, kItemsIndexedAtOnce,
                            self_.then<Backlog::Part>([this, pull = ++pulls_](Result<Backlog::Part> part) {
                              if (pull != pulls_ || part.problem() != nullptr) return;
                              part_ = part.take();
                              apply();
                            })});
  }

  void apply() {
    if (!part_ || is_paused()) return;
    const Backlog::Part part = *std::exchange(part_, {});
    std::vector<ItemPtr> items = source_.store->get(part.type, part.numbers);
    const std::optional<Schemas> current = schemas();
    if (!current) return;

    std::vector<find::ItemUpdate> updates;
    updates.reserve(items.size());
    for (size_t i = 0; i < items.size(); ++i) updates.push_back({part.numbers[i], std::move(items[i])});
    if (!updates.empty()) index_->apply((*current)[part.type], updates);
    if (part.through) {
      through_ = std::max(through_, part.through);
      source_.live->index.set(index_);
      source_.live->indexed.reach(*part.through, self_.now());
      for (auto& [findings, reply] : std::exchange(resyncs_, {})) reply(std::move(findings));
      settle_checks();
    }
    pull(Pull::Want::Next);
  }

  std::optional<Difference> difference(const Schemas& current, const Suspect& item) const {
    const ItemPtr indexed = index_->item(item.type, item.number);
    const auto found = [&](const ItemPtr& named, Mismatch mismatch) {
      return Difference{source_.snapshot, item.type, named->id, mismatch};
    };
    if (!find::is_listed(*current[item.type], item.stored))
      return indexed ? std::optional(found(indexed, Mismatch::Extra)) : std::nullopt;
    if (!indexed) return found(item.stored, Mismatch::Missing);
    if (indexed->changed != item.stored->changed) return found(item.stored, Mismatch::Different);
    return {};
  }

  void check(const Reply<Findings>& reply) {
    if (!through_ && is_paused()) return reply(sink_is_paused(kFindSink));
    const std::optional<Schemas> current = schemas();
    if (!current) return reply(Findings());
    Check check{reply};
    for (const ItemType type : kItemTypes) {
      ItemNo number = 0;
      for (std::vector<ItemPtr> items;
           !(items = source_.store->range(type, number, kItemsIndexedAtOnce)).empty();) {
        for (ItemPtr& item : items) {
          if (exists(item)) ++check.compared;
          Suspect suspect{type, number++, std::move(item)};
          if (difference(*current, suspect)) check.suspects.push_back(std::move(suspect));
        }
      }
    }
    try {
      if (!is_paused()) check.until = source_.site->storage.ledger->last_write(source_.snapshot);
    } catch (const Problem& problem) {
      // A full disk must not cost the index.
      return reply(problem);
    }
    checks_.push_back(std::move(check));
    settle_checks();
  }

  void settle_checks() {
    while (through_ && !checks_.empty() && checks_.front().until <= *through_) {
      const Check check = std::move(checks_.front());
      checks_.pop_front();
      const std::optional<Schemas> current = schemas();
      Findings findings{check.compared, 0, {}};
      for (const Suspect& suspect : check.suspects) {
        if (!current || source_.store->get(suspect.type, {&suspect.number, 1})[0] != suspect.stored) continue;
        if (std::optional<Difference> found = difference(*current, suspect)) findings.add(std::move(*found));
      }
      check.reply(std::move(findings));
    }
  }

  Self& self_;
  Source source_;
  std::shared_ptr<find::Index> index_;
  /// The last record that `index_` has. Empty until it has every item.
  std::optional<Sequence> through_;
  /// Only the answer to the last pull counts. It waits in `part_` while the sink is paused.
  uint64_t pulls_ = 0;
  std::optional<Backlog::Part> part_;
  std::deque<Check> checks_;
  std::vector<std::pair<Findings, Reply<Findings>>> resyncs_;
};

}  // namespace

Self::Factory<SinkActor> find_sink(Source source) {
  return [source = std::move(source)](Self& self) { return std::make_unique<FindSink>(self, source); };
}

}  // namespace skua::actors
