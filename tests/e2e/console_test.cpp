// The routes behind the console. Its pages are tested in Chromium, in console/tests.

#include "e2e/sign_in.hpp"
#include "e2e/websocket.hpp"

namespace skua::e2e {
namespace {

class Console : public ServerTest {
 protected:
  std::string new_code() const {
    const std::string path = server.post("/auth/v1/console/links").ok()["path"].str();
    return R"({"code": ")" + path.substr(path.find('=') + 1) + R"("})";
  }
  Reply redeem(const std::string& code) const {
    return server.as("").post("/auth/v1/console/sessions", code);
  }
  Reply import(std::string_view file, std::string_view query = {}) const {
    return server.post(site.path("imports", {}, query), file);
  }
};

TEST_F(Console, ServesItsFilesToAnyoneUnderAStrictPolicy) {
  const Client stranger = server.as("");
  const Reply page = stranger.get("/");
  EXPECT_THAT(page.body, testing::HasSubstr("/assets/console.js"));
  EXPECT_THAT(page.headers.at("content-security-policy"),
              testing::AllOf(testing::HasSubstr("default-src 'none'; script-src 'self';"),
                             testing::Not(testing::HasSubstr("unsafe"))));
  EXPECT_EQ(stranger.get("/console/default/item?id=A1").body, page.body);
  EXPECT_EQ(stranger.get("/assets/console.js").headers.at("content-type"), "text/javascript; charset=utf-8");
  EXPECT_EQ(stranger.get("/assets/openapi.json").status, 404);
}

TEST_F(Console, TradesACodeOnceForASessionThatOutlivesARestart) {
  const std::string code = new_code();
  const std::string unused = new_code();
  const std::string token = redeem(code).ok()["token"].str();
  EXPECT_EQ(redeem(code).status, 401);

  server.restart();
  EXPECT_EQ(redeem(unused).status, 401);
  EXPECT_EQ(server.as(token).get("/sites/v1").status, 200);
  std::string prolonged = token;
  prolonged.at(token.find('.') + 1) = '9';
  EXPECT_EQ(server.as(prolonged).get("/sites/v1").status, 401);
}

TEST_F(Console, SigningOutEndsEveryCopyOfThatSessionAndTheAdminTokenEndsAll) {
  const std::string token = sign_in(server);
  const Client leaving = server.as(token);
  const Client staying = server.as(sign_in(server));
  WebSocket copy(server, "/control/v1", token);
  EXPECT_EQ(leaving.remove("/auth/v1/console/sessions")["ended"], R"("this")");
  EXPECT_EQ(copy.close_code(), 4401);
  server.as(sign_in(server)).remove("/auth/v1/console/sessions").ok();
  server.crash_and_restart();
  EXPECT_EQ(leaving.get("/sites/v1"), 401);
  EXPECT_EQ(staying.get("/sites/v1"), 200);

  const std::string unused = new_code();
  EXPECT_EQ(server.remove("/auth/v1/console/sessions")["ended"], R"("all")");
  EXPECT_EQ(redeem(unused), 401);
  EXPECT_EQ(staying.get("/sites/v1"), 401);
  EXPECT_EQ(server.as(sign_in(server)).get("/sites/v1"), 200);
}

TEST_F(Console, ImportsAFileAfterADryRunThatWritesNothing) {
  constexpr std::string_view kFile = "ref,Title,Weight\n01,Tea,0.25\n02,Mug,0.4\n";
  const std::string options = "options=" + escape(R"({"id": "ref"})");
  const Doc trial = import(kFile, options + "&dryRun=true").ok();
  EXPECT_EQ(trial["columns"].pluck("property"), R"(["id", "name", "weight"])");
  EXPECT_EQ(trial["columns"].pluck("isNew"), "[false, false, true]");
  EXPECT_EQ(trial["examples"]["added"], R"(["01", "02"])");
  EXPECT_EQ(site.count("product"), 0);

  EXPECT_EQ(import(kFile, options).ok()["counts"]["changed"], "2");
  EXPECT_EQ(site.find_ids("query=mug"), R"(["02"])");
  EXPECT_EQ(import("id,name\n01,Tea\n", "sync=true&dryRun=true").ok()["examples"]["deleted"], R"(["02"])");
  EXPECT_EQ(site.count("product"), 2);
}

TEST_F(Console, RefusesAnImportWithItsCause) {
  const Reply idless = import("colour\nred\nred\n", "name=colours.csv");
  EXPECT_EQ(idless.status, 400);
  EXPECT_THAT(idless.body, testing::HasSubstr("--id"));
  EXPECT_EQ(import("id\n1\n", "options=" + escape(R"({"sheets": "A"})")).json()["field"].str(), "options");
  EXPECT_EQ(import("id\n1\n", "mapping=absent").status, 404);

  EXPECT_EQ(site.count("product"), 0);
}

}  // namespace
}  // namespace skua::e2e
