// What the key in a web page may store and teach.

#include <fmt/format.h>

#include "e2e/lamps.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

class Pages : public Lamps {
 protected:
  Pages()
      : Lamps(
            "browsers: {address_header: X-Forwarded-For, daily_bytes_per_address: 300KiB}\nsignals: "
            "{write_every: 50ms}") {}

  Reply from(const std::string& address, const std::string& signals, std::string_view query = {}) {
    return page.send("POST", site.path("signals", "", query), signals, {"X-Forwarded-For: " + address});
  }

  Client page = server.as(site.make_key(R"(["find", "signals"])"));
};

TEST_F(Pages, CannotOutvoteShoppersByInventingUsers) {
  for (int n = 0; n < 10; ++n)
    from(fmt::format("192.0.2.{}", n), crowd(1, fmt::format("real{}", n), "click", chose("b"))).ok();
  // One network.
  for (int n = 0; n < 5; ++n) {
    from(fmt::format("2001:db8::{}", n),
         crowd(100, fmt::format("fake{}", n), "click", chose("e")) + repeated(event("click", chose("e")), 20))
        .ok();
  }
  for (int n = 0; n < 20; ++n) {
    const std::string search = site.path("find", "", fmt::format("query=brass+brass&session={}", n));
    page.send("GET", search, "", {"X-Forwarded-For: 192.0.2.99"}).ok();
  }
  EXPECT_EQ(from("192.0.2.99", event("click", chose("e") + R"(, "count": 101)"))["counts"]["rejected"], "1");
  from("192.0.2.99", crowd(1, "fake", "purchase", chose("no such item"))).ok();
  run("signals.aggregate");
  EXPECT_NEAR(score("b"), 10, 0.01);
  EXPECT_NEAR(score("e"), 3, 0.01);
  EXPECT_EQ(page.get(site.path("find", "suggest", "query=bra"))["suggestions"].pluck("text"), R"(["brass"])");
  EXPECT_EQ(sql("SELECT count(*), count(params -> '_surplus') FROM signals")["rows"], "[[631, 615]]");
}

TEST_F(Pages, BehindAProxyThatNamesNoAddressAreNotOneHousehold) {
  const auto post = [&](const std::string& signals) { return page.post(site.path("signals"), signals); };
  post(crowd(20, "u", "click", chose("b")) + crowd(1, "fake", "purchase", chose("no such item"))).ok();
  run("signals.aggregate");
  EXPECT_NEAR(score("b"), 20, 0.01);
  EXPECT_EQ(sql("SELECT count(params -> '_surplus') FROM signals")["rows"], "[[1]]");

  for (int n = 0; n < 2; ++n) {
    EXPECT_EQ(post(event("click", item(std::string(200'000, 'x')))), 200);
    post(repeated("1\n", 60)).ok();
  }
  EXPECT_EQ(server.get(site.path("batches"))["batches"].size(), 2);
}

using PagesByDefault = Lamps;

TEST_F(PagesByDefault, CannotInventUsersBehindAProxyThatTellsTheAddressUnasked) {
  const Client page = server.as(site.make_key(R"(["signals"])"));
  const auto clicks = [&](const std::string& told, std::string_view id) {
    page.send("POST", site.path("signals"), crowd(20, told, "click", chose(id)), {"X-Forwarded-For: " + told})
        .ok();
  };
  clicks("198.51.100.1, 192.0.2.1", "a");
  clicks("198.51.100.2, 192.0.2.1", "a");
  clicks("[2001:db8::1]:5555", "a");
  // Neither is a shopper's address.
  clicks("10.0.0.5", "b");
  clicks("unknown", "c");
  run("signals.aggregate");
  EXPECT_NEAR(score("a"), 6, 0.01);
  EXPECT_NEAR(score("b"), 20, 0.01);
  EXPECT_NEAR(score("c"), 20, 0.01);
}

TEST_F(Pages, CannotFillTheDisk) {
  EXPECT_EQ(from("192.0.2.1", repeated("1\n", 1001)), 413);
  EXPECT_EQ(from("192.0.2.1", event("click", item(std::string(300'000, 'x')))), 413);

  const auto kept = [&] { return server.get(site.path("batches"))["batches"].size(); };
  from("192.0.2.1", repeated("1\n", 60)).ok();
  EXPECT_EQ(kept(), 1);
  const Reply unkept = from("192.0.2.1", repeated("1\n", 60) + event("click", item("a")));
  EXPECT_EQ(kept(), 1);
  EXPECT_EQ(unkept["errors"].size(), 60);
  EXPECT_EQ(server.get(site.path("streaming-status", tracking_id(unkept)))["counts"], unkept["counts"]);

  std::string history;
  for (int days = 0; days < 1000; ++days) history += event("click", item("a"), days * 9 * kDay);
  EXPECT_FALSE(from("192.0.2.2", history, "wait=all").ok().has("behind"));
  run("signals.compact");
  // Midnight may come between.
  EXPECT_LE(server.get(site.path("signals"))["signals"]["compacted"]["files"].integer(), 2);
  EXPECT_EQ(sql("SELECT count(params -> '_timestamp') FROM signals")["rows"], "[[999]]");

  const std::string large = event("click", item(std::string(200'000, 'x')));
  EXPECT_EQ(from("192.0.2.3", large), 200);
  EXPECT_THAT(from("192.0.2.3", large).body, HasSubstr("browsers.daily_bytes_per_address"));
  EXPECT_EQ(from("192.0.2.4", large), 200);
  send(large + large);
}

}  // namespace
}  // namespace skua::e2e
