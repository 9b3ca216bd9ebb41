#include <fmt/format.h>

#include "actors/stage.hpp"
#include "core/base/problems.hpp"

namespace skua::actors {
namespace {

using State = Roster::State;
using Writes = Stage;
using Supervision = Stage;
using Upkeep = Stage;

constexpr const char* kSnapshot = "shop/snapshot/s1";

TEST_F(Writes, NobodySeesAWriteBeforeItIsDurable) {
  std::string seen;
  log->after_append = [&] { seen = price("A"); };
  const Written written = ask(live()->actor, put(R"({"id": "A", "price": 5})"));
  EXPECT_EQ(seen, "none");
  EXPECT_EQ(price("A"), "5");
  EXPECT_TRUE(live()->indexed.has(written.through));
}

TEST_F(Writes, ThoseThatArriveTogetherShareAnAppendAndKeepTheirOrder) {
  log->appends = 0;
  std::vector<Answer<Written>> answers;
  answers.reserve(50);
  for (int n = 1; n <= 50; ++n)
    answers.push_back(send(live()->actor, put(fmt::format(R"({{"id": "A", "price": {}}})", n))));
  run();
  for (const Answer<Written>& answer : answers) EXPECT_EQ(answer->value().take().receipt.counts.changed, 1);
  EXPECT_EQ(price("A"), "50");
  EXPECT_LT(log->appends, 10);
}

TEST_F(Writes, AFailedAppendTakesWithItWhatWasDecidedOnTopOfIt) {
  ask(live()->actor, put(R"({"id": "A", "price": 1})"));
  Answer<Written> second;
  log->before_append = [&] {
    if (second) return;
    second = send(live()->actor, put(R"({"id": "A", "price": 2})"));
    throw Problem(Fault::DiskFull, "disk_full", "full");
  };
  EXPECT_EQ(problem_of([&] { ask(live()->actor, put(R"({"id": "A", "price": 2})")); }).fault(),
            Fault::DiskFull);
  EXPECT_EQ(problem_of([&] { second->value().take(); }).fault(), Fault::DiskFull);
  EXPECT_EQ(price("A"), "1");

  EXPECT_EQ(ask(live()->actor, put(R"({"id": "A", "price": 2})")).receipt.counts.changed, 1);
  restart();
  EXPECT_EQ(price("A"), "2");
}

TEST_F(Writes, AnActivationFallsBetweenTwoWritesAtWhateverStepTheyCome) {
  int landed = 0;
  int superseded = 0;
  SnapshotNo active = 1;
  for (int lead = -8; lead < 8; ++lead) {
    const SnapshotNo next = add_snapshot(SnapshotState::Complete);
    Answer<Written> answer;
    if (lead < 0) answer = send(live(active)->actor, put(R"({"id": "A", "price": 1})", active));
    for (int i = lead; i < 0; ++i) step();
    const auto moved = send(site()->actor, MoveSnapshot{next, SnapshotState::Active, active});
    for (int i = 0; i < lead; ++i) step();
    if (lead >= 0) answer = send(live(active)->actor, put(R"({"id": "A", "price": 1})", active));
    run();
    moved->value().take();
    if (const Problem* problem = answer->value().problem()) {
      EXPECT_EQ(problem->code(), kSuperseded);
      EXPECT_EQ(price("A", active), "none");
      ++superseded;
    } else {
      EXPECT_EQ(answer->value().take().through + 1, log->last()) << "the write must precede the activation";
      ++landed;
    }
    active = next;
  }
  EXPECT_GT(landed, 0);
  EXPECT_GT(superseded, 0);
}

TEST_F(Writes, TwoDefinitionsOfOneNameAreDecidedInTurn) {
  const auto define = [&](Tag type) {
    Property property;
    property.name = "size";
    property.type = type;
    return send(site()->collections.find(1U).value(), Define{{property}});
  };
  const auto first = define(Tag::String);
  const auto second = define(Tag::Integer);
  run();
  EXPECT_EQ(first->value().problem(), nullptr);
  EXPECT_EQ(problem_of([&] { second->value().take(); }).code(), "published");
}

TEST_F(Supervision, ACrashAtAnyStepOfAWriteLosesNothingAcknowledged) {
  int number = 0;
  for (const char* victim :
       {kSnapshot, "shop/snapshot/s1/delta", "shop/snapshot/s1/delta/find", "shop/log", "shop"}) {
    for (int steps = 0; steps < 8; ++steps) {
      const std::string id = fmt::format("P{}", ++number);
      const auto answer = send(live()->actor, put(fmt::format(R"({{"id": "{}", "price": 3}})", id)));
      for (int i = 0; i < steps; ++i) step();
      crash(victim);
      run();
      ASSERT_TRUE(answer->has_value()) << victim << " at step " << steps;
      const std::string seen = price(id);
      if (answer->value().problem() == nullptr) EXPECT_EQ(seen, "3") << victim << " at step " << steps;
      EXPECT_TRUE(live()->indexed.has(live()->store.get()->sequence())) << victim << " at step " << steps;
      restart();
      EXPECT_EQ(price(id), seen) << victim << " at step " << steps;
    }
  }
}

TEST_F(Supervision, ASnapshotRestartsAloneAndIsReadMeanwhile) {
  add_snapshot(SnapshotState::Complete);
  ask(live()->actor, put(R"({"id": "A", "price": 5})"));
  crash(kSnapshot);
  while (step()) EXPECT_EQ(price("A"), "5");
  EXPECT_EQ(actor(kSnapshot).restarts, 1);
  EXPECT_EQ(actor("shop/snapshot/s2").restarts, 0);
  EXPECT_EQ(actor("shop").restarts, 0);
}

TEST_F(Supervision, ALogThatCrashesAfterWritingRestartsItsSiteOnly) {
  log->after_append = [] { throw std::runtime_error("a fault"); };
  EXPECT_EQ(problem_of([&] { ask(live()->actor, put(R"({"id": "A", "price": 5})")); }).fault(),
            Fault::Unavailable);
  EXPECT_EQ(actor("shop").cause, "shop/log crashed: a fault");
  EXPECT_EQ(actor("other").restarts, 0);
  EXPECT_EQ(price("A"), "5");
}

TEST_F(Supervision, RestartsBackOffAndTheSixthCrashEscalates) {
  for (int crashes = 1; crashes <= 5; ++crashes) {
    crash(kSnapshot);
    run();
    EXPECT_EQ(actor(kSnapshot).state, crashes == 1 ? State::Running : State::Restarting);
    advance(kSecond);
  }
  EXPECT_EQ(actor("shop").restarts, 0);
  crash(kSnapshot);
  run();
  EXPECT_EQ(actor("shop").restarts, 1);
  EXPECT_EQ(actor(kSnapshot).state, State::Running);
}

TEST_F(Supervision, ASiteThatHasSpentItsRestartsIsTriedAgainLater) {
  for (int crashes = 1; crashes <= 6; ++crashes) {
    crash("shop");
    advance(kSecond);
  }
  EXPECT_EQ(actor("shop").state, State::Failed);
  EXPECT_EQ(actor("other").state, State::Running);
  advance(30 * kSecond);
  EXPECT_EQ(actor("shop").state, State::Running);
}

TEST_F(Upkeep, SalesStartOnTimeAndHaveEndedAfterDowntime) {
  ask(live()->actor, put(R"({"id": "A", "price": 5, "sale_price": 4,
                             "sale_start": "2027-01-01T00:00:03Z", "sale_end": "2027-01-01T01:00:00Z"})"));
  advance(3 * kSecond - 100 * kMillisecond);
  EXPECT_EQ(price("A"), "5");
  advance(100 * kMillisecond);
  EXPECT_EQ(price("A"), "4");
  restart(kHour);
  EXPECT_EQ(price("A"), "5");
}

TEST_F(Upkeep, TheLogIsTrimmedOnlyBehindTheCheckpoint) {
  environment.settings.log_max_age = kMillisecond;
  const Sequence written = ask(live()->actor, put(R"({"id": "A", "price": 5})")).through;
  advance(5 * kSecond);
  EXPECT_EQ(log->trimmed(), written - 1);
  advance(10 * kSecond);
  EXPECT_EQ(log->trimmed(), written);
  restart();
  EXPECT_EQ(price("A"), "5");
}

TEST_F(Upkeep, AnArchivedSnapshotLeavesMemoryAndComesBackOnDemand) {
  ask(live()->actor, put(R"({"id": "A", "price": 5})"));
  add_snapshot(SnapshotState::Active);
  advance(2 * kMinute);
  EXPECT_FALSE(site()->snapshots.find(1U));
  EXPECT_EQ(actor(kSnapshot).state, State::Stopped);
  ask(site()->actor, LoadSnapshot{1});
  EXPECT_EQ(price("A"), "5");
}

}  // namespace
}  // namespace skua::actors
