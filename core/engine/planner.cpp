#include "core/engine/planner.hpp"

#include <fmt/format.h>

#include "core/base/give_way.hpp"
#include "core/engine/guard.hpp"

namespace skua {
namespace {

constexpr size_t kStepEntries = 2048;
constexpr ItemNo kStepSlots = 32'768;

/// Decides the records of one slice.
class SliceWriter {
 public:
  SliceWriter(Workbench& bench, const Slice& slice, Micros now)
      : overlay_(bench.overlay),
        slice_(slice),
        type_(slice.rules.schema->item_type()),
        draft_(bench, type_, slice.batch, now, slice.records.size()),
        parser_(slice.rules) {}

  Plan run() {
    WriteHead& head = draft_.head();
    head.ends_batch = slice_.ends_batch;
    head.parsed_after = slice_.parsed_after;
    head.replay = slice_.replay;
    head.counts.received = slice_.records.size();
    overlay_.reserve(type_, slice_.records.size());
    for (const Slice::Record& record : slice_.records) {
      const size_t index = &record - slice_.records.data();
      if (index % kLookAhead == 0) look_ahead(index);
      if (record.hint == kNoItem) give_way(index, 256);
      if (record.rejected) {
        reject(slice_.rejections[record.offset]);
      } else if (record.hint != kNoItem && overlay_.slot(type_, record.hint).digest == record.digest) {
        draft_.repeat(record.hint);
        ++head.counts.unchanged;
      } else {
        write(record);
      }
    }
    return draft_.finish();
  }

 private:
  static constexpr size_t kLookAhead = 16;

  bool is_replay() const { return slice_.replay.replay != 0; }

  void look_ahead(size_t first) const {
    absl::InlinedVector<std::string_view, kLookAhead> ids;
    for (const Slice::Record& record :
         std::span(slice_.records).subspan(first, std::min(kLookAhead, slice_.records.size() - first))) {
      if (!record.rejected && record.hint == kNoItem)
        ids.push_back(decode<Edit>(std::string_view(slice_.edits).substr(record.offset)).id);
    }
    overlay_.prefetch(type_, ids);
  }

  void write(const Slice::Record& record) {
    Edit edit;
    try {
      edit = record.hint == kNoItem ? decode<Edit>(std::string_view(slice_.edits).substr(record.offset))
                                    : parser_.parse(record.raw);
      const ItemNo number = overlay_.number_of(type_, edit.id);
      if (slice_.rules.only && !slice_.rules.schema->with_rules().empty() &&
          !exists(overlay_.slot(type_, number).item)) {
        edit.id = {};
        edit = parser_.parse(record.raw, true);
      }
      edit.is_late = is_replay();
      if (edit.is_late) {
        edit.written = slice_.received[&record - slice_.records.data()];
        edit.is_passed_by = edit.written < slice_.spared_from || edit.written >= slice_.spared_until;
      }
      count(draft_.edit(number, edit, record.digest), draft_.head().counts);
    } catch (const Problem& problem) {
      if (problem.fault() == Fault::Damaged) throw std::runtime_error(problem.what());
      reject(make_rejection(record.raw, edit.id.empty() ? parser_.id() : edit.id, problem));
    }
  }

  void reject(Rejection rejection) {
    const ItemNo number = slice_.batch.sync != 0 ? overlay_.number_of(type_, rejection.id) : kNoItem;
    WriteHead& head = draft_.head();
    rejection.received = head.first_tick + head.entries;
    if (number != kNoItem) {
      draft_.keep_in_sync(number);
    } else if (slice_.batch.sync != 0 && !rejection.id.empty()) {
      draft_.keep_in_sync(rejection.id);
    } else if (is_replay()) {
      // The ledger has the record already.
      rejection.text.clear();
    } else if (rejection.text.starts_with('{')) {
      // Nothing else can ever be written, so a body of junk costs no entries.
      draft_.hold_tick();
    }
    ++head.counts.rejected;
    head.unreadable += rejection.id.empty() ? 1 : 0;
    head.rejections.push_back(std::move(rejection));
  }

