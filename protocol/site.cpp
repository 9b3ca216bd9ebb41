#include "protocol/site.hpp"

namespace skua::protocol {

bool Site::has_recovered() {
  if (recovered_) return true;
  const SiteViewPtr current = view.get();
  for (const auto& [number, snapshot] : current->snapshots()) {
    if (snapshot.state == SnapshotState::Archive) continue;
    const LiveSnapshotPtr live = snapshots.find(number).value_or(nullptr);
    if (!live || !live->stored.has(0) || (snapshot.reaches_find() && !live->indexed.has(0))) return false;
  }
  return recovered_ = true;
}

}  // namespace skua::protocol
