#include "core/jobs/job_record.hpp"

#include <gtest/gtest.h>

#include "core/base/archive.hpp"
#include "core/jobs/retry.hpp"

namespace skua {
namespace {

constexpr Micros kStart = 1'798'761'600 * kSecond;
constexpr JobTiming kHourly{kHour};

class Record : public testing::Test {
 protected:
  Record() { record.period_start = kStart; }

  void fail_at(Micros time) {
    record.begin(Trigger::Request, kHourly, time);
    record.end(Problem(Fault::Internal, "x", "broken\n\xff"), time);
  }
  void succeed_at(Micros time) {
    record.begin(Trigger::Request, kHourly, time);
    record.end(JobResult{"fine", "cursor"}, time);
  }

  JobRecord record;
};

TEST(Retry, PausesDoubleUpToFiveMinutes) {
  EXPECT_EQ(retry_pause(1), kSecond);
  EXPECT_EQ(retry_pause(4), 8 * kSecond);
  EXPECT_EQ(retry_pause(10), 5 * kMinute);
  EXPECT_EQ(retry_pause(4'000'000'000), 5 * kMinute);
}

TEST_F(Record, IsDueOnePeriodAfterItWasFirstSeen) {
  EXPECT_EQ(record.trigger(kHourly, kStart, kStart + kHour - 1), std::nullopt);
  EXPECT_EQ(record.trigger(kHourly, kStart, kStart + kHour), Trigger::Schedule);
  EXPECT_EQ(record.trigger({}, kStart, kStart + 1000 * kDay), std::nullopt);
}

TEST_F(Record, OneRunSettlesAllMissedPeriods) {
  const Micros back = kStart + 3 * kDay;
  EXPECT_EQ(record.trigger(kHourly, back, back), Trigger::CatchUp);
  succeed_at(back);
  EXPECT_EQ(record.due(kHourly), back + kHour);
}

TEST_F(Record, ARunOnRequestLeavesTheScheduleAlone) {
  succeed_at(kStart + kMinute);
  EXPECT_EQ(record.due(kHourly), kStart + kHour);
}

TEST_F(Record, FailuresAreRetriedUntilOneRunSucceeds) {
  succeed_at(kStart);
  fail_at(kStart + kMinute);
  fail_at(kStart + kMinute);
  EXPECT_EQ(record.history.front().message, "broken \uFFFD");
  EXPECT_EQ(record.memo, "cursor");
  EXPECT_EQ(record.due(kHourly), kStart + kMinute + 2 * kSecond);
  EXPECT_EQ(record.trigger(kHourly, kStart, kStart + 2 * kMinute), Trigger::Retry);
  succeed_at(kStart + 2 * kMinute);
  EXPECT_EQ(record.due(kHourly), kStart + kHour);
}

TEST_F(Record, ARunThatNeverEndedIsRetried) {
  record.begin(Trigger::Schedule, kHourly, kStart + kHour);
  EXPECT_EQ(record.trigger(kHourly, kStart, kStart + kDay), std::nullopt);
  auto read = decode<JobRecord>(encode(record));
  read.recover(kStart + kHour + kMinute);
  EXPECT_EQ(read.history.front().state, RunState::Interrupted);
  EXPECT_EQ(read.due(kHourly), kStart + kHour + kMinute + kSecond);
}

TEST_F(Record, HistoryKeepsTheNewestRuns) {
  for (int n = 0; n < 120; ++n) succeed_at(kStart + n);
  EXPECT_EQ(record.history.size(), JobRecord::kRunsKept);
  EXPECT_EQ(record.history.front().number, 120);
}

TEST_F(Record, AClockThatIsSetBackDelaysNothing) {
  const Micros earlier = kStart - 365 * kDay;
  fail_at(kStart);
  record.follow_clock(earlier);
  EXPECT_EQ(record.due(kHourly), earlier + kSecond);
  EXPECT_EQ(record.period_start, earlier);
}

}  // namespace
}  // namespace skua
