#pragma once

#include "adapters/lake/depot.hpp"

// The hashes of all the ids that a table has had, as a few sorted runs that are merged as they grow.

namespace skua::lake {

/// Those of the sorted hashes that are in any run, sorted.
std::vector<signals::IdHash> find_ids(Depot& depot, std::span<const signals::IdHash> ids);

/// Uploads sorted hashes as one run, together with the runs that it adds to `absorbed`.
signals::IdRun upload_ids(Depot& depot, Depot::Change& change, std::vector<signals::IdHash> ids,
                          signals::Day last_day, std::vector<std::string>& absorbed);

}  // namespace skua::lake
