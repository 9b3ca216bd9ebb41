#include <fmt/format.h>
#include <sys/resource.h>

#include <deque>
#include <future>

#include "compressors.hpp"
#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;

class Streaming : public CatalogTest {
 protected:
  using CatalogTest::CatalogTest;

  std::string stream(std::string_view query = "after=now") const {
    return site.path("streaming-delta", "", query);
  }
  std::string ingest(std::string_view query = "") const {
    return site.path("streaming-ingest", "product", query);
  }

  /// A client's id, and a function that gets it a token.
  std::pair<std::string, std::function<std::string()>> make_reader() const {
    const Doc client = server.post(site.path("auth", "clients"), R"({"name": "r", "scopes": ["read"]})").ok();
    const std::string form = fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                                         client["clientId"].str(), client["clientSecret"].str());
    return {client["clientId"].str(),
            [this, form] { return server.as("").post("/auth/v1/oauth2/token", form)["access_token"].str(); }};
  }
};

TEST_F(Streaming, PushesThePagesThatHttpGivesAndResumesFromAnyCursor) {
  const std::string start = site.delta_cursor();
  WebSocket socket(server, stream());
  ASSERT_EQ(socket.status(), 101);
  EXPECT_EQ(socket.next().value(), fmt::format(R"({{"deltas": [], "cursor": "{}"}})", start));
  site.put("product", products(0, 2500)).ok();
  site.patch("product", R"({"id": "p1", "price": 2})").ok();
  site.remove("product", "p2").ok();

  std::string cursor = start;
  const std::vector<Doc> all = site.deltas(cursor);
  ASSERT_EQ(all.size(), 2502);
  EXPECT_EQ(socket.deltas(2502), Doc(all));
  WebSocket resumed(server, stream("after=" + all[1499]["cursor"].str()));
  EXPECT_EQ(resumed.deltas(1002), Doc(std::vector(all.begin() + 1500, all.end())));
  EXPECT_EQ(WebSocket(server, stream("")).deltas(1)[0]["itemType"], R"("region")");
}

TEST_F(Streaming, JoiningDuringWritesLosesAndRepeatsNothing) {
  constexpr int kWrites = 400;
  const std::string start = site.delta_cursor();
  auto writer = std::async(std::launch::async, [&] {
    for (int n = 0; n < kWrites; ++n) site.put("product", products(n, n + 1)).ok();
  });
  std::deque<WebSocket> sockets;
  for (int n = 0; n < 20; ++n) {
    ASSERT_TRUE(eventually([&] { return site.count("product") >= n * 15; }));
    sockets.emplace_back(server, stream("after=" + start));
  }
  writer.get();
  std::string cursor = start;
  const Doc all(site.deltas(cursor));
  for (WebSocket& socket : sockets) EXPECT_EQ(socket.deltas(kWrites), all);
}

TEST_F(Streaming, FollowsOneSnapshot) {
  const std::string other = "snapshotId=" + site.make_snapshot(catalog);
  WebSocket socket(server, stream("after=now&" + other));
  site.put("product", products(0, 1)).ok();
  site.put("product", products(1, 2), other).ok();
  EXPECT_EQ(socket.deltas(1).pluck("id"), R"(["p1"])");
  server.remove(site.snapshots(other.substr(other.find('=') + 1))).ok();
  EXPECT_EQ(socket.close_code(), 4404);
}

TEST_F(Streaming, ABadHandshakeGetsTheStatusThatHttpWould) {
  EXPECT_EQ(WebSocket(server, stream("after=nonsense")).status(), 400);
  EXPECT_EQ(WebSocket(server, stream("after=0123456789ab-1-0")).status(), 410);
  EXPECT_EQ(WebSocket(server, stream("snapshotId=s99")).status(), 404);
  EXPECT_EQ(WebSocket(server, stream("property=pirce")).status(), 400);
  EXPECT_EQ(WebSocket(server, stream("itemType=thing")).status(), 400);
  EXPECT_EQ(WebSocket(server, stream("token=x"), "").status(), 400);
}

TEST_F(Streaming, ABrowserSendsItsTokenInTheFirstMessage) {
  const std::string key = site.make_key(R"(["read"])");
  int n = 0;
  for (const char* form : {R"({{"token": "{}"}})", R"({{"id": 1, "type": "auth", "token": "{}"}})",
                           R"({{"access_token": "{}"}})", R"({{"Authorization": "Bearer {}"}})",
                           R"({{"auth": {{"token": "{}"}}}})", "Bearer {}", "{}"}) {
    WebSocket socket(server, stream(), "");
    ASSERT_EQ(socket.status(), 101);
    // `now` is when the socket was opened.
    site.put("product", products(n, n + 1)).ok();
    socket.send(fmt::format(fmt::runtime(form), key));
    EXPECT_EQ(socket.deltas(1).pluck("id"), fmt::format(R"(["p{}"])", n++)) << form;
  }
  EXPECT_THAT(server.process().output(), Not(HasSubstr(key)));
}

