
#include "e2e/harness.hpp"
#include "e2e/listeners.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Commands : public CatalogTest {
 protected:
  void SetUp() override {
    written =
        site.put("product",
                 R"([{"id": "A/1", "name": "Green tea", "brand": "Leaf", "price": 4.5, "colour": "green"},
                                      {"id": "B", "name": "Black tea", "brand": "Pot", "price": 3}])",
                 "wait=find")["statusTracker"]["trackingId"]
            .str();
  }

  /// Standard output. Fails the test unless the command succeeds.
  std::string run(const std::vector<std::string>& arguments) const {
    const Outcome outcome = server.cli(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
    return outcome.out;
  }

  /// Standard error. Fails the test unless the exit status is as given.
  std::string refusal(const std::vector<std::string>& arguments, const Environment& environment = {},
                      int status = 1) const {
    const Outcome outcome = server.cli(arguments, environment);
    EXPECT_EQ(outcome.status, status) << outcome;
    return outcome.err;
  }

  std::string written;
};

TEST_F(Commands, FindPrintsATableOrTheReply) {
  EXPECT_EQ(run({"find", "tea", "--sort", "price asc"}),
            "id   name       brand  price\n"
            "B    Black tea  Pot    3\n"
            "A/1  Green tea  Leaf   4.5\n"
            "2 of 2 found\n");
  EXPECT_THAT(run({"find", "green", "tea", "zzzz"}), HasSubstr("Some results lack: zzzz"));
  EXPECT_THAT(run({"find", "--facet", "colour"}), HasSubstr("colour  count\ngreen   1\n"));
  EXPECT_EQ(
      Doc(run({"find", "--filter", "price:[1 TO *]", "--filter", "-brand:Pot", "tea", "--json"}))["docs"]
          .pluck("id"),
      R"(["A/1"])");
  EXPECT_THAT(refusal({"find", "--filter", "flavour:mint"}), HasSubstr("flavour"));
}

TEST_F(Commands, ViewShowsAnItemAListOrAHistory) {
  EXPECT_THAT(run({"view", "A/1"}), ContainsRegex("colour +green\n"));
  EXPECT_EQ(Doc(run({"view", "region", "north", "--json"}))["id"], R"("north")");
  EXPECT_EQ(run({"view", "--count"}), "2\n");
  EXPECT_EQ(run({"view", "--ids", "--all"}), "A/1\nB\n");
  EXPECT_THAT(server.cli({"view", "--limit", "1"}).err, HasSubstr("--cursor"));
  EXPECT_THAT(run({"view", "B", "--history"}), HasSubstr(written));
  EXPECT_THAT(refusal({"view", "C"}), HasSubstr("'C'"));
}

TEST_F(Commands, StatusShowsABatchOrTheSite) {
  EXPECT_TRUE(eventually([&] { return run({"status", written}).starts_with("done: 2 received"); }));
  EXPECT_THAT(run({"status", written}), ContainsRegex("find +done +2"));
  site.put("product", R"({"id": "C", "price": "free"})").ok();
  EXPECT_THAT(run({"status"}), AllOf(HasSubstr("2 product"), ContainsRegex("failed batches +1")));
}

TEST_F(Commands, PropertyAddsADefinitionToALiveSite) {
  run({"property", "set", "origin", "--type", "string", "--searchable", "--weight", "2", "--public"});
  site.patch("product", R"({"id": "B", "origin": "Assam"})", "wait=find").ok();
  EXPECT_EQ(site.find_ids("query=assam"), R"(["B"])");
  EXPECT_THAT(run({"property"}), ContainsRegex("origin +string +custom +public +searchable\n"));
  EXPECT_THAT(refusal({"property", "set", "origin", "--type", "integer"}), HasSubstr("'B' does not fit"));
  EXPECT_THAT(refusal({"property", "set", "aroma"}), HasSubstr("--type"));
}

TEST_F(Commands, ACopyWithAChangedDefinitionGoesLive) {
  const std::string copy = Doc(run(
      {"property", "create-collection", "next", "--from", catalog.product_collection, "--json"}))["id"]
                               .str();
  run({"property", "set", "colour", "--collection", copy, "--no-public"});
  run({"property", "remove", "cost", "--collection", copy});
  run({"property", "publish", copy});
  const std::string next = Doc(run(
      {"snapshot", "create", "next", "--from", catalog.products, "--collection", copy, "--json"}))["id"]
                               .str();
  run({"snapshot", "complete", next});
  run({"snapshot", "activate", next});
  const Doc colour(run({"property", "show", "colour", "--json"}));
  EXPECT_EQ(colour["public"], "false");
  EXPECT_EQ(colour["findAttributeSettings"]["facetable"], "true");
  EXPECT_THAT(run({"snapshot"}), ContainsRegex(next + " +next +product +active +product 2"));
  run({"snapshot", "delete", catalog.products});
  EXPECT_THAT(run({"snapshot", "list"}), Not(HasSubstr("archive")));
}

