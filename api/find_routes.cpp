#include <fmt/format.h>

#include "api/routes.hpp"
#include "core/find/index.hpp"

namespace skua::api {
namespace {

Response search(Call& call) {
  const bool is_insider = call.caller.may(scope::kRead);
  if (call.parameters.one("snapshotId") && !is_insider) {
    throw Problem(Fault::Forbidden, "forbidden", "'snapshotId' needs the scope read", "snapshotId");
  }
  const Snapshot& snapshot =
      call.holder(parse_item_type(call.parameters.one("itemType").value_or("product")));
  if (!snapshot.reaches_find()) {
    throw Problem(
        Fault::Conflict, "wrong_state",
        fmt::format("the snapshot {} is in the state {}, and only a complete or active one can be searched",
                    snapshot_id(snapshot.number), name_of(snapshot.state)));
  }
  const LiveSnapshotPtr live = call.open(snapshot);
  if (!live->indexed.has(0, kPatience))
    throw Problem(Fault::Unavailable, "indexing", "the index is being built; try again");

  Parameters parameters;
  for (const auto& [name, value] : call.parameters.pairs()) {
    if (name != "snapshotId") parameters.add(name, value);
  }
  const Schemas schemas = call.view->schemas(snapshot);
  const CategoryTreePtr categories = live->store.get()->categories();
  const RegionsPtr regions = call.regions();
  const Audience audience = is_insider ? Audience() : Audience{true, call.caller.client->properties};
  return {live->index.get()->search(parameters, {schemas, *categories, *regions, audience, call.arrived})};
}

}  // namespace

Routes find_routes() {
  return {{"GET", "/find/v1/{site}", scope::kFind | scope::kRead, search, std::nullopt}};
}

}  // namespace skua::api
