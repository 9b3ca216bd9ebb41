// Random searches over random catalogs, against a scan of a plain model, while writes go on.

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "shop.hpp"

namespace skua::test {
namespace {

/// Every value is a small number. A colour is written as that number in a string.
using Values = std::map<std::string, int>;

struct Product {
  /// Two words of kWords.
  std::set<int> words;
  Values own;
  std::map<int, Values> variants;
  /// By region, and then by variant, where -1 is the region's own.
  std::map<int, std::map<int, Values>> offers;
};

struct Condition {
  std::string property;
  int low = 0;
  int high = 0;
  bool negated = false;
};

struct Question {
  std::vector<int> words;
  int region = -1;
  std::vector<Condition> conditions;
  std::vector<std::string> facets;
  std::vector<std::pair<std::string, bool>> sort;
  /// Ties go to the item that came first, which need not be the one with the lower id.
  bool breaks_ties = true;
};

constexpr std::array kWords{"lamp", "chair", "desk", "rug"};
constexpr std::array kProperties{"price",     "stock",           "colour",   "rank",
                                 "available", "effective_price", "min_price"};
constexpr int kRegions = 3;

std::string json_of(const Values& values) {
  std::vector<std::string> members;
  for (const auto& [name, value] : values) members.push_back(fmt::format(R"("{}": "{}")", name, value));
  return fmt::format("{}", fmt::join(members, ", "));
}

std::string json_of(const std::map<int, Values>& variants) {
  std::vector<std::string> members;
  for (const auto& [sku, values] : variants) {
    if (sku >= 0) members.push_back(fmt::format(R"("v{}": {{"properties": {{{}}}}})", sku, json_of(values)));
  }
  return fmt::format(R"("sku": {{{}}})", fmt::join(members, ", "));
}

std::string json_of(int id, const Product& product) {
  std::string name;
  for (const int word : product.words) name += std::string(kWords[word]) + " ";
  std::vector<std::string> regions;
  regions.reserve(product.offers.size());
  for (const auto& [region, layers] : product.offers) {
    regions.push_back(fmt::format(R"("s{}": {{"properties": {{{}}}, {}}})", region, json_of(layers.at(-1)),
                                  json_of(layers)));
  }
  return fmt::format(R"({{"id": "{:04}", "name": "{}", {}, "overrides": {{{}, "region": {{{}}}}}}})", id,
                     name, json_of(product.own), json_of(product.variants), fmt::join(regions, ", "));
}

/// The resolved values of each variant that is not hidden.
std::vector<Values> rows_of(const Product& product, int region) {
  std::vector<Values> rows;
  for (const auto& [sku, variant] :
       product.variants.empty() ? std::map<int, Values>{{-2, {}}} : product.variants) {
    std::vector<Values> layers{product.own, variant};
    if (product.offers.contains(region)) {
      const auto& offer = product.offers.at(region);
      layers.push_back(offer.at(-1));
      if (offer.contains(sku)) layers.push_back(offer.at(sku));
    }
    Values row;
    for (const Values& layer : layers) {
      if (layer.contains("price")) row.erase("sale_price");
      for (const auto& [name, value] : layer) row[name] = value;
    }
    row.try_emplace("available", !row.contains("stock") || row["stock"] > 0);
    if (row.contains("price"))
      row["effective_price"] =
          row.contains("sale_price") ? std::min(row["price"], row["sale_price"]) : row["price"];
    if (!row.contains("hidden") && !product.own.contains("hidden")) rows.push_back(row);
  }
  std::set<int> prices;
  for (const Values& row : rows) {
    if (row.contains("effective_price")) prices.insert(row.at("effective_price"));
  }
  for (Values& row : rows) {
    if (!prices.empty()) row["min_price"] = *prices.begin();
  }
  return rows;
}

bool passes(const Values& row, const Question& question, std::string_view except) {
  return std::ranges::all_of(question.conditions, [&](const Condition& condition) {
    const auto value = row.find(condition.property);
    const bool within =
        value != row.end() && value->second >= condition.low && value->second <= condition.high;
    return condition.property == except || within != condition.negated;
  });
}

Parameters parameters_of(const Question& question) {
  Parameters parameters{{"match", "all"}, {"fl", "id"}, {"facetLimit", "1000"}};
  std::string query;
  for (const int word : question.words) query += std::string(kWords[word]) + " ";
  parameters.add("query", query);
  if (question.region >= 0) parameters.add("region", fmt::format("s{}", question.region));
  for (const auto& [property, low, high, negated] : question.conditions) {
    parameters.add("filter",
                   fmt::format("{}{}:{}", negated ? "-" : "", property,
                               low == high ? std::to_string(low) : fmt::format("[{} TO {}]", low, high)));
  }
  for (const std::string& facet : question.facets) parameters.add("facet", facet);
  for (const auto& [property, descending] : question.sort)
    parameters.add("sort", property + (descending ? " desc" : " asc"));
  if (question.breaks_ties) parameters.add("sort", "id asc");
  return parameters;
}

struct Answer {
  std::vector<int> ids;
  std::map<std::string, std::map<int, int64_t>> facets;
};

class Scan : public Shop, public testing::WithParamInterface<int> {
 protected:
  int below(int end) { return static_cast<int>(random() % end); }

