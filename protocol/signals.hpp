#pragma once

#include "core/signals/table.hpp"
#include "protocol/site.hpp"

namespace skua::protocol {

inline constexpr std::string_view kStorageSink = "storage";

/// A site's table, with all that has been acknowledged so far, Find's searches included. A paused or failing
/// storage sink leaves the catalog's table as it is. Blocks, so call it from a request or a job. Throws a
/// Problem.
signals::Table table_of(const Site& site, signals::Which which);

/// Says that someone waits for the storage sink, which otherwise gathers changes into fewer files.
void hurry_storage(const Site& site);

}  // namespace skua::protocol
