#pragma once

#include "adapters/duckdb/workshop.hpp"

namespace skua::lake {

/// The table under `signals/SITE/` or `catalog/SITE/`. It does no I/O yet. A table must have only one at a
/// time.
std::shared_ptr<signals::Lake> open_lake(ObjectStorePtr objects, std::shared_ptr<duckdb::Workshop> workshop,
                                         signals::Which which, const std::string& site);

/// For Registry::lakes. It gives a site the same ones each time, so that they outlast its restarts.
std::function<signals::Lakes(const std::string& site)> lakes_in(ObjectStorePtr objects,
                                                                std::shared_ptr<duckdb::Workshop> workshop);

}  // namespace skua::lake
