// Peers that are slow, idle, too many, or do not speak HTTP.

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <list>
#include <thread>

#include "core/base/url.hpp"
#include "e2e/harness.hpp"
#include "e2e/raw_client.hpp"
#include "e2e/websocket.hpp"
#include "fuzz/mutator.hpp"

namespace skua::e2e {
namespace {

using std::chrono::milliseconds;

std::string head_of(std::string_view method, std::string_view target, std::string_view more = {}) {
  return fmt::format("{} {} HTTP/1.1\r\nHost: skua\r\nAuthorization: Bearer {}\r\n{}\r\n", method, target,
                     kAdminToken, more);
}

class Connections : public CatalogTest {
 protected:
  /// More than the kernel holds for one peer.
  static constexpr size_t kLongBytes = size_t{10} << 20;

  explicit Connections(std::string config = {}) : CatalogTest(std::move(config)) {}

  /// Stores an item, and gives the request that reads it.
  std::string long_read() const {
    site.put("product", products(0, 1, "\"extra\": " + json_string(std::string(kLongBytes, 'x')))).ok();
    return head_of("GET", site.path("streaming-view", "product/p0"));
  }
  std::string upload_of(size_t bytes) const {
    return head_of("PUT", site.path("streaming-ingest", "product"),
                   fmt::format("Content-Length: {}\r\n", bytes));
  }
};

class HastyServer : public Connections {
 protected:
  HastyServer() : Connections("limits: {idle_time: 2s, stall_time: 2s, in_flight_bytes: 12MiB}") {}
};

TEST_F(HastyServer, CutsOffPeersThatAreSilentOrTrickle) {
  const RawClient silent(server);
  const RawClient idle(server, head_of("GET", "/health"));
  const RawClient stalled(server, upload_of(1000) + "{");
  const RawClient endless_head(server, "GET /health HTTP/1.1\r\nX: ");
  const RawClient endless_body(server, upload_of(1 << 20));
  const RawClient endless_chunk(
      server, head_of("POST", site.collections(), "Transfer-Encoding: chunked\r\n") + "ffff\r\n");
  WebSocket endless_message(server, site.path("streaming-ingest", "product"));
  endless_message.send(std::string(100'000, ' '), WebSocket::Text, false);

  EXPECT_TRUE(eventually([&] {
    bool are_all_cut = true;
    for (const RawClient* peer : {&endless_head, &endless_body, &endless_chunk}) {
      peer->send("x");
      are_all_cut &= peer->is_cut_off();
    }
    endless_message.send(" ", WebSocket::Continuation, false);
    std::this_thread::sleep_for(milliseconds(100));
    return are_all_cut && silent.is_cut_off() && idle.is_cut_off() && stalled.is_cut_off();
  }));
  EXPECT_EQ(endless_message.next().value()["code"], R"("cut_short")");
  EXPECT_EQ(site.count("product"), 0);
}

TEST_F(HastyServer, AReplyThatIsNotReadTakesRoomUntilItsPeerIsCutOff) {
  const std::string request = long_read();
  const RawClient deaf(server, request);
  ASSERT_EQ(deaf.status(), 200);
  EXPECT_EQ(site.view("product", "p0"), 429);
  EXPECT_EQ(site.put("product", products(1, 2)), 200);

  EXPECT_TRUE(eventually([&] {
    std::this_thread::sleep_for(milliseconds(200));
    return site.view("product", "p0") == 200;
  }));
  EXPECT_LT(deaf.receive(kLongBytes).size(), kLongBytes);
}

TEST_F(HastyServer, WaitsForPeersThatAreSlowButSteady) {
  constexpr size_t kSteps = 50;
  constexpr size_t kUploadStep = 16 << 10;
  constexpr size_t kDownloadStep = 32 << 10;
  const RawClient reader(server, long_read());
  const RawClient writer(server, upload_of(kSteps * kUploadStep));
  for (size_t step = 0; step < kSteps; ++step) {
    ASSERT_EQ(reader.receive(kDownloadStep).size(), kDownloadStep);
    writer.send(std::string(kUploadStep, '\n'));
    std::this_thread::sleep_for(milliseconds(100));
  }
  constexpr size_t kRest = kLongBytes - kSteps * kDownloadStep;
  EXPECT_EQ(reader.receive(kRest).size(), kRest);
  EXPECT_EQ(writer.status(), 200);
}

TEST(ConnectionLimit, OneMoreIsToldToRetry) {
  const Server server("limits: {connections: 8}");
  std::list<RawClient> peers;
  int status = 200;
  while (status == 200 && peers.size() <= 8)
    status = peers.emplace_back(server, head_of("GET", "/health")).status();
  EXPECT_EQ(status, 503);
  // The harness has one of its own.
  EXPECT_GE(peers.size(), 8);
  peers.clear();
  EXPECT_TRUE(eventually([&] { return RawClient(server, head_of("GET", "/health")).status() == 200; }));
}

TEST_F(Connections, MutatedRequestsAndCursorsGetNoServerError) {
  site.put("product", products(0, 3), "wait=find").ok();
  const auto next_page = [&](const std::string& first, std::string_view parameter) {
    return head_of("GET", fmt::format("{}&{}={}", first, parameter, server.get(first)["cursor"].str()));
  };
  fuzz::Mutator mutator(
      {next_page(site.path("streaming-view", "product", "limit=1"), "cursor"),
       next_page(site.path("streaming-delta", {}, "limit=1"), "after"),
       next_page(site.path("find", {}, "rows=1&sort=price+asc"), "cursor"),
       head_of("GET", site.path("streaming-view", "product/p0/history", "cursor=1")),
       head_of("PATCH", site.path("streaming-ingest", "product"), "Transfer-Encoding: chunked\r\n") +
           "c\r\n{\"id\": \"p1\"}\r\n0\r\n\r\n"});
  std::map<int, int> statuses;
  for (int run = 0; run < 1000; ++run) {
    const std::string request = mutator.next();
    const int status = RawClient(server, request).finish().status();
    ASSERT_LT(status, 500) << request;
    ++statuses[status];
  }
  EXPECT_GT(statuses[200], 0);
  EXPECT_GT(statuses[400], 0);
}

TEST_F(Connections, AMutatedSignedUrlGetsNothingAndAMutatedRangeOnlyItsFile) {
  site.put("product", products(0, 3)).ok();
  server.put("/partners/v1/default/acme", R"({"categories": ["*"]})").ok();
  server.post("/control/v1/default/jobs/feeds.snapshot/run").ok();
  const std::string url = server.get("/feeds/v1/default/products?partner=acme")["files"][0]["url"].str();
  const std::string target = url.substr(server.url().size());
  const Client anyone = server.as("");
  const std::string file = anyone.get(target).body;

  const std::vector<std::string> signed_parts = absl::StrSplit(target, absl::ByAnyChar("?&"));
  fuzz::Mutator targets({target});
  fuzz::Mutator ranges({"bytes=2-5", "bytes=-4", "bytes=7-"});
  for (int run = 0; run < 500; ++run) {
    const std::string changed = targets.next();
    const int status =
        RawClient(server, "GET " + changed + " HTTP/1.1\r\nHost: skua\r\n\r\n").finish().status();
    ASSERT_LT(status, 500) << changed;
    // What is left of the path may be the console's.
    const bool is_download = status == 200 && changed.find("downloads") != std::string::npos;
    for (const std::string& part : signed_parts)
      ASSERT_TRUE(!is_download || percent_decode(changed).find(part) != std::string::npos) << changed;

    std::string range = ranges.next();
    std::erase_if(range, [](char c) { return c < ' ' || c > '~'; });
    const Reply part = anyone.send("GET", target, "", {"Range: " + range});
    ASSERT_TRUE(part == 416 || (part.status / 100 == 2 && file.find(part.body) != std::string::npos))
        << range;
  }
}

}  // namespace
}  // namespace skua::e2e
