#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/parameters.hpp"
#include "core/catalog/audience.hpp"
#include "core/catalog/category_tree.hpp"
#include "core/catalog/item.hpp"
#include "core/catalog/regions.hpp"
#include "core/catalog/schema.hpp"

namespace skua::find {

class Merchandising;

/// The current state of one item. `item` is nullptr or a tombstone once it is gone.
struct ItemUpdate {
  ItemNo number = 0;
  ItemPtr item;
};

/// Multiplies one product's score.
struct LearnedBoost {
  std::string id;
  double factor = 1;
};

/// What a search reads besides the index.
struct SearchContext {
  const Schemas& schemas;
  const CategoryTree& categories;
  const Regions& regions;
  Audience audience;
  Micros now = 0;
  /// The site's synonyms, stop words and rules, if it has any.
  const Merchandising* merchandising = nullptr;
  /// What shoppers' behaviour says of a query, if anything is known. `boost=false` leaves it out.
  std::function<std::vector<LearnedBoost>(std::string_view query)> learned_boosts = {};
  /// What many shoppers have searched for that starts with a text, the most popular first.
  std::function<std::vector<std::string>(std::string_view start)> popular_queries = {};
  /// Asked between the steps of a search, which is refused once it says true.
  std::function<bool()> out_of_time = {};
};

/// Whether an index holds the item: it exists, and is not hidden.
bool is_listed(const Schema& schema, const ItemPtr& item);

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

  /// The same for a query that is still being typed: ways to finish it, and the best items so far.
  std::string suggest(const Parameters& parameters, const SearchContext& context) const;

  /// The version that it holds under a number, or nullptr.
  ItemPtr item(ItemType type, ItemNo number) const;

  /// What a search has to go through, which rewriting the same items must not raise.
  struct Size {
    size_t docs = 0;
    size_t postings = 0;
    size_t words = 0;
    size_t segments = 0;
  };
  Size size(ItemType type) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua::find
