#include <gmock/gmock.h>

#include "actors/jobs.hpp"
#include "actors/stage.hpp"
#include "core/base/problems.hpp"

namespace skua::actors {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Both channels are set up, and each site has the hourly job `chore`.
class Watched : public Stage {
 protected:
  Watched() {
    environment.settings.alerts.slack_webhook = "https://hook.example";
    environment.settings.alerts.smtp.url = "smtp://mail.example";
    environment.notifier = [this](Channel channel, const AlertSettings& /*settings*/, const Notice& notice,
                                  const std::stop_token& /*stop*/) {
      ++attempts[channel];
      if (broken == channel) throw Problem(Fault::Unavailable, "undelivered", "no answer");
      inbox[channel].push_back(notice.title + "\n" + notice.text);
    };
    environment.settings.jobs["chore"] = {kHour};
    environment.jobs = standard_jobs();
    environment.jobs["chore"] = [this](Self& /*self*/, const JobCall& call) {
      call.site->name == "shop" ? chore(call) : call.reply(JobResult());
    };
    restart();
  }

  /// What the channel has had since the last call.
  std::vector<std::string> sent(Channel channel = Channel::Slack) {
    return std::exchange(inbox[channel], {});
  }
  JobRecord record() const { return site()->jobs.get()->at("chore").record; }

  std::vector<Trigger> triggers() const {
    std::vector<Trigger> all;
    for (const JobRun& run : record().history) all.insert(all.begin(), run.trigger);
    return all;
  }

  void crash_six_times(std::string_view name) {
    for (int crashes = 0; crashes < 6; ++crashes) {
      crash(name);
      advance(kSecond);
    }
  }

