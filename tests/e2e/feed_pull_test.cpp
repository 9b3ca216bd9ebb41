// `skua feed pull` against a scripted server, for the faults that a real one does not show on demand.

#include <fmt/format.h>

#include <csignal>
#include <fstream>

#include "compressors.hpp"
#include "core/base/secrets.hpp"
#include "e2e/harness.hpp"
#include "e2e/listeners.hpp"

namespace skua::e2e {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using Replies = std::vector<std::string>;

Replies operator+(Replies first, const Replies& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Pull : public testing::Test {
 protected:
  static std::string entry(const ScriptedServer& host, const std::string& name, const std::string& bytes,
                           int records = 2) {
    return fmt::format(
        R"({{"name": "{}", "url": "{}/f?signature=hush", "format": "jsonl", "records": {}, "bytes": {}, "sha256": "{}"}})",
        name, host.url(), records, bytes.size(), sha256_hex(bytes));
  }

  static std::string listing(const std::string& files, const std::string& date = "2027-01-02") {
    return http_reply(200, fmt::format(R"({{"snapshotDate": "{0}", "deltasFrom": "{0}T00", "files": [{1}]}})",
                                       date, files));
  }

  /// The three listings, with one file of products.
  Replies one_file(const ScriptedServer& host, const std::string& name = "products/p.jsonl.gz") const {
    return {listing(entry(host, name, packed)), listing(""), listing("")};
  }

  Process start(const ScriptedServer& api) const {
    return Process({"feed", "pull", copy}, {{"SKUA_URL", api.url()}, {"SKUA_TOKEN", "shop-1.token"}});
  }

  std::string cut_after(size_t bytes) const {
    const std::string whole = http_reply(200, packed);
    return whole.substr(0, whole.size() - packed.size() + bytes);
  }

  std::string rest_from(size_t offset) const {
    return http_reply(
        206, packed.substr(offset),
        fmt::format("Content-Range: bytes {}-{}/{}\r\n", offset, packed.size() - 1, packed.size()));
  }

  TempDir folder;
  fs::path copy = folder.path() / "copy";
  std::string lines = "{\"id\":\"A\"}\n{\"id\":\"B\"}\n";
  std::string packed = gzip(lines);
};

TEST_F(Pull, AppliesEachKeysLastDelta) {
  const std::string prices = gzip(R"({"id":"A","price":1}
{"id":"A","region":"x","price":2}
{"id":"A","sku":"x","price":3}
)");
  const std::string first = gzip(R"({"feed":"products","op":"remove","id":"A"}
{"feed":"products","op":"upsert","id":"C"}
{"feed":"price-availability","op":"upsert","id":"A","sku":"x","price":4}
)");
  const std::string second = gzip(R"({"feed":"products","op":"upsert","id":"A","op":"its own"}
{"feed":"products","op":"remove","id":"C"}
{"feed":"price-availability","op":"upsert","id":"A","sku":"x","price":5.10}
{"feed":"price-availability","op":"remove","id":"A"}
)");
  const ScriptedServer host(
      {http_reply(200, packed), http_reply(200, prices), http_reply(200, first), http_reply(200, second)});
  const ScriptedServer api({listing(entry(host, "p", packed)), listing(entry(host, "o", prices, 3)),
                            listing(entry(host, "z", first, 3) + "," + entry(host, "a", second, 4))});
  const Outcome outcome = start(api).wait();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(read_file(copy / "products.jsonl"), "{\"id\":\"B\"}\n{\"id\":\"A\",\"op\":\"its own\"}\n");
  EXPECT_EQ(read_file(copy / "price-availability.jsonl"),
            "{\"id\":\"A\",\"region\":\"x\",\"price\":2}\n{\"id\":\"A\",\"sku\":\"x\",\"price\":5.10}\n");
  EXPECT_THAT(api.requests.entries()[2], HasSubstr("GET /feeds/v1/shop/deltas?from=2027-01-02T00&"));
  EXPECT_THAT(host.requests.entries()[0], Not(HasSubstr("shop-1.token")));
}

TEST_F(Pull, ResumesAfterABreakAnExpiredUrlAndAKill) {
  const ScriptedServer host({cut_after(10), http_reply(403), "", rest_from(10)});
  const ScriptedServer api(one_file(host) + one_file(host) + one_file(host) + one_file(host) +
                           one_file(host));
  Process killed = start(api);
  host.requests.await(3);
  EXPECT_THAT(start(api).wait().err, HasSubstr("another pull is using"));
  killed.signal(SIGKILL);
  EXPECT_THAT(killed.wait().err, Not(HasSubstr("hush")));
  EXPECT_FALSE(fs::exists(copy / "files"));

  const Outcome outcome = start(api).wait();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(host.requests.entries().at(3), HasSubstr("Range: bytes=10-"));
  EXPECT_EQ(read_file(copy / "products.jsonl"), lines);
  EXPECT_TRUE(fs::is_empty(copy / ".skua-feed"));
}

TEST_F(Pull, StartsAfreshIfAResumedFileIsWrong) {
  std::string wrong = cut_after(10);
  wrong.back() ^= 1;
  const ScriptedServer host({wrong, rest_from(10), http_reply(200, packed)});
  const ScriptedServer api(one_file(host) + one_file(host));
  EXPECT_EQ(start(api).wait().status, 0);
  EXPECT_EQ(read_file(copy / "files/products/p.jsonl.gz"), packed);
}

TEST_F(Pull, KeepsTheOldCopyIfAChecksumStaysWrong) {
  const std::string promised = gzip("{\"id\":\"C\"}\n");
  const std::string other = http_reply(200, gzip("{\"id\":\"D\"}\n"));
  const ScriptedServer host({http_reply(200, packed), other, http_reply(200, promised + "more"), other});
  const Replies next{listing(entry(host, "products/p.jsonl.gz", promised)), listing(""), listing("")};
  const ScriptedServer api(one_file(host) + next + next + next);
  ASSERT_EQ(start(api).wait().status, 0);
  const Outcome outcome = start(api).wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("files/products/p.jsonl.gz does not have the listed SHA-256"));
  EXPECT_EQ(read_file(copy / "products.jsonl"), lines);
  EXPECT_EQ(read_file(copy / "files/products/p.jsonl.gz"), packed);
}

TEST_F(Pull, RefusesAFileWithOtherLinesThanListed) {
  const ScriptedServer host({http_reply(200, packed)});
  const ScriptedServer api({listing(entry(host, "p", packed, 3)), listing(""), listing("")});
  EXPECT_THAT(start(api).wait().err, HasSubstr("files/p has 2 lines, and not the 3 listed"));
  EXPECT_FALSE(fs::exists(copy / "products.jsonl"));
}

TEST_F(Pull, StartsFromTheNewSnapshotAfterA410) {
  const ScriptedServer host({http_reply(200, packed)});
  const std::string stale = entry(host, "old", "never fetched");
  const ScriptedServer api(
      Replies{listing(stale, "2026-12-01"), listing("", "2026-12-01"),
              http_reply(410, R"({"code": "expired", "detail": "those deltas are gone"})"),
              listing(stale, "2026-12-01"), listing("")} +
      one_file(host));
  const Outcome outcome = start(api).wait();
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(read_file(copy / "products.jsonl"), lines);
  EXPECT_EQ(Doc(read_file(copy / "manifest.json"))["snapshotDate"].str(), "2027-01-02");
}

TEST_F(Pull, MendsLocalDamageAndDownloadsNothingTwice) {
  const ScriptedServer host({http_reply(200, packed), http_reply(200, packed)});
  const ScriptedServer api(one_file(host) + one_file(host) + one_file(host));
  ASSERT_EQ(start(api).wait().status, 0);
  std::ofstream(copy / "manifest.json") << "{half";
  fs::remove(copy / "products.jsonl");
  EXPECT_THAT(start(api).wait().out, HasSubstr("downloaded 0 of 1 files"));
  EXPECT_EQ(read_file(copy / "products.jsonl"), lines);

  std::ofstream(copy / "files/products/p.jsonl.gz") << std::string(packed.size(), 'x');
  std::ofstream(copy / "products.jsonl") << "edited";
  EXPECT_THAT(start(api).wait().out, HasSubstr("downloaded 1 of 1 files"));
  EXPECT_EQ(read_file(copy / "products.jsonl"), lines);
}

TEST_F(Pull, WritesNothingThatIsNotItsOwn) {
  const ScriptedServer host({});
  const ScriptedServer api(one_file(host) + one_file(host, "../../../outside"));
  fs::create_directory(copy);
  std::ofstream(copy / "products.jsonl") << "mine";
  EXPECT_THAT(start(api).wait().err, HasSubstr("products.jsonl is not from a pull"));
  EXPECT_THAT(start(api).wait().err, HasSubstr("bad name"));
  EXPECT_EQ(read_file(copy / "products.jsonl"), "mine");
  EXPECT_THAT(host.requests.entries(), testing::IsEmpty());
}

}  // namespace
}  // namespace skua::e2e
