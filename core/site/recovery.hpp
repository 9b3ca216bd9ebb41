#pragma once

#include "core/ports/storage.hpp"
#include "core/site/site_view.hpp"

// Loading a snapshot from its checkpoint and the log, and keeping the log just long enough for that.

namespace skua {

inline constexpr Sequence kWholeLog = std::numeric_limits<Sequence>::max();

/// What replaying a record costs, in bytes: an entry costs about as much as reading 256.
inline size_t replay_cost(const LogRecord& record, const WriteHead& head) {
  return record.head.size() + record.body.size() + size_t{256} * head.entries;
}

/// Fills an empty store. Returns the cost of the records that it replayed.
/// Throws a Problem (Damaged) rather than come up without an acknowledged write.
size_t recover_store(Store& store, SnapshotNo snapshot, const SiteStorage& storage,
                     Sequence through = kWholeLog);

/// Applies another node's write to a store that is being read. Returns the numbers of the items it replaced.
std::vector<ItemNo> follow_write(Store& store, const LogRecord& record, const WriteHead& head);

/// Whether the log holds records of the snapshot that its checkpoint lacks.
bool has_unsaved_records(SnapshotNo snapshot, const SiteStorage& storage);

/// Trims what is older than `max_age` or beyond `max_bytes`, but nothing that a checkpoint still needs, and
/// nothing after the record `at_most`.
void trim_log(const SiteStorage& storage, const Published<SiteView>& view, Micros now, Micros max_age,
              size_t max_bytes, Sequence at_most = kWholeLog);

}  // namespace skua