TEST_F(Streaming, ASocketWithoutAGoodTokenGetsOnlyItsRefusal) {
  site.put("product", products(0, 1)).ok();
  const std::vector<std::pair<std::string, int>> cases{
      {R"({"token": "wrong"})", 401},
      {R"({"hello": 1})", 401},
      {std::string(200'000, 'x'), 401},
      {fmt::format(R"({{"token": "{}", "after": "now"}})", kAdminToken), 401},
      {fmt::format(R"({{"token": "{}"}})", site.make_key(R"(["find"])")), 403}};
  for (const auto& [message, status] : cases) {
    WebSocket socket(server, stream(""), "");
    EXPECT_EQ(socket.ask(message)["status"].integer(), status);
    EXPECT_FALSE(socket.next());
    EXPECT_EQ(socket.close_code(), 4000 + status);
  }
}

TEST_F(Streaming, RevokingAClientEndsItsSockets) {
  const auto [id, token] = make_reader();
  WebSocket socket(server, stream(), token());
  socket.next();
  server.remove(site.path("auth", "clients/" + id)).ok();
  site.put("product", products(0, 1)).ok();
  EXPECT_EQ(socket.next().value()["code"], R"("unauthenticated")");
  EXPECT_EQ(socket.close_code(), 4401);
}

TEST_F(Streaming, AFreshTokenMustBeTheSameClients) {
  const auto [id, token] = make_reader();
  WebSocket socket(server, stream(), token());
  socket.next();
  socket.send(fmt::format(R"({{"token": "{}"}})", token()));
  EXPECT_EQ(socket.ask(R"({"type": "ping"})"), R"({"type": "pong"})");
  socket.send(fmt::format(R"({{"token": "{}"}})", make_reader().second()));
  EXPECT_EQ(socket.close_code(), 4403);
}

TEST_F(Streaming, GoesOnThroughARestartOfItsSite) {
  WebSocket socket(server, stream());
  server.post(site.path("control", "actors/restart"), R"({"name": "default"})").ok();
  ASSERT_TRUE(eventually([&] { return server.get(site.path("control", "actors"))["restarts"] == "1"; }));
  ASSERT_TRUE(eventually([&] { return site.put("product", products(0, 1)) == 200; }));
  EXPECT_EQ(socket.deltas(1).pluck("id"), R"(["p0"])");
}

TEST_F(Streaming, AThousandSubscribersGetEachChangeAndAreToldOfAStop) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  std::deque<WebSocket> sockets;
  for (int n = 0; n < 1000; ++n)
    sockets.emplace_back(server, stream(n % 2 == 0 ? "after=now" : "after=now&property=price"));
  WebSocket anonymous(server, stream(), "");
  for (int n = 0; n < 3; ++n) site.put("product", products(n, n + 1)).ok();
  for (WebSocket& socket : sockets) ASSERT_EQ(socket.deltas(3).pluck("id"), R"(["p0", "p1", "p2"])");
  server.stop();
  for (WebSocket& socket : sockets) ASSERT_EQ(socket.close_code(), 1001);
}

TEST_F(Streaming, HttpCanWaitForAChange) {
  const std::string query = "wait=60&itemType=product&after=" + site.delta_cursor();
  auto page = std::async(std::launch::async, [&] { return server.get(stream(query)); });
  site.put("category", R"({"id": "c"})").ok();
  site.put("product", products(0, 1)).ok();
  EXPECT_EQ(page.get()["deltas"].pluck("id"), R"(["p0"])");
}

TEST_F(Streaming, TailFollowsTheStreamThroughARestartOfTheServer) {
  const std::string start = site.delta_cursor();
  site.put("product", R"({"id": "a", "name": "\u001b[2J"} {"id": "b", "price": 3})").ok();
  const Outcome past = server.cli({"tail", "--after", start, "--once"});
  EXPECT_THAT(past.out, HasSubstr("upsert  product  a  {"));
  EXPECT_THAT(past.out, Not(HasSubstr("\x1b")));
  const Outcome priced = server.cli({"tail", "--after", "oldest", "--once", "--json", "--property", "price"});
  EXPECT_EQ(Doc(priced.out)["id"], R"("b")");

  const std::string listen = server.url().substr(std::string_view("http://").size());
  Process tail({"tail", "--count", "1"}, {{"SKUA_URL", server.url()}, {"SKUA_TOKEN", kAdminToken}});
  ASSERT_TRUE(eventually([&] { return tail.output().starts_with("Following from"); }));
  server.stop();
  Process again({"serve", "--data", server.data(), "--listen", listen}, {{"SKUA_ADMIN_TOKEN", kAdminToken}});
  await_server(again, server.data());
  site.remove("product", "b").ok();
  const Outcome outcome = tail.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("delete  product  b\n"));
}

class Filters : public Streaming {
 protected:
  Filters() {
    site.put("category",
             R"([{"id": "wear", "name": "Wear"}, {"id": "shoes", "name": "Shoes, all", "parent_id": "wear"},
                             {"id": "tools", "name": "Tools"}])")
        .ok();
    site.put("product", R"([{"id": "boot", "price": 1, "categories": ["shoes"]},
                            {"id": "saw", "price": 1, "categories": ["tools"]}])")
        .ok();
    start_ = site.delta_cursor();
  }

  /// The deltas since the set-up, which must be the same on a socket, and on HTTP one at a time.
  Doc passed(const std::string& filter) const {
    std::string cursor = start_;
    const Doc all(site.deltas(cursor, filter));
    cursor = start_;
    EXPECT_EQ(Doc(site.deltas(cursor, filter + "&limit=1")), all);
    EXPECT_EQ(WebSocket(server, stream(filter + "&after=" + start_)).deltas(all.size()), all);
    return all.only({"id", "inCategory"});
  }

 private:
  std::string start_;
};

