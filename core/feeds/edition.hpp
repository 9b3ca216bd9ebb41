#pragma once

#include "core/feeds/journal.hpp"

namespace skua::feeds {

/// Writes a snapshot's files, on all cores. Those that another partner or an earlier snapshot has with the
/// same content are taken as they are. `number` and `deltas_from` are left to the caller.
Edition write_edition(Visit& visit, const Baseline& baseline);

/// A snapshot's JSON Lines in another format, with all its products or `only` those of some ids.
File convert(Visit& visit, const File& master, const Layout& layout, const Ids* only = nullptr);

/// Each figure that has moved by more than that, in words. Empty if none has.
std::string find_anomalies(const Edition& before, const Edition& after, int64_t percent);

}  // namespace skua::feeds
