#pragma once

#include <fmt/format.h>

#include "core/base/secrets.hpp"
#include "e2e/minio_server.hpp"
#include "support/feed_copy.hpp"

namespace skua::e2e {

using test::FeedCopy;

inline constexpr const char* kPartners = "/partners/v1/default/";

/// A partner's side of the API.
class Outsider {
 public:
  Outsider(const Client& server, const Doc& credentials)
      : client_(server.as(token(server, credentials)["access_token"].str())) {}

  static Reply token(const Client& server, const Doc& credentials) {
    return server.as("").post("/auth/v1/oauth2/token",
                              fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                                          credentials["clientId"].str(), credentials["clientSecret"].str()));
  }

  const Client& client() const { return client_; }
  Reply get(const std::string& rest) const { return client_.get("/feeds/v1/default/" + rest); }

  static std::string bytes_of(const Doc& file) {
    const Reply reply = download(file["url"].str());
    EXPECT_EQ(reply, 200);
    EXPECT_EQ(sha256_hex(reply.body), file["sha256"].str());
    EXPECT_EQ(static_cast<int64_t>(reply.body.size()), file["bytes"].integer());
    return reply.body;
  }

  static std::vector<Doc> lines_in(const Doc& listing) {
    std::vector<Doc> all;
    for (const Doc& file : listing["files"].children()) {
      const std::vector<Doc> lines = test::json_lines(test::gunzip(bytes_of(file)));
      EXPECT_EQ(static_cast<int64_t>(lines.size()), file["records"].integer());
      all.insert(all.end(), lines.begin(), lines.end());
    }
    return all;
  }

  /// `query` is empty, or starts with `&`.
  FeedCopy snapshot(const std::string& query = {}) {
    FeedCopy copy;
    const Doc products = get("products?" + query).ok();
    from_ = products["deltasFrom"].str();
    for (const Doc& line : lines_in(products)) EXPECT_TRUE(copy.add_product(line)) << line;
    for (const Doc& line : lines_in(get("price-availability?" + query).ok()))
      EXPECT_TRUE(copy.add_price(line)) << line;
    return copy;
  }

  /// Those since the snapshot that it took last.
  std::vector<Doc> deltas(const std::string& query = {}) const {
    return lines_in(get("deltas?from=" + from_ + query).ok());
  }

  FeedCopy current(const std::string& query = {}) {
    FeedCopy copy = snapshot(query);
    for (const Doc& delta : deltas(query)) copy.apply(delta);
    return copy;
  }

  /// The deltas since the last call, in short.
  std::vector<std::string> news() {
    const std::vector<Doc> all = deltas();
    std::vector<std::string> fresh;
    for (; seen_ < all.size(); ++seen_) fresh.push_back(test::summary_of(all[seen_]));
    return fresh;
  }

  FeedCopy::Lines realtime(const std::string& query) const {
    FeedCopy copy;
    for (const Doc& line : get("realtime?" + query)["items"].children()) copy.add_price(line);
    return copy.prices;
  }

 private:
  Client client_;
  std::string from_;
  size_t seen_ = 0;
};

class Partnered : public CatalogTest {
 protected:
  explicit Partnered(std::string config = {}) : CatalogTest(std::move(config)) {
    site.put("category", R"([{"id": "1", "name": "Shoes"}, {"id": "11", "name": "Trail", "parent_id": "1"},
                             {"id": "10", "name": "Tools"}])")
        .ok();
    site.put("product", R"([
      {"id": "shoe", "name": "Shoe", "price": 80, "currency": "EUR", "categories": ["11"], "colour": "red",
       "cost": 31.5, "overrides": {
         "sku": {"41": {"properties": {"size": "41", "cost": 32.5}}, "42": {"properties": {"price": 85}}},
         "region": {"north": {"properties": {"stock": 3, "colour": "blue"},
                              "sku": {"42": {"properties": {"stock": 0}}}},
                    "south": {"sku": {"41": {"properties": {"price": 70, "colour": "sand"}}}}}}},
      {"id": "saw", "name": "Saw", "price": 12.5, "stock": 4, "categories": ["10"]},
      {"id": "both", "price": 5, "categories": ["10", "1"]},
      {"id": "draft", "price": 1, "categories": ["1"], "hidden": true},
      {"id": "loose", "price": 2}])")
        .ok();
    EXPECT_EQ(site.count("category") + site.count("product"), 8);
  }

  Outsider add(const std::string& name, const std::string& body) {
    return {server, server.put(kPartners + name, body).ok()};
  }
  void change(const std::string& name, const std::string& body) { server.put(kPartners + name, body).ok(); }
  std::string run(const std::string& job) {
    return server.post("/control/v1/default/jobs/" + job + "/run")["message"].str();
  }
  Doc firing() const {
    return server.get("/alerts/v1/default?state=firing")["alerts"].only({"kind", "subject"}).sorted();
  }
  Doc failing(const std::string& name) const { return server.get(kPartners + name)["failing"]; }

  std::vector<std::string> news(Outsider& partner) {
    run("feeds.delta");
    return partner.news();
  }
};

}  // namespace skua::e2e
