#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/base/parameters.hpp"
#include "core/catalog/audience.hpp"
#include "core/catalog/category_tree.hpp"
#include "core/catalog/item.hpp"
#include "core/catalog/regions.hpp"
#include "core/catalog/schema.hpp"

namespace skua::find {

/// The current state of one item. `item` is nullptr or a tombstone once it is gone.
struct ItemUpdate {
  ItemNo number = 0;
  ItemPtr item;
};

/// What a search reads besides the index.
struct SearchContext {
  const Schemas& schemas;
  const CategoryTree& categories;
  const Regions& regions;
  Audience audience;
  Micros now = 0;
};

/// The search index of one snapshot, in memory. One thread applies updates while any number search.
class Index {
 public:
  Index();
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  ~Index();

  /// Brings these items up to date. Idempotent. The schema defines every property that they have.
  void apply(const SchemaPtr& schema, std::span<const ItemUpdate> updates);

  /// Answers a search with the JSON of its reply. Throws a Problem that names the parameter at fault.
  std::string search(const Parameters& parameters, const SearchContext& context) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua::find
