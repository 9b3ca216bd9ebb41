// Limits, backpressure and a full disk.

#include <curl/curl.h>
#include <fmt/format.h>

#include <array>

#include "compressors.hpp"
#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr size_t kMebibyte = size_t{1} << 20;

/// A PUT of products that sends its head, and then only what it is told to.
class SlowUpload {
 public:
  SlowUpload(const Server& server, size_t length) : curl_(curl_easy_init(), curl_easy_cleanup) {
    curl_easy_setopt(curl_.get(), CURLOPT_URL, server.url().c_str());
    curl_easy_setopt(curl_.get(), CURLOPT_PROXY, "");
    curl_easy_setopt(curl_.get(), CURLOPT_CONNECT_ONLY, 1L);
    if (curl_easy_perform(curl_.get()) != CURLE_OK) throw NoReply(server.url());
    send(
        fmt::format("PUT /streaming-ingest/v1/default/product HTTP/1.1\r\nHost: skua\r\n"
                    "Expect: 100-continue\r\nAuthorization: Bearer {}\r\nContent-Length: {}\r\n\r\n",
                    kAdminToken, length));
  }

  void send(std::string_view bytes) {
    const bool all_sent = eventually([&] {
      size_t sent = 0;
      curl_easy_send(curl_.get(), bytes.data(), bytes.size(), &sent);
      bytes.remove_prefix(sent);
      return bytes.empty();
    });
    if (!all_sent) throw NoReply("the server does not read");
  }

  /// The start of the reply.
  std::string receive() {
    std::array<char, 256> buffer{};
    size_t size = 0;
    eventually(
        [&] { return curl_easy_recv(curl_.get(), buffer.data(), buffer.size(), &size) != CURLE_AGAIN; });
    return {buffer.data(), size};
  }

 private:
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_;
};

std::string padded(std::string_view id, size_t bytes) {
  return fmt::format("{{\"id\": \"{}\", \"description\": \"{}\"}}\n", id, std::string(bytes, 'd'));
}

std::string nested(size_t depth) {
  return fmt::format(R"({{"id": "A", "extra": {}{}}})", std::string(depth - 1, '['),
                     std::string(depth - 1, ']'));
}

using DefaultLimits = CatalogTest;

TEST_F(DefaultLimits, ABodyThatIsTooLongIsRefusedBeforeItIsSent) {
  EXPECT_THAT(SlowUpload(server, 256 * kMebibyte + 1).receive(), StartsWith("HTTP/1.1 413"));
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
  SlowUpload(server, 100'000).send(products(0, 100));
  site.put("product", R"({"id": "A"})").ok();
  server.restart();
  EXPECT_EQ(site.count("product"), 1);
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
  std::vector<SlowUpload> uploads;
  for (int i = 0; i < 2; ++i)
    ASSERT_THAT(uploads.emplace_back(server, body.size()).receive(), StartsWith("HTTP/1.1 100"));

  const Reply refusal = site.put("product", body);
  EXPECT_THAT(refusal.status, AnyOf(429, 503));
  EXPECT_TRUE(refusal.headers.contains("retry-after"));
  EXPECT_EQ(site.find(), 200);

  uploads.clear();
  EXPECT_TRUE(eventually([&] { return site.put("product", body) == 200; }));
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