  Values random_values() {
    Values values{{"size", 1}};
    for (const char* name : {"price", "stock", "colour", "rank", "sale_price"}) {
      const bool is_price = name == std::string_view("price");
      if (below(is_price ? 2 : 3) == 0) values[name] = below(is_price ? prices : 6);
    }
    if (below(8) == 0) values["available"] = below(2);
    if (below(30) == 0) values["hidden"] = 1;
    return values;
  }

  /// Makes a product anew, or changes only its pricing or one region's.
  void change(Product& product, int variants) {
    const int kind = product.words.empty() ? 0 : below(4);
    if (kind == 0) {
      product = {{below(4), below(4)}, random_values(), {}, {}};
      for (int count = below(2) * variants; count > 0; --count) product.variants[below(9)] = random_values();
    }
    if (kind == 1) product.own[below(2) == 0 ? "price" : "stock"] = below(6);
    if (kind == 2) product.offers.erase(below(kRegions));
    if (kind == 0 || kind == 3) {
      auto& offer = product.offers[below(kRegions)] = {{-1, random_values()}};
      for (const auto& [sku, values] : product.variants) {
        if (below(3) == 0) offer[sku] = random_values();
      }
    }
  }

  void write_some() {
    std::string body;
    const int variants = GetParam() % 2 == 0 ? 0 : below(5);
    for (int count = 1 + below(below(4) == 0 ? 150 : 5); count > 0; --count) {
      const int id = below(300);
      if (below(10) == 0) {
        model.erase(id);
        body += fmt::format("{{\"id\": \"{:04}\", \"_delete\": true}}\n", id);
      } else {
        change(model[id], variants);
        body += json_of(id, model[id]) + "\n";
      }
    }
    put(body);
  }

  Question random_question() {
    Question question;
    for (int count = below(3); count > 0; --count) question.words.push_back(below(4));
    question.region = below(kRegions + 1) - 1;
    for (int count = below(4); count > 0; --count) {
      const std::string property = kProperties[below(kProperties.size())];
      const int low = below(property == "available" ? 2 : 6);
      question.conditions.push_back(
          {property, low, property == "available" ? low : low + below(4), below(4) == 0});
    }
    for (const char* property : kProperties) {
      if (below(3) == 0) question.facets.emplace_back(property);
    }
    for (int count = below(3); count > 0; --count)
      question.sort.emplace_back(kProperties[below(kProperties.size())], below(2) == 0);
    return question;
  }

  Answer scan(const Question& question) const {
    constexpr int kLast = 9999;
    const bool by_list_price =
        std::ranges::any_of(question.sort, [](const auto& key) { return key.first == "price"; });
    const auto key_of = [&](const Values& row, const std::string& name, bool descending) {
      return !row.contains(name) ? kLast : descending ? -row.at(name) : row.at(name);
    };
    Answer answer;
    std::set<std::vector<int>> order;
    for (const auto& [id, product] : model) {
      if (!std::ranges::all_of(question.words, [&](int word) { return product.words.contains(word); }))
        continue;
      std::vector<Values> rows = rows_of(product, question.region);
      for (const std::string& facet : question.facets) {
        std::set<int> values;
        for (const Values& row : rows) {
          if (row.contains(facet) && passes(row, question, facet)) values.insert(row.at(facet));
        }
        for (const int value : values) ++answer.facets[facet][value];
      }
      std::erase_if(rows, [&](const Values& row) { return !passes(row, question, ""); });
      if (rows.empty()) continue;
      const Values cheapest = std::ranges::min(rows, {}, [&](const Values& row) {
        return key_of(row, by_list_price ? "price" : "effective_price", false);
      });
      std::vector<int> keys;
      keys.reserve(question.sort.size() + 1);
      for (const auto& [name, descending] : question.sort) keys.push_back(key_of(cheapest, name, descending));
      keys.push_back(id);
      order.insert(keys);
    }
    for (const std::vector<int>& keys : order) answer.ids.push_back(keys.back());
    return answer;
  }