TEST_F(Filters, ByItemType) {
  site.put("content", R"({"id": "page"})").ok();
  site.put("region", R"({"id": "east"})").ok();
  site.put("product", products(0, 1)).ok();
  EXPECT_EQ(passed("itemType=content"), R"([{"id": "page"}])");
  EXPECT_EQ(passed("itemType=region,product"), R"([{"id": "east"}, {"id": "p0"}])");
  EXPECT_EQ(passed("itemType=category"), "[]");
}

TEST_F(Filters, ByPropertyAtAnyLevelAndWithDeletes) {
  site.patch("product", R"({"id": "saw", "name": "Saw", "extra": {"price": 1}})").ok();
  site.patch(
          "product",
          R"({"id": "boot", "overrides": {"region": {"north": {"sku": {"42": {"properties": {"price": 2}}}}}}})")
      .ok();
  site.patch("product", R"({"id": "saw", "price": 5})").ok();
  site.remove("product", "boot").ok();
  EXPECT_EQ(passed("property=price"), R"([{"id": "boot"}, {"id": "saw"}, {"id": "boot"}])");
  EXPECT_EQ(passed("property=effective_price"), passed("property=price"));
  EXPECT_EQ(passed("property=name&property=colour"), R"([{"id": "saw"}, {"id": "boot"}])");
}

TEST_F(Filters, ByCategoryIncludesThoseBelowAndTellsOfComingsAndGoings) {
  site.patch("product", R"({"id": "boot", "price": 2} {"id": "saw", "price": 2})").ok();
  site.put("product", R"({"id": "axe", "categories": ["tools"]} {"id": "hat", "categories": ["wear"]})").ok();
  site.patch("product", R"({"id": "axe", "categories": ["other"]} {"id": "hat", "categories": ["shoes"]})")
      .ok();
  site.patch("product", R"({"id": "boot", "categories": ["tools"]} {"id": "saw", "categories": ["shoes"]})")
      .ok();
  site.patch("product", R"({"id": "boot", "price": 3} {"id": "saw", "price": 3})").ok();
  for (const char* id : {"axe", "boot", "hat"}) site.remove("product", id).ok();
  EXPECT_EQ(passed("category=wear"),
            R"([{"id": "boot"}, {"id": "hat"}, {"id": "hat"}, {"id": "boot", "inCategory": false},
      {"id": "saw", "inCategory": true}, {"id": "saw"}, {"id": "hat", "inCategory": false}])");
  EXPECT_EQ(passed("category=wear&property=stock"), R"([{"id": "boot", "inCategory": false},
      {"id": "saw", "inCategory": true}, {"id": "hat", "inCategory": false}])");
  EXPECT_EQ(passed("category=" + escape("Wear > Shoes, all")), passed("category=shoes"));
}

