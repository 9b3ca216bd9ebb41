#pragma once

#include <fmt/format.h>

#include "e2e/harness.hpp"

namespace skua::e2e {

/// A price in the wrong shape, which the mapping `fix` mends.
inline constexpr std::string_view kWrapped = R"("price": {"amount": 12})";

inline std::string wrapped(std::string_view id, int amount, std::string_view more = {}) {
  return fmt::format(R"({{"id": "{}", "price": {{"amount": {}}}{}}})", id, amount, more) + "\n";
}

inline Doc counts(int changed, int unchanged, int stale, int rejected) {
  return Doc(fmt::format(R"({{"received": {}, "changed": {}, "unchanged": {}, "stale": {}, "rejected": {}}})",
                         changed + unchanged + stale + rejected, changed, unchanged, stale, rejected));
}

class Batches : public CatalogTest {
 protected:
  explicit Batches(std::string config = {}) : CatalogTest(std::move(config)) {
    map("fix", "price.amount", "price");
  }

  void map(std::string_view name, std::string_view from, std::string_view to) {
    server
        .put(site.path("mappings", name),
             fmt::format(
                 R"({{"mappings": [{{"sourceType": "ATTRIBUTE", "source": "{}", "destination": "{}"}}]}})",
                 from, to))
        .ok();
  }

  std::string path(std::string_view rest = {}, std::string_view query = {}) const {
    return site.path("batches", rest, query);
  }
  Doc listed(std::string_view query = {}) const { return server.get(path("", query))["batches"]; }
  Doc ids(std::string_view query) const { return listed(query).pluck("trackingId"); }
  static Doc only(const std::string& batch) { return Doc("[" + json_string(batch) + "]"); }
  std::vector<Doc> failed(const std::string& batch) const {
    return server.get(path(batch + "/failed")).lines();
  }
  Doc price(std::string_view id) const { return site.view("product", id)["price"]; }

  std::string begin(std::string_view request) const {
    return server.post(path("replays"), request)["id"].str();
  }
  Doc state(const std::string& replay) const { return server.get(path("replays/" + replay)).ok(); }
  int64_t taken(const std::string& replay) const { return state(replay)["counts"]["received"].integer(); }
  Reply act(const std::string& replay, const std::string& action) const {
    return server.post(path("replays/" + replay + "/" + action));
  }
  void set_rate(const std::string& replay, int rate) const {
    server.send("PATCH", path("replays/" + replay), fmt::format(R"({{"rate": {}}})", rate)).ok();
  }
  /// Its counts, once it is done.
  Doc finish(const std::string& replay) const {
    EXPECT_TRUE(eventually([&] { return state(replay)["state"].str() == "done"; })) << state(replay);
    return state(replay)["counts"];
  }
  Doc replay(std::string_view request = R"({"mapping": "fix"})") const { return finish(begin(request)); }
};

}  // namespace skua::e2e
