// `serve --ephemeral`, and its clock.

#include <fmt/format.h>

#include <csignal>

#include "e2e/signals.hpp"
#include "e2e/websocket.hpp"
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// A server as a harness starts it, with a temporary folder of the test's own.
class Ephemeral : public testing::Test {
 protected:
  Doc announcement() {
    if (!eventually(
            [&] { return !process.running() || read_file(scratch.path() / "out").ends_with('\n'); }) ||
        !process.running())
      throw std::runtime_error(process.output());
    return Doc(read_file(scratch.path() / "out"));
  }

  Reply set_clock(std::string_view member, std::string_view value) const {
    return server.put("/control/v1/clock", fmt::format(R"({{"{}": "{}"}})", member, value));
  }

  TempDir scratch;
  TempDir temporary;
  Process process{{"-c", R"(cd "$TMPDIR" && exec "$0" serve --ephemeral --listen 127.0.0.1:0 >"$1/out")",
                   test::program_path(), scratch.path()},
                  {{"TMPDIR", temporary.path()}, {"HOME", temporary.path()}},
                  {},
                  "/bin/sh"};
  Doc announced = announcement();
  Client server{announced["url"].str(), announced["token"].str()};
  Site site{server};
};

TEST_F(Ephemeral, IsHealthyOnceAnnouncedAndLeavesNothing) {
  EXPECT_EQ(server.get("/health"), 200);
  EXPECT_EQ(server.as("").get("/sites/v1"), 401);
  site.make_catalog();
  post_signals(server, click_line("a", "ann")).ok();
  EXPECT_EQ(count_signals(server), 1);
  EXPECT_FALSE(is_empty(temporary.path()));
  kill(static_cast<pid_t>(announced["pid"].integer()), SIGTERM);
  const Outcome outcome = process.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, Not(HasSubstr(announced["token"].str())));
  EXPECT_TRUE(is_empty(temporary.path()));
}

TEST_F(Ephemeral, LeavesNothingWhenKilled) {
  site.make_catalog();
  process.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return is_empty(temporary.path()); }));
}

TEST_F(Ephemeral, ASaleStartsAndEndsWhenTheClockIsSet) {
  set_clock("now", "2020-11-26T12:00:00Z").ok();
  site.make_catalog();
  site.put("product", R"({"id": "tv", "price": 500, "sale_price": 400,
                          "sale_start": "2020-11-27T00:00:00Z", "sale_end": "2020-11-28T00:00:00Z"})",
           "wait=find")
      .ok();
  std::string cursor = site.delta_cursor();
  const std::string cheap = "filter=" + escape("effective_price:[* TO 450]");
  EXPECT_EQ(site.find_ids(cheap), "[]");

  EXPECT_THAT(set_clock("now", "2020-11-27")["now"].str(), testing::StartsWith("2020-11-27T00:0"));
  EXPECT_EQ(site.view("product", "tv")["effective_price"], "400");
  EXPECT_EQ(site.find_ids(cheap), R"(["tv"])");
  EXPECT_EQ(site.deltas(cursor).at(0)["changes"]["on_sale"], "true");

  WebSocket control(server, "/control/v1", announced["token"].str());
  EXPECT_EQ(control.ask(R"({"type": "clock", "advance": "1d"})")["body"]["behind"], "[]");
  EXPECT_EQ(site.view("product", "tv")["effective_price"], "500");
  EXPECT_EQ(site.find_ids(cheap), "[]");
}

TEST_F(Ephemeral, ADailyFeedIsMadeAndTokensAndLinksExpire) {
  set_clock("now", "2031-03-01T09:00:00Z").ok();
  site.make_catalog();
  const Doc partner = server.put(site.path("partners", "acme"), R"({"categories": ["*"]})").ok();
  const auto sign_in = [&] {
    return server.as(
        server.as("")
            .post("/auth/v1/oauth2/token",
                  fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                              partner["clientId"].str(), partner["clientSecret"].str()))["access_token"]
            .str());
  };
  server.post(site.path("control", "jobs/feeds.snapshot/run")).ok();
  site.put("product", products(0, 5)).ok();

  EXPECT_THAT(set_clock("advance", "20m")["jobs"].json(),
              AllOf(HasSubstr("default/feeds.delta"), Not(HasSubstr("feeds.snapshot"))));
  const Outcome advanced = Process({"control", "clock", "--advance", "1d"},
                                   {{"SKUA_URL", server.url()}, {"SKUA_TOKEN", announced["token"].str()}})
                               .wait();
  EXPECT_THAT(advanced.out, HasSubstr("default/feeds.snapshot")) << advanced;
  const Client outsider = sign_in();
  const Doc feed = outsider.get(site.path("feeds", "products")).ok();
  EXPECT_THAT(feed["snapshotDate"].str(), testing::StartsWith("2031-03-02"));
  EXPECT_EQ(feed["files"][0]["records"], "5");
  const Client link(feed["files"][0]["url"].str(), "");
  EXPECT_EQ(link.get(""), 200);

  set_clock("advance", "61m").ok();
  EXPECT_EQ(outsider.get(site.path("feeds", "products")), 401);
  EXPECT_EQ(link.get("").json()["code"], R"("url_expired")");
  EXPECT_EQ(server.get(site.path("alerts"))["alerts"], "[]");
}

TEST_F(Ephemeral, ADeletesVersionExpires) {
  site.make_catalog();
  site.put("product", R"({"id": "a", "_version": 5})").ok();
  site.remove("product", "a", "_version=9").ok();
  set_clock("advance", "29d").ok();
  EXPECT_EQ(site.put("product", R"({"id": "a", "_version": 6})")["counts"]["stale"], "1");
  set_clock("advance", "2d").ok();
  EXPECT_EQ(site.put("product", R"({"id": "a", "_version": 6})")["counts"]["changed"], "1");
}

TEST_F(Ephemeral, RefusesWhatTheClockCannotDo) {
  for (const char* body : {"{}", R"({"now": "soon"})", R"({"now": "1969-01-01"})", R"({"advance": "-1h"})",
                           R"({"advance": 5})", R"({"now": "2040-01-01", "advance": "1h"})"})
    EXPECT_EQ(server.put("/control/v1/clock", body), 400) << body;
  site.make_catalog();
  EXPECT_EQ(set_clock("now", "2001-01-01").json()["code"], R"("clock_backwards")");
  EXPECT_EQ(server.as(site.make_key(R"(["admin"])")).put("/control/v1/clock", R"({"advance": "1h"})"), 403);

  const Server lasting;
  EXPECT_EQ(lasting.put("/control/v1/clock", R"({"advance": "1h"})").json()["code"], R"("not_ephemeral")");
  EXPECT_EQ(lasting.get("/control/v1/clock")["settable"], "false");
  EXPECT_EQ(Process({"serve", "--ephemeral", "--data", "kept"}).wait().status, 2);
  EXPECT_THAT(
      Process({"serve", "--ephemeral", "--config", scratch.write("real.yaml", "data: kept")}).wait().err,
      HasSubstr("keeps no data"));
}

}  // namespace
}  // namespace skua::e2e
