#pragma once

#include "core/ports/storage.hpp"
#include "core/site/site_view.hpp"

// Loading a snapshot from its checkpoint and the log, and keeping the log just long enough for that.

namespace skua {

/// What replaying a record costs, in bytes: an entry costs about as much as reading 256.
inline size_t replay_cost(const LogRecord& record, const WriteHead& head) {
  return record.head.size() + record.body.size() + size_t{256} * head.entries;
}

/// Fills an empty store. Returns the cost of the records that it replayed.
/// Throws a Problem (Damaged) rather than come up without an acknowledged write.
size_t recover_store(Store& store, SnapshotNo snapshot, const SiteStorage& storage);

/// Whether the log holds records of the snapshot that its checkpoint lacks.
bool has_unsaved_records(SnapshotNo snapshot, const SiteStorage& storage);

/// Trims what is older than `max_age` or beyond `max_bytes`, but nothing that a checkpoint still needs.
void trim_log(const SiteStorage& storage, const Published<SiteView>& view, Micros now, Micros max_age,
              size_t max_bytes);

}  // namespace skua
