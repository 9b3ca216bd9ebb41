#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/alerts/rejection_trend.hpp"
#include "core/alerts/watches.hpp"
#include "core/base/archive.hpp"

namespace skua {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Book : public testing::Test {
 protected:
  Book() { settings.slack_webhook = "https://hook.example"; }

  /// Lets time pass, and calls `look` each second.
  void pass(Micros time, const std::function<void()>& look = [] {}) {
    for (const Micros end = now + time; now < end;) {
      now += kSecond;
      look();
      book.settle(settings, now);
    }
  }

  /// Delivers what the channel is owed, and gives the titles.
  std::vector<std::string> sent(Channel channel = Channel::Slack) {
    std::vector<std::string> titles;
    while (const Alert* alert = book.owed(channel)) {
      titles.push_back(alert->notice("s").title.substr(std::string_view("[Skua s] ").size()));
      book.delivered(channel, alert->id, alert->news);
    }
    return titles;
  }

  const Alert& newest() const { return book.alerts().begin()->second; }

  Micros now = 1'798'761'600 * kSecond;
  AlertSettings settings;
  AlertBook book;
  const Trouble down{{"down", "a"}, "a is down", "refused"};
};

TEST_F(Book, TellsOfAStartAndAnEndOnceEach) {
  pass(kHour, [&] { book.raise(down, now); });
  EXPECT_THAT(sent(), ElementsAre("Alert: a is down"));
  book = decode<AlertBook>(encode(book));
  book.raise({down.topic, down.summary, "timed out"}, now);
  EXPECT_EQ(newest().trouble.message, "timed out");
  EXPECT_THAT(sent(), IsEmpty());
  pass(kHour, [&] { book.clear(down.topic, now); });
  EXPECT_THAT(sent(), ElementsAre("Resolved: a is down"));
}

TEST_F(Book, RemindsDaily) {
  book.raise(down, now);
  sent();
  pass(kDay - kSecond);
  EXPECT_THAT(sent(), IsEmpty());
  pass(kSecond);
  EXPECT_THAT(sent(), ElementsAre("Reminder: a is down"));
}

TEST_F(Book, ATroubleThatComesAndGoesEndsUpAsOneAlert) {
  for (int round = 0; round < 100; ++round) {
    book.raise(down, now);
    pass(30 * kSecond, [&] { book.clear(down.topic, now); });
  }
  EXPECT_EQ(book.alerts().size(), 4);
  pass(kMinute);
  EXPECT_FALSE(newest().is_firing());
  pass(AlertBook::kRelapseWindow);
  book.raise(down, now);
  EXPECT_EQ(newest().relapses, 0);
}

TEST_F(Book, AChannelThatMissedTheStartGetsTheCauseWithTheEnd) {
  book.raise(down, now);
  book.clear(down.topic, now);
  pass(kMinute);
  EXPECT_THAT(book.owed(Channel::Slack)->notice("s").text,
              AllOf(HasSubstr("Recovered"), HasSubstr("refused")));
  EXPECT_THAT(sent(), ElementsAre("Resolved: a is down"));
}

TEST_F(Book, AnEndIsStillOwedIfItCameWhileTheStartWasBeingSent) {
  book.raise(down, now);
  book.clear(down.topic, now);
  pass(kMinute);
  book.delivered(Channel::Slack, 1, 1);
  EXPECT_THAT(sent(), ElementsAre("Resolved: a is down"));
}

TEST_F(Book, ANewChannelHearsOnlyOfWhatFires) {
  book.raise(down, now);
  book.raise({{"down", "b"}, "b is down", ""}, now);
  book.clear(down.topic, now);
  pass(kMinute);
  EXPECT_THAT(sent(Channel::Mail), ElementsAre("Alert: b is down"));
}

TEST_F(Book, ForgetsOldResolvedAlertsAndNoFiringOne) {
  book.raise(down, now);
  for (int n = 0; n < 300; ++n) {
    book.raise({{"other", std::to_string(n)}, "", ""}, now);
    book.clear({"other", std::to_string(n)}, now);
  }
  pass(5 * kSecond);
  EXPECT_EQ(book.alerts().size(), AlertBook::kResolvedKept + 1);
  EXPECT_THAT(book.firing("down"), ElementsAre("a"));
}

class Sinks : public Book {
 protected:
  void watch_for(Micros time) {
    pass(time, [&] { watch.look(board.all(), working, settings, book, now); });
  }

