// Limits, backpressure and a full disk.

#include <fmt/format.h>

#include <future>
#include <list>

#include "compressors.hpp"
#include "e2e/harness.hpp"
#include "e2e/raw_client.hpp"

namespace skua::e2e {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

constexpr size_t kMebibyte = size_t{1} << 20;

/// The head of a PUT of products, which waits to be asked for its body.
std::string announcing(size_t length) {
  return fmt::format(
      "PUT /streaming-ingest/v1/default/product HTTP/1.1\r\nHost: skua\r\n"
      "Expect: 100-continue\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n",
      kAdminToken, length);
}

std::string padded(std::string_view id, size_t bytes) {
  return fmt::format("{{\"id\": \"{}\", \"description\": \"{}\"}}\n", id, std::string(bytes, 'd'));
}

std::string nested(size_t depth) {
  return fmt::format(R"({{"id": "A", "extra": {}{}}})", std::string(depth - 1, '['),
                     std::string(depth - 1, ']'));
}

using DefaultLimits = CatalogTest;

TEST_F(DefaultLimits, ABodyThatIsTooLongIsRefusedBeforeItIsSent) {
  EXPECT_EQ(RawClient(server, announcing(256 * kMebibyte + 1)).status(), 413);
}

TEST_F(DefaultLimits, NestingIdsAndRecordsAreTakenUpToTheirLimit) {
  const std::vector<std::pair<std::string, std::string>> edges{
      {nested(64), nested(65)},
      {padded(std::string(512, 'i'), 0), padded(std::string(513, 'i'), 0)},
      {padded("big", 16 * kMebibyte - 100), padded("big", 16 * kMebibyte)}};
  for (const auto& [within, beyond] : edges) {
    EXPECT_EQ(site.put("product", within)["counts"]["changed"], "1");
    EXPECT_THAT(site.put("product", beyond).status, AnyOf(400, 413));
    const Doc counts = site.put("product", "{\"id\": \"B\"}\n" + beyond)["counts"];
    EXPECT_EQ(counts.only({"received", "rejected"}), R"({"received": 2, "rejected": 1})");
  }
}

TEST_F(DefaultLimits, ArraysNestedTenThousandDeepAreRefusedEverywhere) {
  const std::string opened(10'000, '[');
  for (const std::string& body : {nested(10'000), opened + std::string(10'000, ']'), opened}) {
    const Reply reply = site.put("product", body);
    EXPECT_EQ(reply, 400);
    EXPECT_EQ(reply.json()["code"], R"("too_deep")");
    EXPECT_EQ(server.post(site.collections(), body), 400);
  }
}

TEST_F(DefaultLimits, AnUploadThatIsBrokenOffWritesNothing) {
  RawClient(server, announcing(100'000)).send(products(0, 100));
  site.put("product", R"({"id": "A"})").ok();
  server.restart();
  EXPECT_EQ(site.count("product"), 1);
}

TEST_F(DefaultLimits, AnIdempotencyKeyHasUpTo255Bytes) {
  for (const auto& [bytes, status] : {std::pair{255, 200}, {256, 400}}) {
    EXPECT_EQ(server.send("PUT", site.path("streaming-ingest", "product"), products(0, 1),
                          {"Idempotency-Key: " + std::string(bytes, 'k')}),
              status);
  }
}

TEST_F(DefaultLimits, APageEndsEarlyAt32Mebibytes) {
  site.put("product", products(0, 4, "\"extra\": " + json_string(std::string(11 * kMebibyte, 'x'))),
           "wait=find")
      .ok();
  for (const auto& [path, list] : {std::pair{site.path("streaming-view", "product"), "items"},
                                   {site.path("streaming-delta", {}, "itemType=product"), "deltas"},
                                   {site.path("find"), "docs"}}) {
    const Doc page = server.get(path).ok();
    EXPECT_EQ(page[list].size(), 3) << path;
    EXPECT_FALSE(page["cursor"].is_null()) << path;
  }
}

class SmallLimits : public CatalogTest {
 protected:
  SmallLimits()
      : CatalogTest(
            "limits: {body_bytes: 1MiB, record_bytes: 1MiB, in_flight_bytes: 2MiB, properties: 30, regions: "
            "3}") {}
};

TEST_F(SmallLimits, ABodyThatExpandsToTenGigabytesIsRefusedInBoundedMemory) {
  // Both formats allow one stream after another.
  const std::string spaces(32 * kMebibyte, ' ');
  server.set_config("limits: {body_bytes: 16MiB}");
  server.restart();
  const size_t before = server.process().peak_memory_bytes();
  for (const std::string& part : {gzip(spaces), zstd(spaces)}) {
    std::string body;
    for (int i = 0; i < 320; ++i) body += part;
    ASSERT_LT(body.size(), 16 * kMebibyte);
    EXPECT_EQ(site.put("product", body), 413);
  }
  EXPECT_LT(server.process().peak_memory_bytes(), before + 256 * kMebibyte);
}

TEST_F(SmallLimits, PropertiesAndRegionsAreCounted) {
  const auto define = [&](int number) {
    return server.put(site.collections(fmt::format("{}/properties/x{}", catalog.product_collection, number)),
                      R"({"type": "string"})");
  };
  for (size_t count = server.get(site.collections(catalog.product_collection))["properties"].size();
       count < 30; ++count)
    define(static_cast<int>(count)).ok();
  const Reply refusal = define(30);
  EXPECT_EQ(refusal, 400);
  EXPECT_THAT(refusal.body, HasSubstr("30"));
  EXPECT_EQ(site.put("region", R"([{"id": "third"}, {"id": "fourth"}])")["errors"].only({"id", "code"}),
            R"([{"id": "fourth", "code": "too_many_regions"}])");
}

TEST_F(SmallLimits, OverloadAsksForARetryWhileReadsGoOn) {
  const std::string body = padded("A", 900'000);
  std::list<RawClient> uploads;
  for (int i = 0; i < 2; ++i) ASSERT_EQ(uploads.emplace_back(server, announcing(body.size())).status(), 100);

  const Reply refusal = site.put("product", body);
  EXPECT_THAT(refusal.status, AnyOf(429, 503));
  EXPECT_TRUE(refusal.headers.contains("retry-after"));
  EXPECT_EQ(site.find(), 200);

  uploads.clear();
  EXPECT_TRUE(eventually([&] { return site.put("product", body) == 200; }));
}

TEST_F(SmallLimits, ADocumentCountsForWhatItTakesOnceParsed) {
  const RawClient upload(server, announcing(100));
  ASSERT_EQ(upload.status(), 100);
  const std::string spaces(100'000, ' ');
  EXPECT_EQ(site.put("product", spaces), 200);
  EXPECT_EQ(server.post(site.collections(), R"({"name": "n", "itemType": "product"})" + spaces), 429);
}

class Overload : public CatalogTest {
 protected:
  Overload() : CatalogTest("limits: {at_once: 1, queue_time: 1ms}") {}

  /// Has many more senders than the server takes at once go on until it has both shed and answered one.
  /// `send` gets a new number each time. Gives how many got 200.
  static int flood(const std::function<Reply(int)>& send) {
    std::atomic<int> sent = 0;
    std::atomic<int> taken = 0;
    std::atomic<int> shed = 0;
    const auto go_on = [&] {
      const Reply reply = send(sent++);
      EXPECT_TRUE(reply == 200 || (reply == 429 && reply.headers.contains("retry-after"))) << reply;
      ++(reply == 200 ? taken : shed);
      return taken > 0 && shed > 0;
    };
    std::vector<std::future<bool>> senders(32);
    for (auto& sender : senders) sender = std::async(std::launch::async, [&] { return eventually(go_on); });
    for (auto& sender : senders) EXPECT_TRUE(sender.get());
    return taken;
  }
};

TEST_F(Overload, IsShedAndLeavesNoTrace) {
  constexpr int kEach = 2000;
  const int taken = flood([&](int number) {
    return site.put("product", products(number * kEach, (number + 1) * kEach), "wait=find");
  });
  EXPECT_EQ(site.count("product"), taken * kEach);
  flood([&](int /*number*/) { return site.find("rows=2000"); });
  flood([&](int /*number*/) { return server.get(site.path("streaming-view", "product", "limit=2000")); });

  EXPECT_EQ(site.put("product", products(-kEach, 0), "wait=find"), 200);
  EXPECT_EQ(site.find()["numFound"].integer(), (taken + 1) * kEach);
}

using FullDisk = CatalogTest;

TEST_F(FullDisk, RefusesWritesAndServesReadsUntilThereIsRoom) {
  site.put("product", R"({"id": "kept"})", "wait=find").ok();
  server.process().limit_file_size(2 * kMebibyte);
  for (int attempt = 0; attempt < 8; ++attempt)
    EXPECT_EQ(site.put("product", padded("lost", 4 * kMebibyte)), 507);
  EXPECT_EQ(site.view("product", "lost"), 404);
  EXPECT_EQ(site.find_ids(), R"(["kept"])");

  server.process().limit_file_size({});
  site.put("product", padded("later", 4 * kMebibyte)).ok();
  server.crash_and_restart();
  EXPECT_EQ(Doc(site.items("product")).pluck("id"), R"(["kept", "later"])");
}

}  // namespace
}  // namespace skua::e2e
