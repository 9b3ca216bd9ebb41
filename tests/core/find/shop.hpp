#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/problem.hpp"
#include "core/find/index.hpp"
#include "core/find/merchandising.hpp"
#include "support/catalog.hpp"
#include "support/doc.hpp"

namespace skua::test {

inline constexpr FindSettings kEveryUse{
    .searchable = true, .filterable = true, .facetable = true, .sortable = true};

/// A catalog and its index. Products also have the public properties colour, size, labels (a list) and rank
/// (an integer), and the private ones cost and note.
class Shop : public testing::Test {
 protected:
  Shop() {
    define("colour");
    define("size");
    define("labels", Tag::String, true, true);
    define("rank", Tag::Integer);
    define("cost", Tag::Decimal, false);
    define("note", Tag::String, false);
  }

  void define(const std::string& name, Tag type = Tag::String, bool is_public = true, bool list = false) {
    Property property;
    property.name = name;
    property.type = type;
    property.list = list;
    property.is_public = is_public;
    property.find = kEveryUse;
    property.find.searchable = type == Tag::String;
    catalog.define(property);
  }

  void feed(const Plan& plan, ItemType type = ItemType::Product) {
    std::vector<ItemPtr> items = catalog.store.get(type, plan.replaced);
    std::vector<find::ItemUpdate> updates;
    updates.reserve(items.size());
    for (size_t i = 0; i < items.size(); ++i) updates.push_back({plan.replaced[i], items[i]});
    index.apply(catalog.schemas[type], updates);
  }
  void put(const std::string& body, ItemType type = ItemType::Product) {
    feed(catalog.put(body, type), type);
  }
  void patch(const std::string& body, ItemType type = ItemType::Product) {
    feed(catalog.patch(body, type), type);
  }

  /// Products with these names, whose ids are a, b, c and so on.
  void put_named(const std::vector<std::string>& names) {
    std::string body;
    char id = 'a';
    for (const std::string& name : names)
      body += R"({"id": ")" + std::string(1, id++) + R"(", "name": )" + json_string(name) + "}\n";
    put(body);
  }

  Doc ask(auto&& question) const {
    const CategoryTreePtr categories = catalog.store.categories();
    const RegionsPtr regions = catalog.store.regions();
    return Doc(question(find::SearchContext{catalog.schemas, *categories, *regions, audience, catalog.now,
                                            &merchandising, learned, popular, out_of_time}));
  }
  Doc search(const Parameters& parameters) const {
    return ask([&](const find::SearchContext& context) { return index.search(parameters, context); });
  }
  Doc suggest(const Parameters& parameters) const {
    return ask([&](const find::SearchContext& context) { return index.suggest(parameters, context); });
  }

  /// The ids in order, with spaces between.
  std::string ids(const Parameters& parameters) const {
    std::string all;
    for (const Doc& doc : search(parameters)["docs"].children())
      all += (all.empty() ? "" : " ") + doc["id"].str();
    return all;
  }
  std::string ranked(const std::string& query) const { return ids({{"query", query}}); }
  /// Those that have every word, by id.
  std::string found(const std::string& query) const {
    return ids({{"query", query}, {"match", "all"}, {"sort", "id"}});
  }
  std::string passing(const std::string& filter) const { return ids({{"filter", filter}, {"sort", "id"}}); }

  /// "FIELD: MESSAGE" of the Problem that some work throws.
  static std::string problem_of(auto&& work) {
    try {
      work();
    } catch (const Problem& problem) {
      return problem.field() + ": " + problem.what();
    }
    return "no problem";
  }
  std::string refusal(const Parameters& parameters) const {
    return problem_of([&] { search(parameters); });
  }

  Catalog catalog;
  find::Index index;
  Audience audience;
  find::Merchandising merchandising;
  decltype(find::SearchContext::learned_boosts) learned;
  decltype(find::SearchContext::popular_queries) popular;
  std::function<bool()> out_of_time;
};

}  // namespace skua::test