  SinkBoard board;
  std::set<std::string> working{"pg"};
  SinkWatch watch{now};
};

TEST_F(Sinks, ABlipIsNoAlert) {
  board.set_error("pg", "reset", now);
  watch_for(kSecond);
  board.set_error("pg", "", now);
  watch_for(kMinute);
  EXPECT_THAT(book.alerts(), IsEmpty());
}

TEST_F(Sinks, AnOutageIsOneAlertThatSaysWhy) {
  board.set_error("pg", "wrong password", now);
  board.set_lag("pg", 1, {5, now});
  watch_for(kHour);
  EXPECT_THAT(sent(), ElementsAre("Alert: the sink pg is down"));
  EXPECT_EQ(newest().trouble.message, "wrong password");
  board.set_error("pg", "", now);
  watch_for(5 * kSecond);
  board.set_lag("pg", 1, {});
  watch_for(kMinute);
  EXPECT_THAT(sent(), ElementsAre("Resolved: the sink pg is down"));
}

TEST_F(Sinks, AnOutageThatOutlastsARestartIsNotToldAgain) {
  board.set_error("pg", "refused", now);
  watch_for(kMinute);
  sent();
  watch = SinkWatch(now);
  working.clear();
  board.set_error("pg", "", now);
  watch_for(25 * kSecond);
  board.set_error("pg", "refused", now);
  watch_for(kMinute);
  EXPECT_THAT(sent(), IsEmpty());
}

TEST_F(Sinks, LagIsAnAlertOnlyWhenAChangeHasWaited) {
  pass(kMinute, [&] {
    board.set_lag("pg", 1, {1'000'000, now - kSecond});
    watch.look(board.all(), working, settings, book, now);
  });
  EXPECT_THAT(sent(), IsEmpty());
  board.set_paused("pg", true);
  watch_for(10 * kSecond);
  EXPECT_THAT(sent(), ElementsAre("Alert: the sink pg is behind"));
  EXPECT_THAT(newest().trouble.message, AllOf(HasSubstr("1000000"), HasSubstr("paused")));

  watch = SinkWatch(now);
  board.set_lag("pg", 1, {1'000'000, now});
  watch_for(kMinute);
  EXPECT_THAT(sent(), IsEmpty());
}

TEST_F(Sinks, OneThatWorksThroughABulkLoadHasLongerToCatchUp) {
  const auto work_for = [&](Micros time) {
    pass(time, [&] {
      board.set_moved("pg", now);
      watch.look(board.all(), working, settings, book, now);
    });
  };
  board.set_lag("pg", 1, {1'000'000, now});
  work_for(14 * kMinute);
  EXPECT_THAT(sent(), IsEmpty());
  work_for(2 * kMinute);
  EXPECT_THAT(sent(), ElementsAre("Alert: the sink pg is behind"));
}

TEST_F(Sinks, OneThatGetsStuckInABulkLoadIsSoonBehind) {
  board.set_lag("pg", 1, {1'000'000, now});
  board.set_moved("pg", now + kMinute);
  watch_for(kMinute + 8 * kSecond);
  EXPECT_THAT(sent(), IsEmpty());
  watch_for(4 * kSecond);
  EXPECT_THAT(sent(), ElementsAre("Alert: the sink pg is behind"));
}

TEST_F(Sinks, TheAlertsOfARemovedSinkAreResolved) {
  board.set_overtaken("pg", true);
  board.set_aside("pg", 2);
  watch_for(kSecond);
  EXPECT_THAT(sent(),
              ElementsAre("Alert: the sink pg was overtaken", "Alert: the sink pg has set rows aside"));
  pass(kMinute, [&] { watch.look({}, {}, settings, book, now); });
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Resolved"), HasSubstr("Resolved")));
}

class Rejections : public Book {
 protected:
  void take(uint64_t received, uint64_t rejected) {
    watch.look({received, rejected, "price", "wrong_type"}, settings, book, now);
  }
  void idle(Micros time) {
    pass(time, [&] { take(0, 0); });
  }

  /// A quality check after that many rejections.
  bool rises(uint64_t rejected) {
    RejectionTrend trend(memo);
    Receipt receipt;
    receipt.counts.rejected = rejected;
    trend.add(receipt);
    memo = trend.memo(now);
    return trend.rise(settings, book).has_value();
  }

  RejectionWatch watch{now};
  std::string memo;
};

TEST_F(Rejections, ABurstNeedsBothTheCountAndTheShare) {
  take(9, 9);
  idle(5 * kMinute);
  take(10'000, 99);
  EXPECT_THAT(sent(), IsEmpty());
  take(2, 2);
  EXPECT_THAT(newest().trouble.message, AllOf(HasSubstr("101 of 10002"), HasSubstr("'price': wrong_type")));
  idle(5 * kMinute - kSecond);
  EXPECT_TRUE(newest().is_firing());
  idle(5 * kSecond);
  EXPECT_FALSE(newest().is_firing());
}

TEST_F(Rejections, ARestartIsNoRecovery) {
  take(50, 50);
  watch = RejectionWatch(now);
  idle(4 * kMinute);
  EXPECT_TRUE(newest().is_firing());
  idle(2 * kMinute);
  EXPECT_FALSE(newest().is_firing());
}

TEST_F(Rejections, ATrendIsMoreThanTwiceThePeriodBefore) {
  EXPECT_FALSE(rises(9));
  EXPECT_FALSE(rises(18));
  EXPECT_TRUE(rises(37));
  EXPECT_FALSE(rises(37));
}

TEST_F(Rejections, ABurstIsNotToldAgainAsATrend) {
  take(50, 50);
  idle(15 * kMinute);
  EXPECT_FALSE(rises(50));
  idle(15 * kMinute);
  EXPECT_TRUE(rises(101));
}

TEST_F(Book, AJobThatCannotBeginIsLateButNotForDowntime) {
  JobStatuses jobs{{"j", {{kMinute}, {}}}};
  jobs["j"].record.period_start = now - kDay;
  const auto look = [&, start = now] { watch_jobs(jobs, start, book, now); };
  pass(kMinute, look);
  EXPECT_THAT(sent(), IsEmpty());
  pass(kSecond, look);
  EXPECT_THAT(sent(), ElementsAre("Alert: the job j is late"));
}

}  // namespace
}  // namespace skua
