#include <fmt/format.h>

#include "api/routes.hpp"
#include "api/signals.hpp"
#include "core/find/index.hpp"
#include "core/find/stores.hpp"
#include "core/learning/recommend.hpp"
#include "core/ports/analyst.hpp"

namespace skua::api {
namespace {

std::pair<LiveSnapshotPtr, Schemas> open_index(const Call& call, ItemType type) {
  const Snapshot& snapshot = call.holder(type);
  if (!snapshot.reaches_find()) {
    throw Problem(
        Fault::Conflict, "wrong_state",
        fmt::format("the snapshot {} is in the state {}, and only a complete or active one can be searched",
                    snapshot_id(snapshot.number), name_of(snapshot.state)));
  }
  const LiveSnapshotPtr live = call.open(snapshot);
  if (!live->indexed.has(0, kPatience))
    throw Problem(Fault::Unavailable, "indexing", "the index is being built; try again");
  return {live, call.view->schemas(snapshot)};
}

std::pair<LiveSnapshotPtr, Schemas> empty_catalog(const Call& call) {
  const auto live = std::make_shared<LiveSnapshot>();
  live->store.set(std::make_shared<Store>(call.site->names));
  live->index.set(std::make_shared<find::Index>());
  Schemas schemas;
  for (const ItemType type : kItemTypes) schemas[type] = std::make_shared<Schema>(type);
  return {live, schemas};
}

/// Gathers what a search of this item type reads, and gives it to `answer(snapshot, parameters, context)`.
Response with_context(Call& call, ItemType type, auto&& answer) {
  const bool is_insider = call.caller.may(scope::kRead);
  if (call.parameters.one("snapshotId") && !is_insider) {
    throw Problem(Fault::Forbidden, "forbidden", "'snapshotId' needs the scope read", "snapshotId");
  }
  const auto [live, schemas] = call.holds_nothing(type) ? empty_catalog(call) : open_index(call, type);
  Parameters parameters;
  for (const auto& [name, value] : call.parameters.pairs()) {
    if (name != "snapshotId" && !describes_shopper(name)) parameters.add(name, value);
  }
  const CategoryTreePtr categories = live->store.get()->categories();
  const RegionsPtr regions = call.regions();
  const Audience audience = is_insider ? Audience() : Audience{true, call.caller.client->properties};
  const auto merchandising = call.service.merchandising.get(call.path("site"), call.view->settings());
  const auto learned = call.service.registry.analyst->learned(call.site->name);
  const auto turn = call.turn_to_read();
  const Micros deadline = call.service.clock() + call.service.live.get().search_time;
  return {
      answer(*live, parameters,
             find::SearchContext{
                 .schemas = schemas,
                 .categories = *categories,
                 .regions = *regions,
                 .audience = audience,
                 .now = call.arrived,
                 .merchandising = merchandising.get(),
                 .learned_boosts = [&](std::string_view query) { return learned->boosts(query); },
                 .popular_queries = [&](std::string_view start) { return learned->popular_queries(start); },
                 .out_of_time = [&] { return call.service.clock() > deadline; }})};
}

template <auto kQuestion>
Response ask_index(Call& call) {
  return with_context(
      call, parse_item_type(call.parameters.one("itemType").value_or("product")),
      [](const LiveSnapshot& live, const Parameters& parameters, const find::SearchContext& context) {
        return std::invoke(kQuestion, live.index.get(), parameters, context);
      });
}

Response search(Call& call) {
  Response response = ask_index<&find::Index::search>(call);
  record_search(call, response.body);
  return response;
}

Response stores(Call& call) {
  return with_context(
      call, ItemType::Product,
      [](const LiveSnapshot& live, const Parameters& parameters, const find::SearchContext& context) {
        const ItemPtr product = live.store.get()->find(ItemType::Product, parameters.one("id").value_or(""));
        return find::nearby_stores(product, parameters, context);
      });
}

template <learning::Basis kBasis>
Response recommend(Call& call) {
  return with_context(
      call, ItemType::Product,
      [&](const LiveSnapshot& live, const Parameters& parameters, const find::SearchContext& context) {
        const auto store = live.store.get();
        return learning::recommend(
            kBasis, parameters, *call.service.registry.analyst->learned(call.site->name),
            [&](std::string_view id) { return store->find(ItemType::Product, id); }, context);
      });
}

}  // namespace

Routes find_routes() {
  using learning::Basis;
  constexpr Scopes kScopes = scope::kFind | scope::kRead;
  return {{"GET", "/find/v1/{site}", kScopes, search, std::nullopt},
          {"GET", "/find/v1/{site}/suggest", kScopes, ask_index<&find::Index::suggest>, std::nullopt},
          {"GET", "/find/v1/{site}/stores", kScopes, stores, std::nullopt},
          {"GET", "/recommend/v1/{site}/items-for-query", kScopes, recommend<Basis::Query>, std::nullopt},
          {"GET", "/recommend/v1/{site}/items-for-item", kScopes, recommend<Basis::Item>, std::nullopt},
          {"GET", "/recommend/v1/{site}/items-for-user", scope::kRead, recommend<Basis::User>, std::nullopt},
          {"GET", "/recommend/v1/{site}/trending", kScopes, recommend<Basis::Trending>, std::nullopt}};
}

}  // namespace skua::api
