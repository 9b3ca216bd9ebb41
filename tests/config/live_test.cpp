#include "config/live.hpp"

#include <gtest/gtest.h>

namespace skua::config {
namespace {

Settings settings_of(const std::string& yaml) { return parse_settings(yaml, "skua.yaml"); }

TEST(LiveSettings, WhatAReaderHoldsOutlastsAReload) {
  const Settings first = settings_of("token_age: 1m");
  LiveSettings live(first);
  live.replace(settings_of("token_age: 2m"));
  const Settings& held = live.get();
  for (int minutes = 3; minutes <= 100; ++minutes)
    live.replace(settings_of("token_age: " + std::to_string(minutes) + "m"));
  EXPECT_EQ(held.token_age, 2 * kMinute);
  EXPECT_EQ(live.get().token_age, 100 * kMinute);
}

TEST(LiveSettings, ComparesKeysAndNotTheirLayout) {
  const Settings first = settings_of("log: {max_age: 1d, max_bytes: 1GiB}\ntombstone_age: 5d");
  LiveSettings live(first);
  EXPECT_EQ(
      live.replace(settings_of("tombstone_age: '5d'\nlog:\n  max_bytes: 1GiB  # a comment\n  max_age: 1d")),
      Reloaded());
  EXPECT_EQ(&live.get(), &first);
  EXPECT_EQ(live.replace(settings_of("log: {max_age: 1d}")),
            (Reloaded{{"log.max_bytes"}, {"tombstone_age"}}));
  EXPECT_EQ(live.replace(settings_of("log: {max_age: 1d}\ntombstone_age: 5d")), Reloaded());
}

}  // namespace
}  // namespace skua::config
