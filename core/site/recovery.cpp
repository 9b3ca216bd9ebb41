#include "core/site/recovery.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"

namespace skua {

size_t recover_store(Store& store, SnapshotNo snapshot, const SiteStorage& storage, Sequence through) {
  const Sequence last = storage.ledger->last_write(snapshot);
  storage.checkpoints->load(snapshot, [&](Image part) { store.restore(std::move(part)); });
  size_t cost = 0;
  while (store.sequence() < last) {
    std::vector<LogRecord> records = storage.log->read({.after = store.sequence(), .snapshot = snapshot});
    if (records.empty()) {
      throw Problem(Fault::Damaged, "damaged",
                    fmt::format("the checkpoint of {} is older than the log reaches", snapshot_id(snapshot)));
    }
    std::erase_if(records, [&](const LogRecord& record) { return record.sequence > through; });
    if (records.empty()) break;
    store.replay(records);
    for (const LogRecord& record : records) cost += replay_cost(record, decode<WriteHead>(record.head));
  }
  store.finish_loading();
  return cost;
}

std::vector<ItemNo> follow_write(Store& store, const LogRecord& record, const WriteHead& head) {
  Bookkeeping books = store.books();
  advance(books, head, record.time);
  SlotChanges changes;
  auto& slots = changes[head.type];
  slots.reserve(head.entries);
  std::vector<ItemNo> replaced;
  std::optional<CategoryEditor> categories;
  if (head.type == ItemType::Category) categories.emplace(store.categories());
  for_each_entry(record.body, [&](uint32_t index, const Entry& entry) {
    if (entry.flags == 0) return true;
    Slot& slot = slots.try_emplace(entry.number, store.slot(head.type, entry.number)).first->second;
    const ItemPtr before = slot.item;
    advance(slot, entry, head.first_tick + index, head.batch.live, record.time, store.names());
    if (slot.item == before) return true;
    replaced.push_back(entry.number);
    if (categories && slot.item) categories->put(slot.item);
    return true;
  });
  std::vector<std::string> affected;
  store.commit(std::move(changes), std::move(books),
               categories ? std::make_shared<CategoryTree>(categories->finish(affected)) : store.categories(),
               record.sequence);
  return replaced;
}

bool has_unsaved_records(SnapshotNo snapshot, const SiteStorage& storage) {
  return storage.ledger->last_write(snapshot) > storage.checkpoints->sequence(snapshot);
}

void trim_log(const SiteStorage& storage, const Published<SiteView>& view, Micros now, Micros max_age,
              size_t max_bytes, Sequence at_most) {
  const Sequence followed = storage.ledger->follow();
  Sequence through = std::min({followed, at_most, storage.log->last_expired(now - max_age, max_bytes)});
  if (through <= storage.log->trimmed()) return;
  // Read after the ledger, so that it has every snapshot with a write up to `through`.
  const SiteViewPtr current = view.get();
  for (const auto& [number, snapshot] : current->snapshots()) {
    if (!has_unsaved_records(number, storage)) continue;
    const std::vector<LogRecord> needed = storage.log->read({.after = storage.checkpoints->sequence(number),
                                                             .snapshot = number,
                                                             .with_body = false,
                                                             .max_records = 1});
    if (!needed.empty()) through = std::min(through, needed.front().sequence - 1);
  }
  if (through <= storage.log->trimmed()) return;
  storage.ledger->release(through, now);
  storage.log->trim(through);
}

}  // namespace skua
