#include <gmock/gmock.h>

#include "core/signals/cells.hpp"
#include "core/signals/manifest.hpp"
#include "core/signals/pages.hpp"
#include "core/signals/signal.hpp"

namespace skua::signals {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Compaction, KeepsABusyDayInFewFilesAndRewritesARowFewTimes) {
  constexpr uint64_t kRuns = 96;
  for (const uint64_t arriving : {5, 10'000, 200'000}) {
    Manifest day;
    uint64_t written = 0;
    for (uint64_t run = 0; run < kRuns; ++run) {
      TableFile merged{std::to_string(run), arriving};
      for (const TableFile& file : files_to_absorb(day.files, arriving)) {
        merged.rows += file.rows;
        day.remove({file.key});
      }
      day.files.push_back(merged);
      written += merged.rows;
      EXPECT_LE(day.files.size(), arriving == 5 ? 1 : 6) << arriving;
    }
    if (arriving > 5) {
      EXPECT_LE(written, 8 * kRuns * arriving) << arriving;
    }
  }
}

TEST(Manifest, IsReadBackUnderAnotherFolderButNotFromANewerSkua) {
  Manifest manifest{.tag = "ab"};
  manifest.positions["log"] = {"log", 7, 1234};
  manifest.files = {{"a/raw/1.parquet", 3, 100, 5, 9, true, 77},
                    {"a/compacted/2.parquet", 4, 200, 6, 6, false}};
  std::string text = manifest.text("a/");
  const Manifest moved = Manifest::parse(text, "b/");
  EXPECT_EQ(moved.files.front(), (TableFile{"b/raw/1.parquet", 3, 100, 5, 9, true, 77}));
  EXPECT_EQ(moved.text("b/"), text);
  text.replace(text.find(":1,"), 3, ":2,");
  EXPECT_THAT([&] { Manifest::parse(text, "a/"); }, ThrowsMessage<Problem>(HasSubstr("a newer Skua")));
}

TEST(Cells, TakeTimesThatEveryReaderCanShow) {
  const auto time = [](std::string_view json) { return time_in(JsonDocument(json).root(), "due"); };
  EXPECT_EQ(time("1500"), 1'500'000);
  EXPECT_EQ(time(R"("1500.5")"), 1'500'500);
  EXPECT_EQ(time(R"("1970-01-01 01:00:01.5+01:00")"), 1'500'000);
  for (const char* bad :
       {"253402300800000", "-1e15", "1e300", R"("9999-12-31T23:59:59-01:00")", "true", "[]"})
    EXPECT_THROW(time(bad), Problem) << bad;
}

TEST(Erasure, TakesAFailedSignalOnlyIfItIsTheUsers) {
  const Schema schema = Schema().extended(JsonDocument(R"({"mapping": {"who.ref": "user_id"}})").root());
  const auto is_theirs = [&](std::string_view signal, std::string_view user) {
    return mentions(signal, schema, column::kUser, user);
  };
  for (const char* signal :
       {R"({"params": {"userId": 1}})", R"({"who": {"ref": "1"}})", R"({"params.user_id": "1"})",
        R"({"params": "{\"user_id\": \"1\"}"})", R"({"user_id": "1", "cut)"})
    EXPECT_TRUE(is_theirs(signal, "1")) << signal;
  EXPECT_FALSE(is_theirs(R"({"user_id": "12", "count": 1, "doc_id": "1", "ranks": [1], "f": 1})", "1"));
  EXPECT_TRUE(is_theirs(R"({"shopper": "ann@example.com"})", "ann@example.com"));
}

TEST(DailyAllowance, ComesBackOverADayAndBoundsAllAddressesTogether) {
  constexpr DailyAllowance::Limits kLimits{.each = 100, .all = 1000};
  DailyAllowance allowance;
  EXPECT_FALSE(allowance.take("a", 101, kLimits, kDay));
  EXPECT_TRUE(allowance.take("a", 100, kLimits, kDay));
  EXPECT_FALSE(allowance.take("a", 1, kLimits, kDay));
  EXPECT_FALSE(allowance.take("a", 51, kLimits, kDay + 12 * kHour));
  EXPECT_TRUE(allowance.take("a", 50, kLimits, kDay + 12 * kHour));
  int taken = 0;
  for (int address = 0; address < 50; ++address)
    taken += allowance.take(std::to_string(address), 100, kLimits, 9 * kDay) ? 1 : 0;
  EXPECT_EQ(taken, 10);
}

TEST(Crowds, AdmitAFewShoppersFromAnAddressForEachItemAndQuery) {
  Crowds crowds;
  for (const char* shopper : {"ann", "bob", "ann"})
    EXPECT_TRUE(crowds.admits("here", {shopper, "A1", "tea"}, 2, kDay));
  EXPECT_FALSE(crowds.admits("here", {"cy", "A1", ""}, 2, kDay));
  EXPECT_FALSE(crowds.admits("here", {"", "A1", ""}, 2, kDay));
  EXPECT_FALSE(crowds.admits("here", {"cy", "B2", " TEA"}, 2, 30 * kDay));
  EXPECT_TRUE(crowds.admits("here", {"cy", "B2", "coffee"}, 2, kDay));
  EXPECT_TRUE(crowds.admits("there", {"cy", "A1", "tea"}, 2, kDay));
  EXPECT_TRUE(crowds.admits("here", {"cy", "A1", "tea"}, 0, kDay));
  EXPECT_TRUE(crowds.admits("here", {"cy", "A1", "tea"}, 2, 32 * kDay));
}

}  // namespace
}  // namespace skua::signals
