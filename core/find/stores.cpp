#include "core/find/stores.hpp"

#include <fmt/format.h>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/find/request.hpp"

namespace skua::find {
namespace {

constexpr auto kParameters = std::to_array<std::string_view>({"id", "sku", "near", "radius", "rows"});
constexpr double kHalfWayRound = 20'038;
constexpr int64_t kMaxStores = 1000;

struct Store {
  double kilometres = 0;
  RegionNo region = 0;
  size_t variant = 0;
};

template <class Read>
auto read_whole(std::string_view name, std::string_view text, Read read) {
  Scanner in(name, text);
  const auto value = read(in);
  if (!in.done()) in.fail("expected the end");
  return value;
}

/// The cheapest variant on sale there, or the item itself if it has none.
std::optional<size_t> cheapest_available(const Resolved& item, std::optional<std::string_view> sku) {
  std::optional<size_t> best;
  Key lowest;
  for (size_t variant = 0; variant < item.rows(); ++variant) {
    if ((sku && item.sku(variant) != *sku) || !item.pricing(variant).is_available() ||
        item.is_hidden(variant))
      continue;
    const Key price = Key::of(item.get(variant, prop::kEffectivePrice));
    if (best && (!price || (lowest && compare(price, lowest) >= 0))) continue;
    best = variant;
    lowest = price;
  }
  return best;
}

void write_store(JsonWriter& out, const Store& store, const Item& region, const Resolved& item,
                 const Schema& schema) {
  out.begin_object().member("id", region.id);
  for (const PropertyNo property : {prop::kName, prop::kLocation}) {
    if (const Value value = region.base().get(property)) write_value(out.key(prop::kNames[property]), value);
  }
  out.member("distance", std::round(store.kilometres * 1000) / 1000);
  if (item.variants() > 0) out.member("_sku", item.sku(store.variant));
  for (const PropertyNo property : {prop::kPrice, prop::kEffectivePrice, prop::kCurrency, prop::kStock}) {
    const Value value = item.get(store.variant, property);
    if (value && schema.find(property)->find.storable) write_value(out.key(prop::kNames[property]), value);
  }
  out.end_object();
}

}  // namespace

std::string nearby_stores(const ItemPtr& product, const Parameters& parameters,
                          const SearchContext& context) {
  parameters.allow_only(kParameters);
  Lens lens = parse_lens(parameters, context);
  const std::optional<std::string_view> id = parameters.one("id");
  if (!id) throw invalid("id", "'id' must name a product");
  const GeoPoint origin =
      read_whole("near", parameters.one("near").value_or(""), [](Scanner& in) { return in.point(); });
  const std::optional<std::string_view> radius_text = parameters.one("radius");
  const double radius = !radius_text ? kHalfWayRound : read_whole("radius", *radius_text, [](Scanner& in) {
    return in.number("a distance in kilometres", 0, kHalfWayRound);
  });
  const auto rows = static_cast<size_t>(parameters.integer("rows", 10, 0, kMaxStores));
  if (!exists(product) || product->base().get(prop::kHidden).is_true()) {
    throw Problem(Fault::NotFound, "not_found", fmt::format("there is no product {}", quoted(*id)), "id");
  }
  const std::optional<std::string_view> sku = parameters.one("sku");

  std::vector<Store> stores;
  Resolved item;
  const std::vector<ItemPtr>& regions = context.regions.by_number();
  for (RegionNo region = 0; region < regions.size(); ++region) {
    const Value location = regions[region] ? regions[region]->base().get(prop::kLocation) : Value();
    if (!location) continue;
    const double kilometres = kilometres_between(origin, location.geo());
    if (kilometres > radius) continue;
    lens.region = region;
    item.open(*product, lens);
    if (const std::optional<size_t> variant = cheapest_available(item, sku))
      stores.push_back({kilometres, region, *variant});
  }
  // A region may show a variant that is hidden elsewhere.
  if (sku && stores.empty() &&
      (!product->sku(*sku).exists() || product->sku(*sku).get(prop::kHidden).is_true())) {
    throw Problem(Fault::NotFound, "not_found", fmt::format("the product has no variant {}", quoted(*sku)),
                  "sku");
  }
  std::ranges::stable_sort(stores, {}, &Store::kilometres);

  JsonWriter out;
  out.begin_object().member("numFound", stores.size()).key("stores").begin_array();
  for (const Store& store : std::span(stores).first(std::min(rows, stores.size()))) {
    lens.region = store.region;
    item.open(*product, lens);
    write_store(out, store, *regions[store.region], item, *context.schemas[ItemType::Product]);
  }
  return out.end_array().end_object().take();
}

}  // namespace skua::find
