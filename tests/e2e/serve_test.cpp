// Starting the server: its config, its data folder and the files in it.

#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <future>

#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// What a server that must not start says.
std::string refusal(const fs::path& data, std::vector<std::string> arguments = {"--listen", "127.0.0.1:0"}) {
  arguments.insert(arguments.begin(), {"serve", "--data", data});
  const Outcome outcome = Process(arguments).wait();
  EXPECT_THAT(outcome.status, AllOf(testing::Gt(0), testing::Lt(126))) << outcome;
  return outcome.err;
}

fs::perms mode_of(const fs::path& path) { return fs::status(path).permissions(); }

TEST(Serve, ABadConfigIsRefusedWithItsLine) {
  const TempDir folder;
  const std::map<std::string, std::string> configs{{"body_byte", "limits:\n  body_byte: 1MiB"},
                                                   {"lisen", "\nlisen: 127.0.0.1:0"},
                                                   {"token_age", "\ntoken_age: soon"},
                                                   {"NOT_SET", "\nlog_level: ${NOT_SET}"}};
  for (const auto& [cause, config] : configs) {
    EXPECT_THAT(refusal(folder.path() / "data", {"--config", folder.write("skua.yaml", config)}),
                AllOf(HasSubstr(cause), HasSubstr("line 2")));
  }
  EXPECT_THAT(refusal(folder.path() / "data", {"--config", "absent.yaml"}), HasSubstr("absent.yaml"));
}

TEST(Serve, MakesAPrivateFolderAndAnAdminTokenThatLasts) {
  const TempDir folder;
  const fs::path data = folder.path() / "new/data";
  const std::string config = folder.write("skua.yaml", "data: ${WHERE}/data\nlisten: 127.0.0.1:0");
  std::string token;
  for (const int signal : {SIGTERM, SIGINT}) {
    fs::remove(data / "address");
    Process process({"serve", "--config", config}, {{"WHERE", data.parent_path()}});
    const std::string url = await_server(process, data);
    if (token.empty()) std::ifstream(data / "admin.token") >> token;
    EXPECT_EQ(Client(url, token).get("/sites/v1")["sites"].pluck("name"), R"(["default"])");
    EXPECT_THAT(process.output(), Not(HasSubstr(token)));
    process.signal(signal);
    EXPECT_EQ(process.wait().status, 0);
  }
  EXPECT_EQ(mode_of(data), fs::perms::owner_all);
  EXPECT_EQ(mode_of(data / "admin.token"), fs::perms::owner_read | fs::perms::owner_write);
}

using Running = CatalogTest;

TEST_F(Running, ASecondServerOnTheSameFolderOrPortIsRefused) {
  const std::string address = read_file(server.data() / "address");
  EXPECT_THAT(refusal(server.data()), HasSubstr("in use"));
  const std::string listen = server.url().substr(server.url().rfind('/') + 1);
  EXPECT_THAT(refusal(server.folder().path() / "other", {"--listen", listen}), HasSubstr(listen));
  EXPECT_EQ(read_file(server.data() / "address"), address);
  EXPECT_EQ(site.put("product", R"({"id": "A"})"), 200);
}

TEST_F(Running, AnUnknownAddressOrMethodGetsAProblemDocument) {
  EXPECT_EQ(server.get("/nothing/here").json()["status"], "404");
  const Reply reply = server.remove(site.path("find"));
  EXPECT_EQ(reply.json()["status"], "405");
  EXPECT_THAT(reply.headers.at("allow"), HasSubstr("GET"));
  EXPECT_EQ(server.get(site.path("streaming-view", "product/%ff%zz")), 400);
  EXPECT_EQ(server.post(site.snapshots(), "{").json()["code"], R"("invalid_json")");
}

TEST_F(Running, ASiteForWhichThereAreTooFewFilesIsRefusedAndLeavesNothing) {
  server.process().limit_open_files(192);
  for (int number = 2; number <= 8; ++number) make_site(server, fmt::format("shop{}", number));
  EXPECT_EQ(server.put("/sites/v1/ninth").json()["code"], R"("too_many_sites")");
  EXPECT_FALSE(fs::exists(server.data() / "sites/ninth"));
  EXPECT_EQ(server.put("/sites/v1/shop2"), 200);
  EXPECT_EQ(site.put("product", R"({"id": "A"})", "wait=find"), 200);
}

TEST_F(Running, StoppingDoesNotWaitForAllOfAnEndlessBatch) {
  std::string body = products(0, 1);
  while (body.size() < size_t{64} << 20) body += "{\"id\":[]}\n";
  auto reply = std::async(std::launch::async, [&] { return site.put("product", body); });
  ASSERT_TRUE(eventually([&] { return site.count("product") == 1; }));
  server.stop();
  EXPECT_EQ(reply.get().json()["code"], R"("stopping")");
}

class DataFiles : public CatalogTest, public testing::WithParamInterface<const char*> {
 protected:
  DataFiles() {
    site.put("product", products(0, 100)).ok();
    server.stop();
  }

  /// Why the site does not come up, while its file has these bytes at this offset.
  std::string refusal_with(size_t offset, const std::string& bytes) {
    const fs::path file = server.data() / "sites/default" / GetParam();
    const std::string sound = read_file(file);
    const std::string changed = std::string(sound).replace(offset, bytes.size(), bytes);
    std::ofstream(file, std::ios::binary) << changed;
    std::string said = refusal(server.data());
    EXPECT_TRUE(read_file(file) == changed) << "a file that is refused must be left alone";
    std::ofstream(file, std::ios::binary) << sound;
    return said;
  }
};

TEST_P(DataFiles, ANewerOrDamagedOneIsRefusedByName) {
  constexpr size_t kSqliteUserVersion = 60;
  EXPECT_THAT(refusal_with(kSqliteUserVersion, {0, 0, 0, 99}),
              AllOf(HasSubstr(GetParam()), HasSubstr("newer"), HasSubstr("99")));
  EXPECT_THAT(refusal_with(0, "not a database"), AllOf(HasSubstr(GetParam()), HasSubstr("damaged")));
  server.start();
  EXPECT_EQ(site.count("product"), 100);
}

INSTANTIATE_TEST_SUITE_P(Site, DataFiles, testing::Values("log.db", "site.db", "signals.db", "snapshot-2.db"),
                         [](const auto& test) {
                           const std::string_view name = test.param;
                           return std::string(name.substr(0, name.find_first_of(".-")));
                         });

}  // namespace
}  // namespace skua::e2e
