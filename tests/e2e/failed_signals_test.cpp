// Erasing a user whose signals were rejected.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "adapters/sqlite/storage.hpp"
#include "core/base/secrets.hpp"
#include "core/batches/part.hpp"
#include "e2e/minio_server.hpp"
#include "e2e/signals.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

class FailedSignals : public CatalogTest {
 protected:
  bool is_on_disk(std::string_view bytes) const {
    return std::ranges::any_of(
        std::filesystem::recursive_directory_iterator(server.data()), [&](const auto& file) {
          return file.is_regular_file() && !file.path().filename().string().starts_with("audit") &&
                 read_file(file.path()).find(bytes) != std::string::npos;
        });
  }

  std::string start_replay(std::string_view request) const {
    return "/batches/v1/default/replays/" + server.post("/batches/v1/default/replays", request)["id"].str();
  }
  void await(const std::string& replay) const {
    ASSERT_TRUE(eventually([&] { return server.get(replay)["state"] == R"("done")"; }));
  }

  /// The rejections of the site's log as they are stored, compressed.
  std::vector<std::string> rejections() const {
    std::vector<std::string> packed;
    for (const LogRecord& record :
         sqlite::open_log(server.data() / "sites/default/log.db")->read({.with_body = false})) {
      if (record.kind == RecordKind::Outcome)
        packed.push_back(decode<WriteHead>(record.head).packed_rejections);
    }
    return packed;
  }
};

TEST_F(FailedSignals, OfAnErasedUserLeaveNoIdOrErrorBehind) {
  const auto post = [&](std::string_view user, std::string_view word) {
    return tracking_id(post_signals(
        server, fmt::format(R"({{"id": "{1}-id", "type": "a", "user_id": "{0}", "timestamp": "{1}-time"}})",
                            user, word)));
  };
  const std::vector<std::string> batches{post("ann", "private"), post("ann", "private"),
                                         post("bob", "other")};
  const std::string replay = start_replay("{}");
  await(replay);
  const auto shown = [&] {
    std::string all = server.get(replay).body;
    for (const std::string& batch : batches)
      all += server.get("/streaming-status/v1/default/" + batch).ok().json();
    for (const std::string& packed : rejections()) all += *unpack(packed).bytes;
    return all;
  };
  ASSERT_THAT(shown(), testing::AllOf(HasSubstr("private-id"), HasSubstr("private-time")));
  server.remove("/batches/v1/default/" + batches[0]).ok();
  server.remove("/signals/v1/default/users/ann").ok();
  EXPECT_THAT(shown(), Not(HasSubstr("private")));
  EXPECT_FALSE(is_on_disk("private-"));
  EXPECT_THAT(server.get(replay).body, HasSubstr("other-time"));
}

TEST_F(FailedSignals, ThatWereDiscardedLeaveTheObjectThatTheyShared) {
  server.set_config("batches: {local_bytes: 1}");
  server.restart();
  // Two parts, each of one user.
  std::string body;
  for (int n = 0; n < 4096; ++n)
    body += R"({"user_id": "ann"})"
            "\n";
  const std::string batch =
      tracking_id(post_signals(server, body + R"({"type": "a", "user_id": "bob", "count": -1})"));
  server.post("/control/v1/default/jobs/batches.archive/run").ok();
  server.remove("/batches/v1/default/" + batch + "?code=required").ok();
  const std::string of_ann = rejections().front();
  server.remove("/signals/v1/default/users/ann").ok();
  EXPECT_FALSE(is_on_disk(of_ann));
  EXPECT_THAT(server.get("/batches/v1/default/" + batch + "/failed").lines(), SizeIs(1));
}

TEST_F(FailedSignals, ThatTheLogHasTrimmedLieInNoFreePage) {
  // Too random to be compressed, and longer than a page.
  std::string noise;
  while (noise.size() < 200'000) noise += random_hex(32);
  post_signals(server, fmt::format(R"({{"user_id": "ann", "note": "{}"}})", noise)).ok();
  const std::string piece = rejections().front().substr(50'000, 32);
  ASSERT_TRUE(is_on_disk(piece));
  site.put("product", R"({"id": "A1"})").ok();
  server.set_config("log: {max_age: 1ms}\ncheckpoint: {every: 20ms}");
  server.restart();
  ASSERT_TRUE(eventually([&] { return rejections().empty(); }));
  server.remove("/signals/v1/default/users/ann").ok();
  EXPECT_FALSE(is_on_disk(piece));
}

TEST_F(FailedSignals, AreNotBroughtBackByAReplayThatRunsDuringTheirErasure) {
  server.put("/signals/v1/default/schema", "schema: {shop: {type: string, required: true}}").ok();
  std::string body;
  for (int n = 0; n < 20'000; ++n) body += click_line("", n % 2 == 0 ? "ann" : "bob");
  post_signals(server, body).ok();
  server.put("/signals/v1/default/schema", "schema: {shop: {type: string, required: false}}").ok();
  const std::string replay = start_replay("{}");
  server.remove("/signals/v1/default/users/ann").ok();
  await(replay);
  EXPECT_EQ(signal_rows(server, "SELECT user_id, count(*) FROM signals GROUP BY 1"), R"([["bob", 10000]])");
}

TEST_F(FailedSignals, OfAnErasedUserLeaveNoBytesOnDisk) {
  const auto lies_on_disk = [&](const std::string& bytes) { return is_on_disk(bytes); };
  const std::string discarded = tracking_id(post_signals(server, R"({"user_id": "ann", "query": "old"})"));
  server.remove("/batches/v1/default/" + discarded).ok();
  const std::string mixed = tracking_id(post_signals(server, R"([{"user_id": "ann"}, {"user_id": "bob"}])"));
  const std::vector<std::string> before = rejections();
  ASSERT_THAT(before, SizeIs(2));
  ASSERT_TRUE(std::ranges::all_of(before, lies_on_disk));

  EXPECT_EQ(server.remove("/signals/v1/default/users/ann")["failedRecords"], "1");
  EXPECT_TRUE(std::ranges::none_of(before, lies_on_disk));
  for (const std::string& packed : rejections()) EXPECT_THAT(*unpack(packed).bytes, Not(HasSubstr("ann")));
  server.crash_and_restart();
  EXPECT_THAT(server.get("/batches/v1/default/" + mixed + "/failed").lines(), SizeIs(1));
}

}  // namespace
}  // namespace skua::e2e