  Overlay& overlay_;
  const Slice& slice_;
  ItemType type_;
  Draft draft_;
  RecordParser parser_;
};

/// The next few numbers whose slot is wanted. Moves `next` past those that it looked at.
std::vector<ItemNo> pick(const Overlay& overlay, ItemType type, ItemNo& next, auto&& wanted) {
  std::vector<ItemNo> picked;
  const ItemNo end = std::min(overlay.size(type), next + kStepSlots);
  for (; next < end && picked.size() < kStepEntries; ++next) {
    if (wanted(overlay.slot(type, next))) picked.push_back(next);
  }
  return picked;
}

bool is_unsynced(const Slot& slot, Tick sync) { return slot.named < sync && exists(slot.item); }

void guard_sync(const Workbench& bench, ItemType type, Tick sync) {
  const auto for_each_slot = [&](auto&& visit) {
    for (ItemNo number = 0; number < bench.overlay.size(type); ++number)
      visit(bench.overlay.slot(type, number));
  };
  uint64_t lost_items = 0;
  uint64_t lost_offers = 0;
  for_each_slot([&](const Slot& slot) {
    if (!is_unsynced(slot, sync)) return;
    ++lost_items;
    lost_offers += count_offers(*slot.item, nullptr);
  });
  const uint64_t items = bench.overlay.count(type);
  guard_drop(fmt::format("{} items", name_of(type)), items, items - lost_items,
             bench.settings.max_drop_percent);
  if (lost_offers == 0) return;
  uint64_t offers = 0;
  for_each_slot(
      [&](const Slot& slot) { offers += exists(slot.item) ? count_offers(*slot.item, nullptr) : 0; });
  guard_drop("store offers", offers, offers - lost_offers, bench.settings.max_drop_percent);
}

}  // namespace

const Sync& open_sync(Workbench& bench, ItemType type, Tick id) {
  const std::map<Tick, Sync>& syncs = bench.overlay.books().syncs;
  const auto sync = syncs.find(id);
  if (sync == syncs.end() || sync->second.type != type) {
    throw Problem(Fault::NotFound, "unknown_sync",
                  fmt::format("this snapshot has no such {} sync", name_of(type)), "syncId");
  }
  if (sync->second.finished)
    throw Problem(Fault::Conflict, "sync_finished", "the sync has finished", "syncId");
  return sync->second;
}

Plan plan_write(Workbench& bench, const Slice& slice, Micros now) {
  if (slice.batch.sync != 0) open_sync(bench, slice.rules.schema->item_type(), slice.batch.sync);
  return SliceWriter(bench, slice, now).run();
}

Plan plan_sync_begin(Workbench& bench, ItemType type, Micros now) {
  Draft draft(bench, type, {}, now, 0);
  draft.head().batch.sync = draft.head().first_tick;
  draft.head().sync_step = SyncStep::Begin;
  return draft.finish();
}

Sweep sweep_unsynced(Workbench& bench, const SyncEnd& end) {
  const Sync& sync = open_sync(bench, end.type, end.batch.sync);
  if (sync.unreadable > 0) {
    throw Problem(
        Fault::Conflict, "sync_unreadable",
        fmt::format("{} rejected records had no readable id, so the sync cannot tell which items to keep",
                    sync.unreadable));
  }
  if (sync.received < end.expect) {
    throw Problem(Fault::Conflict, "sync_incomplete",
                  fmt::format("{} records were expected, but {} came", end.expect, sync.received), "expect");
  }
  if (!end.force) guard_sync(bench, end.type, end.batch.sync);

  return [end, next = ItemNo{0}](Workbench& work, Micros now) mutable {
    const std::vector<ItemNo> picked = pick(
        work.overlay, end.type, next, [&](const Slot& slot) { return is_unsynced(slot, end.batch.sync); });
    const bool done = next >= work.overlay.size(end.type);
    if (picked.empty() && !done) return SweepStep{};
    Draft draft(work, end.type, end.batch, now, picked.size());
    for (const ItemNo number : picked) {
      const ItemPtr item = work.overlay.slot(end.type, number).item;
      draft.edit(number, deletion(item->id), {});
    }
    draft.head().counts.changed = picked.size();
    draft.head().ends_batch = done;
    if (done) draft.head().sync_step = SyncStep::Finish;
    if (done) draft.head().synced = end.batch.sync;
    return SweepStep{draft.finish(), done};
  };
}

Sweep sweep_category_paths() {
  return [tree = CategoryTreePtr(), next = ItemNo{0}](Workbench& bench, Micros now) mutable {
    const auto& moved = bench.overlay.books().moved_categories;
    if (moved.empty()) return SweepStep{.plan = {}, .done = true};
    if (next == 0) tree = bench.overlay.categories();
    const auto categories_of = [](const Slot& slot) { return slot.item->base().get(prop::kCategories); };
    const std::vector<ItemNo> picked = pick(bench.overlay, ItemType::Product, next, [&](const Slot& slot) {
      bool affected = false;
      if (exists(slot.item))
        categories_of(slot).for_each([&](const Value& id) { affected |= moved.contains(id.bytes); });
      return affected;
    });
    const bool done = next >= bench.overlay.size(ItemType::Product);
    if (picked.empty() && !done) return SweepStep{};
    Draft draft(bench, ItemType::Product, {}, now, picked.size());
    for (const ItemNo number : picked) {
      const Value categories = categories_of(bench.overlay.slot(ItemType::Product, number));
      draft.restate(number, prop::kCategoryPaths, bench.overlay.categories()->paths_of(categories));
    }
    // If the tree changed on the way, the sweep of that change settles the paths.
    draft.head().paths_settled = done && tree == bench.overlay.categories();
    return SweepStep{draft.finish(), done};
  };
}

Sweep sweep_sales() {
  return [](Workbench& bench, Micros now) {
    const auto next_due = [&] {
      const auto first = bench.sales.first();
      return first && first->first <= now ? first->second : kNoItem;
    };
    if (next_due() == kNoItem) return SweepStep{.plan = {}, .done = true};
    Draft draft(bench, ItemType::Product, {}, now, kStepEntries);
    for (size_t count = 0; count < kStepEntries && next_due() != kNoItem; ++count)
      draft.refresh_sales(next_due());
    return SweepStep{draft.finish(), next_due() == kNoItem};
  };
}

Sweep sweep_tombstones(ItemType type, Tick keep_from) {
  return [type, keep_from, next = ItemNo{0}](Workbench& bench, Micros now) mutable {
    const std::vector<ItemNo> picked = pick(bench.overlay, type, next, [&](const Slot& slot) {
      return slot.item && slot.item->written < keep_from && bench.settings.has_expired(*slot.item, now);
    });
    const bool done = next >= bench.overlay.size(type);
    if (picked.empty()) return SweepStep{.plan = {}, .done = done};
    Draft draft(bench, type, {}, now, picked.size());
    for (const ItemNo number : picked) draft.purge(number);
    return SweepStep{draft.finish(), done};
  };
}

}  // namespace skua
