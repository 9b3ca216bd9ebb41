#include "api/turnstile.hpp"

#include <gmock/gmock.h>

#include <optional>
#include <thread>

#include "core/base/problems.hpp"

namespace skua::api {
namespace {

using Turn = Turnstile::Turn;

/// Returns once the thread waits. In its turn it adds its name to `order`.
std::jthread queue_up(Turnstile& turnstile, const std::string& name, std::string& order) {
  const size_t before = turnstile.waiting();
  std::jthread thread([&turnstile, &order, name] {
    const Turn turn(turnstile, name.substr(0, 1));
    order += name + " ";
  });
  while (turnstile.waiting() == before) std::this_thread::yield();
  return thread;
}

TEST(Turnstile, ShedsWhoWaitsTooLongButNotASiteWithNoTurn) {
  Turnstile turnstile(1, kMillisecond);
  std::optional<Turn> held(std::in_place, turnstile, "a");
  EXPECT_EQ(problem_of([&] { Turn(turnstile, "a"); }).fault(), Fault::Overloaded);
  EXPECT_EQ(turnstile.waiting(), 0);
  EXPECT_NO_THROW(Turn(turnstile, "b"));
  held.reset();
  EXPECT_NO_THROW(Turn(turnstile, "a"));
}

TEST(Turnstile, AFreeTurnGoesToTheSiteWithTheFewestAndThenInOrder) {
  Turnstile turnstile(4, kHour);
  const Turn first(turnstile, "a");
  const Turn second(turnstile, "a");
  const Turn other(turnstile, "b");
  std::optional<Turn> freed(std::in_place, turnstile, "a");
  std::string order;
  std::vector<std::jthread> threads;
  for (const char* name : {"a1", "a2", "b1", "a3"}) threads.push_back(queue_up(turnstile, name, order));
  freed.reset();
  threads.clear();
  EXPECT_EQ(order, "b1 a1 a2 a3 ");
}

}  // namespace
}  // namespace skua::api
