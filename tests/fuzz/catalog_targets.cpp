// Item bodies, and what a search reads: its parameters, filters, cursors and merchandising.

#include <absl/strings/escaping.h>

#include "api/target.hpp"
#include "core/base/text.hpp"
#include "core/batches/junk.hpp"
#include "core/find/merchandising.hpp"
#include "core/find/page.hpp"
#include "core/find/stores.hpp"
#include "core/site/deltas.hpp"
#include "fuzz/market.hpp"
#include "fuzz/targets.hpp"
#include "support/doc.hpp"

namespace skua::fuzz {
namespace {

void require_accounted(const Plan& plan) {
  const Counts& counts = plan.head.counts;
  require(counts.received == counts.changed + counts.unchanged + counts.stale + counts.rejected,
          "each record has one outcome");
  require(counts.rejected == plan.head.rejections.size(), "each rejected record is kept");
  for (const Rejection& rejection : plan.head.rejections)
    require(is_utf8(rejection.id + ' ' + rejection.property + ' ' + rejection.message), "an error is UTF-8");
}

void require_recoverable(const Market& market) {
  const std::string items = shown(market.store);
  require_json(items);
  Store recovered(market.names);
  recovered.replay(market.log);
  recovered.finish_loading();
  require_same(shown(recovered), items, "the log gives the same items");
  for_each_entry(market.log.back().body, [&](uint32_t /*index*/, const Entry& entry) {
    JsonWriter out;
    if (entry.has(Entry::kDelta)) write_change(out.begin_object(), entry, *market.names);
    if (entry.has(Entry::kDelta)) require_json(out.end_object().take());
    return true;
  });
}

/// A PUT of products, and then a PATCH.
void run_products(std::string_view bytes) {
  const Inputs bodies = parts_of(bytes, 2);
  Market market;
  refuse_junk(bytes, nullptr);
  for (const Method method : {Method::Put, Method::Patch}) {
    const Plan plan = market.write(market.slice(method, bodies[method == Method::Put ? 0 : 1]));
    require_accounted(plan);
    market.reindex(plan);
  }
  require_recoverable(market);
  size_t listed = 0;
  market.store.scan(ItemType::Product, 0, [&](ItemNo /*number*/, const ItemPtr& item) {
    listed += find::is_listed(*market.schemas[ItemType::Product], item) ? 1 : 0;
    const Counts again = market.put(market.view(item->id)).head.counts;
    require(again.changed + again.rejected == 0, "what View shows is no change when it is sent back");
    return true;
  });
  const test::Doc found(market.index.search({{"region", "north"}, {"facet", "colour"}}, market.context()));
  require(std::cmp_equal(found["numFound"].integer(), listed), "Find has each listed item");
}

Inputs product_seeds() {
  return {
      joined({kProducts, R"({"id": "A", "price": null, "overrides": {"sku": {"A-42": null}}, "_version": 6}
                                {"id": "B", "_delete": true})"}),
      joined({R"([{"id": "A", "stock": "3", "extra": {"a": 1}}, {"id": "B", "rank": 1.5}])",
              R"({"A": {"extra": {"a": null, "b": 2}}, "C": {"hidden": true}})"}),
      R"({"id": "A", "overrides": {"region": {"south": {"properties": {"sale_price": 1}}}, "lang": {}}})"};
}

void run_categories(std::string_view bytes) {
  Market market;
  market.put(R"({"id": "A", "categories": ["shoes", "boots"]})");
  require_accounted(market.put(std::string(bytes), ItemType::Category));
  require_recoverable(market);
}

const Market& stocked() {
  static const std::unique_ptr<Market> market = [] {
    auto made = std::make_unique<Market>();
    made->reindex(made->put(kProducts));
    return made;
  }();
  return *market;
}

int64_t count_of(const Parameters& parameters) {
  const std::string reply = stocked().index.search(parameters, stocked().context());
  require_json(reply);
  return test::Doc(reply)["numFound"].integer();
}

void run_search(std::string_view bytes) {
  const Parameters parameters = api::parse_query(bytes);
  const Market& market = stocked();
  const bool suggests = is_taken([&] { require_json(market.index.suggest(parameters, market.context())); });
  const bool locates = is_taken([&] {
    require_json(
        find::nearby_stores(market.store.find(ItemType::Product, "A"), parameters, market.context()));
  });
  if (!suggests && !locates) require(count_of(parameters) <= 3, "no more is found than there is");
}

Inputs search_seeds() {
  return {
      "query=trial+shoes+x200&highlight=true&explain=true&region=north&lang=de-CH&fl=name,_score,_variants",
      "facet=brand&facet=price:ranges(10,50)&facet=category_paths&facetLimit=2&sort=price+asc,colour+desc",
      "query=cr%C3%A8me+50ml&match=all&filter=-colour:blue&start=1&rows=1&itemType=product",
      "query=sho&limit=3", "id=A&near=52.5,13.4&radius=100&sku=A-42"};
}

void run_filter(std::string_view bytes) {
  const std::string filter = repair_utf8(bytes);
  const int64_t passing = count_of({{"filter", filter}});
  // A product passes both if its variants differ.
  if (int64_t others = 0; is_taken([&] { others = count_of({{"filter", "-" + filter}}); }))
    require(passing + others >= 3, "each item passes a filter or its opposite");
  require(count_of({{"filter", filter}, {"filter", filter}}) == passing, "a filter says the same twice");
}

Inputs filter_seeds() {
  return {R"(brand:("Ac\me" OR Borg))",
          "price:[10 TO *]",
          "released:{2026-01-01 TO 2027-01-01]",
          R"(category_paths:"Sport > Shoes")",
          "-colour:red",
          "place:within(52.5,13.4,10)",
          R"("labels":*)",
          "available:false",
          "rank:(1 OR [-5 TO 0})"};
}

const std::array<Parameters, 3>& paged_searches() {
  static const std::array<Parameters, 3> searches{
      Parameters{{"rows", "1"}, {"query", "shoe"}},
      Parameters{{"rows", "1"}, {"sort", "price asc, released desc"}},
      Parameters{{"rows", "1"}, {"sort", "colour asc, rank asc"}}};
  return searches;
}

/// The input is a cursor's content. A seal is no secret, so it gets the right one.
void run_find_cursor(std::string_view bytes) {
  bool is_any_taken = false;
  for (Parameters parameters : paged_searches()) {
    const find::SearchContext context = stocked().context();
    const std::string cursor = find::Cursor::seal(find::parse_request(parameters, context, 1), bytes);
    parameters.add("cursor", cursor);
    is_any_taken |= is_taken([&] { count_of(parameters); });
  }
  if (!is_any_taken) count_of({{"cursor", "!" + repair_utf8(bytes)}});
}

Inputs find_cursor_seeds() {
  Inputs seeds;
  for (const Parameters& parameters : paged_searches()) {
    std::string sealed;
    absl::WebSafeBase64Unescape(
        test::Doc(stocked().index.search(parameters, stocked().context()))["cursor"].str(), &sealed);
    ByteReader in(sealed);
    in.varint();
    seeds.emplace_back(in.rest());
  }
  return seeds;
}

/// A document of any kind, and a query.
void run_merchandising(std::string_view bytes) {
  using Kind = find::Merchandising::Kind;
  const Inputs parts = parts_of(bytes, 2);
  const JsonDocument document(parts[0]);
  for (const Kind kind : {Kind::Synonyms, Kind::StopWords, Kind::Rules}) {
    find::Merchandising merchandising;
    if (!is_taken([&] { merchandising.add(kind, "name", document.root()); })) continue;
    merchandising.check_filters(*stocked().schemas[ItemType::Product]);
    find::SearchContext context = stocked().context();
    context.merchandising = &merchandising;
    require_json(stocked().index.search({{"query", repair_utf8(parts[1])}, {"explain", "true"}}, context));
  }
}

Inputs merchandising_seeds() {
  return {joined({R"({"words": ["trail shoe", "runner"]})", "red runner"}),
          joined({R"({"from": ["sack"], "to": ["shoe bag"]})", "sack"}),
          joined({R"({"queries": ["shoe"], "match": "contains", "from": "2026-11-20", "pin": ["7"], "hide":
              [{"ids": ["B"]}], "boost": [{"filter": "brand:Acme", "factor": 2}], "bury": [{"filter": "rank:*"}]})",
                  "trail shoes"})};
}

}  // namespace

Targets catalog_targets() {
  return {{"products", run_products, product_seeds},
          {"categories", run_categories,
           [] {
             return Inputs{R"([{"id": "boots", "name": "A > B", "parent_id": "shoes"},
                 {"id": "sport", "parent_id": "boots"}, {"id": "shoes", "_delete": true}])"};
           }},
          {"search", run_search, search_seeds},
          {"filter", run_filter, filter_seeds},
          {"find_cursor", run_find_cursor, find_cursor_seeds},
          {"merchandising", run_merchandising, merchandising_seeds}};
}

}  // namespace skua::fuzz