TEST_F(Commands, ActivatingAnEmptySnapshotNeedsForce) {
  const std::string empty = Doc(run({"snapshot", "create", "empty", "--json"}))["id"].str();
  run({"snapshot", "complete", empty});
  EXPECT_THAT(refusal({"snapshot", "activate", empty}), HasSubstr("force"));
  run({"snapshot", "activate", empty, "--force"});
  EXPECT_EQ(site.count("product"), 0);
}

TEST_F(Commands, UsersTextCannotActOnTheTerminal) {
  const std::string feed = server.folder().write(
      "a\x1b[2J.json",
      R"([{"id": "E\u001b[2J", "name": "Evil \u001b]0;x\u0007 \u009b2J", "c\u009b": "v"}, {"id": "F\u001b", "stock": "\u001b[2J"}])");
  const std::vector<std::vector<std::string>> commands{
      {"import", feed},  {"find", "evil"}, {"find", "evil", "--json"}, {"view", "E\x1b[2J"},
      {"view", "--ids"}, {"property"},     {"view", "G\x1b[2J"}};
  for (const std::vector<std::string>& command : commands) {
    const Outcome outcome = server.cli(command);
    EXPECT_THAT(outcome.out + outcome.err,
                AllOf(HasSubstr("\\u00"), Not(HasSubstr("\x1b")), Not(HasSubstr("\u009b"))))
        << command[0];
  }
}

TEST_F(Commands, SayWhatIsWrongWithTheConnection) {
  EXPECT_THAT(refusal({"find"}, {{"SKUA_TOKEN", "wrong"}}),
              HasSubstr("does not accept the token in SKUA_TOKEN"));
  EXPECT_THAT(refusal({"find"}, {{"SKUA_TOKEN", "a\r\nX-Other: b"}}), HasSubstr("line break"));
  EXPECT_THAT(refusal({"find", "--colour"}, {}, 2), HasSubstr("--colour"));
  server.stop();
  EXPECT_THAT(refusal({"find"}), AllOf(HasSubstr(server.url()), HasSubstr("skua serve")));
  EXPECT_EQ(Doc(server.cli({"find", "--json"}).out)["error"]["code"], R"("unreachable")");
}

TEST(Connection, ABatchIsSentAgainWithTheSameKey) {
  const auto reply = [](int status, const std::string& body) {
    return http_reply(status, body, "Retry-After: 0\r\n");
  };
  const std::string cut_off = http_reply(200, "{}").substr(0, http_reply(200).size());
  const ScriptedServer scripted({reply(200, R"({"id": "s1", "collections": {"product": "c1"}})"),
                                 reply(200, R"({"properties": {}})"), reply(429, "{}"), cut_off,
                                 reply(503, "{}"), reply(200, R"({"statusTracker": {"trackingId": "t"},
                                          "counts": {"received": 1, "changed": 1, "unchanged": 0, "stale": 0, "rejected": 0}})")});
  const Outcome outcome = Process({"import", "-", "--replace", "--snapshot", "s1"},
                                  {{"SKUA_URL", scripted.url()}}, R"({"id": "A"})")
                              .wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  const std::vector<std::string> requests = scripted.requests.entries();
  ASSERT_EQ(requests.size(), 6);
  EXPECT_THAT(requests[2], HasSubstr("Idempotency-Key: "));
  EXPECT_THAT(std::vector(requests.begin() + 3, requests.end()), testing::Each(requests[2]));
}

TEST(Connection, TheLocalServerIsFoundAndItsTokenGoesNowhereElse) {
  const TempDir data;
  Environment environment{{"SKUA_DATA", data.path()}};
  Process local({"serve", "--listen", "127.0.0.1:0"}, environment);
  await_server(local, data.path());
  EXPECT_EQ(Process({"status"}, environment).wait().status, 0);

  const ScriptedServer other({http_reply(200, "<html>")});
  environment["SKUA_URL"] = other.url();
  EXPECT_THAT(Process({"status"}, environment).wait().err, HasSubstr("not Skua's"));
  EXPECT_THAT(other.requests.entries(), testing::ElementsAre(Not(HasSubstr("Authorization"))));
}

}  // namespace
}  // namespace skua::e2e