  std::function<void(const JobCall&)> chore = [](const JobCall& call) {
    call.reply(JobResult{"done", call.memo + "+"});
  };
  std::optional<Channel> broken;
  std::map<Channel, int> attempts;
  std::map<Channel, std::vector<std::string>> inbox;
};

using Scheduling = Watched;
using Alerting = Watched;

TEST_F(Scheduling, RunsOnceAPeriodAndOnceForAllThatWereMissed) {
  environment.settings.jobs["chore"].every = kMinute;
  advance(2 * kMinute + 30 * kSecond);
  restart(kDay);
  advance(59 * kSecond);
  EXPECT_THAT(triggers(), ElementsAre(Trigger::Schedule, Trigger::Schedule, Trigger::CatchUp));
  EXPECT_EQ(record().memo, "+++");
  EXPECT_THAT(sent(), IsEmpty());
}

TEST_F(Scheduling, RestartsDoNotPutOffTheFirstRun) {
  for (int restarts = 0; restarts < 3; ++restarts) restart(25 * kMinute);
  advance(kSecond);
  EXPECT_THAT(triggers(), ElementsAre(Trigger::CatchUp));
}

TEST_F(Scheduling, RequestsDuringARunShareTheNextOne) {
  std::vector<JobCall> calls;
  chore = [&](const JobCall& call) { calls.push_back(call); };
  const auto first = send(site()->scheduler, RunJob{"chore"});
  const auto second = send(site()->scheduler, RunJob{"chore"});
  const auto third = send(site()->scheduler, RunJob{"chore"});
  run();
  ASSERT_EQ(calls.size(), 1);
  calls[0].reply(JobResult());
  run();
  EXPECT_EQ(first->value().take().number, 1);
  EXPECT_FALSE(second->has_value());
  calls.at(1).reply(JobResult());
  run();
  EXPECT_EQ(second->value().take().number, 2);
  EXPECT_EQ(third->value().take().number, 2);
}

TEST_F(Scheduling, AJobThatHangsIsLateAndHoldsUpNothing) {
  environment.settings.jobs["chore"].late_after = 10 * kSecond;
  std::optional<JobCall> hung;
  chore = [&](const JobCall& call) { hung = call; };
  send(site()->scheduler, RunJob{"chore"});
  advance(11 * kSecond);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Alert: the job chore is late")));
  EXPECT_EQ(ask(site()->scheduler, RunJob{kQualityCheck}).state, RunState::Succeeded);
  EXPECT_EQ(ask(live()->actor, put(R"({"id": "A"})")).receipt.counts.changed, 1);
  hung->reply(JobResult());
  advance(3 * kSecond);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Resolved: the job chore is late")));
}

TEST_F(Scheduling, AFailingJobBacksOffAlertsOnceAndRecovers) {
  const auto sound =
      std::exchange(chore, [](const JobCall& /*call*/) { throw std::runtime_error("no bucket"); });
  EXPECT_EQ(ask(site()->scheduler, RunJob{"chore"}).message, "no bucket");
  advance(kMinute);
  EXPECT_EQ(record().failures, 6);
  restart();
  chore = sound;
  EXPECT_THAT(sent(),
              ElementsAre(AllOf(HasSubstr("Alert: the job chore has failed"), HasSubstr("no bucket"))));
  advance(10 * kSecond);
  EXPECT_EQ(triggers().back(), Trigger::Retry);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Resolved")));
  EXPECT_EQ(actor("shop/scheduler").restarts, 0);
}

TEST_F(Scheduling, ACrashAtAnyStepAnswersTheCallerAndLosesNoRun) {
  for (const char* victim : {"shop/scheduler", "shop"}) {
    for (int steps = 1; steps < 5; ++steps) {
      const size_t before = record().history.size();
      const auto answer = send(site()->scheduler, RunJob{"chore"});
      for (int i = 0; i < steps; ++i) step();
      crash(victim);
      advance(31 * kSecond);
      EXPECT_TRUE(answer->has_value());
      ASSERT_GT(record().history.size(), before) << victim << " at step " << steps;
      EXPECT_EQ(record().history.front().state, RunState::Succeeded) << victim << " at step " << steps;
    }
  }
  EXPECT_THAT(triggers(), testing::Contains(Trigger::Retry));
  EXPECT_THAT(sent(), IsEmpty());
}

TEST_F(Alerting, ASinkThatIsDownIsToldOnceThroughCrashesAndRestarts) {
  site()->sinks.set_error("legacy", "wrong password", now);
  advance(3 * kSecond);
  EXPECT_THAT(sent(), ElementsAre(AllOf(HasSubstr("[Skua shop] Alert"), HasSubstr("wrong password"))));
  crash("/alerts");
  advance(10 * kSecond);
  restart(kHour);
  site()->sinks.enlist("legacy");
  advance(3 * kSecond);
  site()->sinks.set_error("legacy", "wrong password", now);
  advance(kMinute);
  EXPECT_THAT(sent(), IsEmpty());
  site()->sinks.set_error("legacy", "", now);
  advance(3 * kSecond);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Resolved: the sink legacy is down")));
  EXPECT_EQ(sent(Channel::Mail).size(), 2);
  EXPECT_THAT(environment.registry.alert_books.find("other").value()->alerts(), IsEmpty());
}

TEST_F(Alerting, AChannelThatFailsIsRetriedAloneEvenAfterARestart) {
  broken = Channel::Slack;
  environment.registry.alerts.send(Raise{"shop", {{"kind", "subject"}, "trouble", "why"}});
  advance(kMinute);
  EXPECT_EQ(attempts[Channel::Slack], 6);
  EXPECT_EQ(environment.registry.delivery_errors.find(Channel::Slack), "no answer");
  broken.reset();
  restart();
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Alert: trouble")));
  EXPECT_EQ(attempts[Channel::Mail], 1);
  EXPECT_FALSE(environment.registry.delivery_errors.find(Channel::Slack));
}

TEST_F(Alerting, ASpentBudgetOutlivesTheRestartOfItsSite) {
  crash_six_times("shop/snapshot/s1");
  ASSERT_EQ(actor("shop").restarts, 1);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Alert: shop/snapshot/s1 keeps crashing")));
  advance(20 * kSecond);
  crash("shop/snapshot/s1");
  advance(25 * kSecond);
  EXPECT_THAT(sent(), IsEmpty());
  advance(10 * kSecond);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Resolved: shop/snapshot/s1")));
}

TEST_F(Alerting, ASiteThatHasFailedIsToldOfWhileItIsDown) {
  crash_six_times("shop");
  ASSERT_EQ(actor("shop").state, Roster::State::Failed);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Alert: the site shop has failed")));
  advance(55 * kSecond);
  EXPECT_THAT(sent(), IsEmpty());
  advance(10 * kSecond);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Resolved: the site shop")));
}

TEST_F(Alerting, AFullDiskStandsUntilAWriteLands) {
  log->before_append = [] { throw Problem(Fault::DiskFull, "disk_full", "no room for log.db"); };
  for (int writes = 0; writes < 3; ++writes) problem_of([&] { ask(live()->actor, put(R"({"id": "A"})")); });
  EXPECT_THAT(sent(), ElementsAre(AllOf(HasSubstr("the disk is full"), HasSubstr("no room for log.db"))));
  restart();
  advance(kMinute);
  EXPECT_THAT(sent(), IsEmpty());
  ask(live()->actor, put(R"({"id": "A"})"));
  advance(3 * kSecond);
  EXPECT_THAT(sent(), ElementsAre(HasSubstr("Resolved: the disk is full")));
}

}  // namespace
}  // namespace skua::actors
