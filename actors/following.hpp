#pragma once

#include "actors/runtime.hpp"

// How a site's actor keeps up with the records that another node writes.

namespace skua::actors {

/// What the site's actor does for `follow_log`.
struct Following {
  std::function<LiveSnapshotPtr(SnapshotNo)> load;
  /// Makes it the site's view, and starts and stops snapshots to match.
  std::function<void(const SiteViewPtr&)> publish;
};

/// Takes in some of the records after Site::followed, and says whether there may be more. An activation is
/// shown only once its snapshot can be searched, so this may block.
bool follow_log(const Self& self, Site& site, const Following& actor);

/// Blocks until the snapshot has applied all that the site has followed, or half a minute has passed.
void await_followed(const Self& self, const Site& site, LiveSnapshot& live);

}  // namespace skua::actors
