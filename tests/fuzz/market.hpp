#pragma once

#include "core/find/index.hpp"
#include "support/catalog.hpp"

namespace skua::fuzz {

/// Products with a value of each type, and each kind of override.
inline constexpr const char* kProducts =
    R"({"id": "A", "name": "Red trail shoe X-200", "description": "<p>Light &amp; dry</p>", "brand": "Acme", "price": 89.90, "sale_price": "70", "sale_end": "2027-02-01", "categories": ["shoes"], "labels": ["new", "eco"], "extra": {"a": [1, {"b": null}]}, "place": {"lat": 52.5, "lon": 13.4}, "_version": 5, "overrides": {"sku": {"A-42": {"properties": {"colour": "red", "price": 79}}, "A-43": {"properties": {"colour": "blue", "stock": 0}}}, "lang": {"de": {"properties": {"name": "Laufschuh"}}}, "region": {"north": {"properties": {"price": 84, "stock": 3}, "sku": {"A-42": {"properties": {"stock": 1}}}}}}}
{"id": "B", "name": "Shoe bag for trail shoes", "price": 9, "categories": "sport", "released": "2026-05-01T10:00:00Z", "rank": -3}
{"id": 7, "name": "Crème für Schuhe 50 ml", "brand": "Borg", "price": 1e1, "available": false, "colour": "red"}
)";

/// A catalog with a custom property of each type, two regions, two categories, and its index.
class Market : public test::Catalog {
 public:
  Market() {
    for (const auto& [name, type] : {std::pair{"colour", Tag::String},
                                     {"labels", Tag::String},
                                     {"rank", Tag::Integer},
                                     {"released", Tag::Datetime},
                                     {"place", Tag::Geo},
                                     {"extra", Tag::Json}}) {
      Property property;
      property.name = name;
      property.type = type;
      property.list = property.name == "labels";
      property.is_public = true;
      const bool has_order = type != Tag::Json;
      property.find = {type == Tag::String, 1, has_order, has_order && type != Tag::Geo, has_order};
      define(property);
    }
    put(R"([{"id": "north", "location": {"lat": 53, "lon": 13}}, {"id": "south"}])", ItemType::Region);
    put(R"([{"id": "sport", "name": "Sport"}, {"id": "shoes", "name": "Shoes", "parent_id": "sport"}])",
        ItemType::Category);
  }

  void reindex(const Plan& plan) {
    std::vector<find::ItemUpdate> updates;
    for (const ItemPtr& item : store.get(ItemType::Product, plan.replaced))
      updates.push_back({plan.replaced[updates.size()], item});
    index.apply(schemas[ItemType::Product], updates);
  }

  /// Valid until the next write.
  find::SearchContext context() const { return {schemas, *store.categories(), *store.regions(), {}, now}; }

  find::Index index;
};

/// Every item of a store, as View shows it.
inline std::string shown(const Store& store) {
  JsonWriter out;
  out.begin_array();
  for (const ItemType type : kItemTypes) {
    store.scan(type, 0, [&](ItemNo /*number*/, const ItemPtr& item) {
      write_item(out, *item, type, *store.categories(), *store.regions(), store.names());
      return true;
    });
  }
  return out.end_array().take();
}

}  // namespace skua::fuzz