TEST_F(Filters, MovingACategoryMovesItsProducts) {
  WebSocket wear(server, stream("after=now&category=wear"));
  site.patch("category", R"({"id": "tools", "name": "Hardware"})").ok();
  site.patch("category", R"({"id": "shoes", "parent_id": "tools"})").ok();
  EXPECT_EQ(wear.deltas(1).only({"id", "inCategory"}), R"([{"id": "boot", "inCategory": false}])");
  EXPECT_EQ(passed("category=tools&itemType=product,category"),
            R"([{"id": "tools", "inCategory": true}, {"id": "saw"}, {"id": "shoes", "inCategory": true},
                {"id": "boot", "inCategory": true}])");
}

TEST_F(Filters, AnActivationTellsOnlyOfTheCategorysProducts) {
  site.put("product", R"({"id": "axe", "categories": ["tools"]} {"id": "hat", "categories": ["wear"]})").ok();
  const std::string next = site.make_snapshot(catalog, catalog.products);
  for (const char* id : {"axe", "hat"}) site.remove("product", id, "snapshotId=" + next).ok();
  site.patch("category", R"({"id": "tools", "name": "Hardware"})", "snapshotId=" + next).ok();
  site.patch("product", R"({"id": "boot", "price": 7})", "snapshotId=" + next).ok();
  WebSocket socket(server, stream("after=now&category=wear"));
  site.go_live(next, "force=true");
  EXPECT_EQ(socket.deltas(2).only({"id", "inCategory"}),
            R"([{"id": "boot"}, {"id": "hat", "inCategory": false}])");
}

TEST_F(Filters, APageReachesPastALongRunThatDoesNotPass) {
  const std::string cursor = site.delta_cursor();
  site.put("product", products(0, 5000)).ok();
  site.patch("product", R"({"id": "boot", "price": 2})").ok();
  EXPECT_EQ(server.get(stream("category=wear&after=" + cursor))["deltas"].pluck("id"), R"(["boot"])");
}

class Impatient : public Streaming {
 protected:
  Impatient() : Streaming("sockets: {token_within: 200ms, ping_every: 200ms}\ntoken_age: 2s") {}
};

TEST_F(Impatient, ASocketThatSendsNoTokenIsClosed) {
  WebSocket socket(server, stream(""), "");
  EXPECT_THAT(socket.next().value()["detail"].str(), HasSubstr("the first message must be"));
  EXPECT_EQ(socket.close_code(), 4401);
}

TEST_F(Impatient, ATokenThatExpiresEndsItsSocket) {
  WebSocket socket(server, stream(), make_reader().second());
  EXPECT_EQ(socket.close_code(), 4401);
}

TEST_F(Impatient, PingsAreAnsweredAndAPeerThatAnswersNoneIsClosed) {
  WebSocket socket(server, stream());
  socket.send("are you there", WebSocket::Ping);
  std::map<WebSocket::Opcode, std::vector<std::string>> frames;
  while (const auto frame = socket.frame()) frames[frame->opcode].push_back(frame->payload);
  EXPECT_THAT(frames[WebSocket::Pong], testing::ElementsAre("are you there"));
  EXPECT_GE(frames[WebSocket::Ping].size(), 3);
}

TEST_F(Impatient, AFilterThatPassesNothingStillMovesTheCursor) {
  WebSocket socket(server, stream("after=now&itemType=content"));
  socket.next();
  site.put("product", products(0, 1)).ok();
  EXPECT_EQ(socket.next().value(), fmt::format(R"({{"deltas": [], "cursor": "{}"}})", site.delta_cursor()));
}

TEST_F(Streaming, ASubscriberThatStopsReadingIsClosedAndResumesWithNoGap) {
  constexpr int kBatches = 40;
  constexpr int kEach = 100;
  server.set_config("sockets: {stalled_after: 2s}");
  server.restart();
  WebSocket stalled(server, stream());
  WebSocket lively(server, stream());
  std::string cursor = stalled.next().value()["cursor"].str();
  const std::string members = fmt::format(R"("extra": "{}")", std::string(8000, 'x'));
  std::vector<Doc> all;
  WebSocket writer(server, ingest());
  for (int batch = 0; batch < kBatches; ++batch) {
    ASSERT_EQ(writer.ask(products(batch * kEach, (batch + 1) * kEach, members))["status"], "200");
    std::ranges::copy(lively.deltas(kEach).pluck("id").children(), std::back_inserter(all));
  }
  ASSERT_TRUE(
      eventually([&] { return server.process().output().find("has stopped reading") != std::string::npos; }));

  std::vector<Doc> got;
  while (const std::optional<Doc> page = stalled.next()) {
    std::ranges::copy((*page)["deltas"].pluck("id").children(), std::back_inserter(got));
    cursor = (*page)["cursor"].str();
  }
  ASSERT_LT(got.size(), all.size());
  WebSocket resumed(server, stream("after=" + cursor));
  std::ranges::copy(resumed.deltas(all.size() - got.size()).pluck("id").children(), std::back_inserter(got));
  EXPECT_EQ(Doc(got), Doc(all));
}

