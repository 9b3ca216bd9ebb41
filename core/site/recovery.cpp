#include "core/site/recovery.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"

namespace skua {

size_t recover_store(Store& store, SnapshotNo snapshot, const SiteStorage& storage) {
  const Sequence last = storage.ledger->last_write(snapshot);
  storage.checkpoints->load(snapshot, [&](Image part) { store.restore(std::move(part)); });
  size_t cost = 0;
  while (store.sequence() < last) {
    const std::vector<LogRecord> records =
        storage.log->read({.after = store.sequence(), .snapshot = snapshot});
    if (records.empty()) {
      throw Problem(Fault::Damaged, "damaged",
                    fmt::format("the checkpoint of {} is older than the log reaches", snapshot_id(snapshot)));
    }
    store.replay(records);
    for (const LogRecord& record : records) cost += replay_cost(record, decode<WriteHead>(record.head));
  }
  store.finish_loading();
  return cost;
}

bool has_unsaved_records(SnapshotNo snapshot, const SiteStorage& storage) {
  return storage.ledger->last_write(snapshot) > storage.checkpoints->sequence(snapshot);
}

void trim_log(const SiteStorage& storage, const Published<SiteView>& view, Micros now, Micros max_age,
              size_t max_bytes) {
  const Sequence followed = storage.ledger->follow();
  Sequence through = std::min(followed, storage.log->last_expired(now - max_age, max_bytes));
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