  /// Reads pages until it has `most` items.
  void check(const Question& question, size_t most = SIZE_MAX) {
    Answer expected = scan(question);
    Answer answer;
    const std::string rows = std::to_string(10 + below(std::min<size_t>(most, 100)));
    for (std::string cursor; answer.ids.size() < most;) {
      Parameters parameters = parameters_of(question);
      parameters.add("rows", rows);
      parameters.add("cursor", cursor);
      const Doc page = search(parameters);
      ASSERT_EQ(page["numFound"].integer(), expected.ids.size());
      for (const Doc& doc : page["docs"].children()) answer.ids.push_back(std::stoi(doc["id"].str()));
      for (const Doc& facet : page["facets"].children()) {
        for (const Doc& entry : facet.children()) {
          const std::string_view text = entry["value"].node().text;
          answer.facets[facet.key()][text == "true"    ? 1
                                     : text == "false" ? 0
                                                       : std::stoi(std::string(text))] =
              entry["count"].integer();
        }
      }
      if (page["cursor"].is_null()) break;
      cursor = page["cursor"].str();
    }
    if (answer.ids.size() >= most) expected.ids.resize(answer.ids.size());
    EXPECT_EQ(answer.ids, expected.ids);
    EXPECT_EQ(answer.facets, expected.facets);
  }

  /// `--gtest_random_seed=N` tries other catalogs.
  std::mt19937 random{static_cast<unsigned>(GetParam() + 100 * GTEST_FLAG_GET(random_seed))};
  std::map<int, Product> model;
  /// How many different prices there are.
  int prices = 6;
};

TEST_P(Scan, TheIndexAgreesWithItWhileWritesGoOn) {
  put(R"([{"id": "s0"}, {"id": "s1"}, {"id": "s2"}])", ItemType::Region);
  // Whatever moment this thread sees, its count, its docs and its facet agree.
  std::atomic<int> torn = 0;
  const std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Doc reply = search({{"region", "s1"},
                                {"filter", "available:true"},
                                {"facet", "size"},
                                {"sort", "price"},
                                {"rows", "300"},
                                {"fl", "available"}});
      std::set<std::string> distinct;
      for (const Doc& doc : reply["docs"].children()) {
        if (doc["available"] == "true") distinct.insert(doc["id"].str());
      }
      const int64_t found = reply["numFound"].integer();
      if (std::ssize(distinct) != found ||
          (found > 0 && reply["facets"]["size"][0]["count"].integer() != found))
        ++torn;
    }
  });
  for (int turn = 0; turn < 120 && !HasFailure(); ++turn) {
    write_some();
    const Question question = random_question();
    SCOPED_TRACE(testing::PrintToString(parameters_of(question).pairs()));
    check(question);
  }
  EXPECT_GT(model.size(), 200);
  EXPECT_EQ(torn, 0);
}

TEST_P(Scan, TheFirstPagesOfALargeCatalogAgreeWithIt) {
  put(R"([{"id": "s0"}, {"id": "s1"}, {"id": "s2"}])", ItemType::Region);
  constexpr int kProducts = 1500;
  prices = GetParam() < 2 ? 900 : 6;
  const auto write = [&](int count, auto&& id_at) {
    std::string body;
    for (int at = 0; at < count; ++at) {
      const int id = id_at(at);
      change(model[id], GetParam() % 2 * 3);
      body += json_of(id, model[id]) + "\n";
    }
    put(body);
  };
  write(kProducts, std::identity());
  for (int turn = 0; turn < 40 && !HasFailure(); ++turn) {
    Question question = random_question();
    question.words.clear();
    question.breaks_ties = false;
    question.conditions.resize(question.conditions.size() / 2);
    question.facets.resize(question.facets.size() / 2);
    SCOPED_TRACE(testing::PrintToString(parameters_of(question).pairs()));
    check(question, 25);
    write(20, [&](int) { return below(kProducts); });
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, Scan, testing::Range(0, 4));

}  // namespace
}  // namespace skua::test