TEST_F(Streaming, ACursorThatTheLogHasPassedIsRefused) {
  const std::string cursor = site.delta_cursor();
  site.put("product", products(0, 10)).ok();
  server.set_config("log: {max_age: 1ms}\ncheckpoint: {every: 20ms}");
  server.restart();
  ASSERT_TRUE(eventually([&] { return server.get(stream("after=" + cursor)) == 410; }));
  EXPECT_EQ(WebSocket(server, stream("after=" + cursor)).status(), 410);
  WebSocket browser(server, stream("after=" + cursor), "");
  EXPECT_EQ(browser.ask(kAdminToken)["code"], R"("cursor_expired")");
  EXPECT_EQ(browser.close_code(), 4410);
}

TEST_F(Streaming, IngestAcknowledgesEachBatchInOrder) {
  WebSocket socket(server, ingest("wait=find"), "");
  socket.send(fmt::format(R"({{"token": "{}"}})", site.make_key(R"(["ingest"])")));
  socket.send(products(0, 20'000));
  socket.send(R"({"id": "a", "price": "x"} {"id": "p0", "_delete": true})");
  socket.send(R"({"id": "b", )", WebSocket::Text, false);
  socket.send(R"("price": 4})", WebSocket::Continuation);
  socket.send(gzip(R"({"id": "b", "price": 5})"), WebSocket::Binary);
  const Doc first = socket.next().value();
  EXPECT_EQ(first.only({"batch", "status"}), R"({"batch": 1, "status": 200})");
  EXPECT_EQ(first["counts"]["changed"], "20000");
  EXPECT_EQ(server.get(site.path("streaming-status", first["statusTracker"]["trackingId"].str())), 200);
  EXPECT_EQ(socket.next().value()["errors"].pluck("id"), R"(["a"])");
  EXPECT_EQ(socket.next().value()["batch"], "3");
  EXPECT_EQ(socket.next().value()["batch"], "4");
  EXPECT_EQ(site.find()["numFound"], "20000");
  server.crash_and_restart();
  EXPECT_EQ(site.view("product", "b")["price"], "5");
}

TEST_F(Streaming, IngestTakesPatchesAndNeverStoresAToken) {
  site.put("product", R"({"id": "a", "name": "Axe"})").ok();
  WebSocket socket(server, ingest("method=PATCH"));
  socket.send(fmt::format(R"({{"type": "auth", "token": "{}"}})", kAdminToken));
  EXPECT_EQ(socket.ask(R"({"id": "a", "price": 2})")["batch"], "1");
  EXPECT_EQ(site.view("product", "a").ok().only({"name", "price"}), R"({"name": "Axe", "price": 2})");
  EXPECT_EQ(server.get(site.path("batches", "", "status=failed"))["batches"], "[]");
}

TEST_F(Streaming, IngestRefusesABatchPastTheLimitAndGoesOn) {
  server.set_config("limits: {body_bytes: 100KiB}");
  server.restart();
  WebSocket socket(server, ingest());
  EXPECT_EQ(socket.ask(products(0, 20'000)).only({"batch", "status"}), R"({"batch": 1, "status": 413})");
  EXPECT_EQ(socket.ask(products(0, 1)).only({"batch", "status"}), R"({"batch": 2, "status": 200})");
  EXPECT_EQ(site.count("product"), 1);
}

TEST_F(Streaming, IngestStopsAtABatchThatMustBeSentAgainAndAKeyMakesThatSafe) {
  WebSocket socket(server, ingest("idempotencyKey=feed"));
  socket.ask(products(0, 1));
  const Doc second = socket.ask(products(0, 1, R"("price": 2)"));
  server.post("/control/v1/drain").ok();
  EXPECT_EQ(socket.ask(products(1, 2)).only({"batch", "code"}), R"({"batch": 3, "code": "draining"})");
  EXPECT_EQ(socket.close_code(), 4503);
  server.remove("/control/v1/drain").ok();
  site.patch("product", R"({"id": "p0", "price": 9})").ok();

  WebSocket again(server, ingest("idempotencyKey=feed&firstBatch=2"));
  EXPECT_EQ(again.ask(products(0, 1, R"("price": 2)")), second);
  EXPECT_EQ(site.view("product", "p0")["price"], "9");
}

}  // namespace
}  // namespace skua::e2e
