#include "config/settings.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "config/keys.hpp"
#include "core/base/problems.hpp"
#include "support/paths.hpp"

namespace skua::config {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Settings parse(const std::string& yaml) { return parse_settings(yaml, "skua.yaml"); }

std::string refusal(const std::string& yaml) {
  return problem_of([&] { parse(yaml); }).what();
}

auto values_of(const Settings& settings) {
  const Limits& limits = settings.limits;
  return std::tuple(settings.data, settings.listen, settings.log_level, settings.token_age,
                    settings.log_max_age, settings.log_max_bytes, settings.checkpoint_after_bytes,
                    settings.checkpoint_every, settings.engine.tombstone_age,
                    settings.engine.max_drop_percent, limits.body_bytes, limits.record_bytes, limits.nesting,
                    limits.id_bytes, limits.properties, limits.regions, limits.connections,
                    limits.in_flight_bytes);
}

TEST(Settings, TheExampleShowsTheDefaults) {
  EXPECT_EQ(values_of(load_settings(test::source_path("config/skua.example.yaml"))), values_of(Settings()));
}

TEST(Settings, TheExampleNamesEveryKey) {
  std::string example;
  std::getline(std::ifstream(test::source_path("config/skua.example.yaml")), example, '\0');
  Settings settings;
  for (const auto& [key, setter] : all_setters(settings)) {
    if (key.ends_with(".late_after")) continue;
    EXPECT_NE(example.find(key.substr(key.rfind('.') + 1) + ":"), std::string::npos) << key;
  }
}

TEST(Settings, AStrayCommaIsRefusedWithItsLine) {
  EXPECT_THAT(refusal(",data: here\n"), AllOf(HasSubstr("skua.yaml, line 1"), HasSubstr("a comma")));
  EXPECT_THAT(refusal("# as JSON\n{\"data\": \"here\"},\n"),
              AllOf(HasSubstr("skua.yaml, line 2"), HasSubstr("a comma")));
}

TEST(Settings, EveryKeyIsOptional) {
  for (const char* yaml : {"", "# nothing\n", "---\n", "limits:\n", "{}"}) {
    EXPECT_EQ(values_of(parse(yaml)), values_of(Settings())) << yaml;
  }
}

TEST(Settings, ReadsSizesAndTimesWithUnits) {
  const Settings settings =
      parse("log: {max_age: 1.5h, max_bytes: 2 MB}\nlimits: {body_bytes: 4096, regions: 7}");
  EXPECT_EQ(settings.log_max_age, 90 * kMinute);
  EXPECT_EQ(settings.log_max_bytes, 2'000'000);
  EXPECT_EQ(settings.limits.body_bytes, 4096);
  EXPECT_EQ(settings.engine.max_regions, 7);
}

TEST(Settings, ReadsAFileSavedOnWindows) {
  EXPECT_EQ(parse("\xEF\xBB\xBFtoken_age: 5m\r\nlisten: 127.0.0.1:1\r\n").listen, "127.0.0.1:1");
}

TEST(Settings, WhatAnEditorDoesNotShowIsNamed) {
  EXPECT_EQ(parse("log_level: WARN").log_level, "warn");
  EXPECT_THAT(refusal("log:\n\tmax_age: 1d\n"), HasSubstr("tabs"));
  EXPECT_THAT(refusal("listen:\u00a0a\ntoken_age: 1h\n"), HasSubstr("no-break spaces"));
  EXPECT_THAT(refusal("listen: a\rtoken_age: 1h\r"), HasSubstr("CR"));
}

TEST(Settings, AValueThatTouchesItsColonIsNotRepeated) {
  EXPECT_THAT(refusal("opensearch: {password:hunter2}"),
              AllOf(HasSubstr("'opensearch.password' needs a space"), testing::Not(HasSubstr("hunter2"))));
}

TEST(Settings, AnUnknownKeyIsNamedWithItsLineAndItsNeighbours) {
  EXPECT_THAT(
      refusal("listen: 127.0.0.1:1\nlimits:\n  nesting: 9\n  bodybytes: 5\n"),
      AllOf(HasSubstr("skua.yaml, line 4"), HasSubstr("'limits.bodybytes'"), HasSubstr("body_bytes")));
}

TEST(Settings, ABadValueSaysWhatItMustBe) {
  EXPECT_THAT(refusal("token_age: 30"), HasSubstr("a length of time"));
  EXPECT_THAT(refusal("log: {max_bytes: lots}"), HasSubstr("a size"));
  EXPECT_THAT(refusal("guard: {max_drop_percent: 101}"), HasSubstr("from 0 to 100"));
  EXPECT_THAT(refusal("limits: {nesting: 9.5}"), HasSubstr("a whole number"));
  EXPECT_THAT(refusal("log_level: loud"), HasSubstr("debug, info"));
  EXPECT_THAT(refusal("listen: [a, b]"), HasSubstr("one value"));
  EXPECT_THAT(refusal("limits: 5"), HasSubstr("here should be keys"));
  EXPECT_THAT(refusal("token_age: 1h\ntoken_age: 2h"), AllOf(HasSubstr("line 2"), HasSubstr("twice")));
  EXPECT_THAT(refusal("a: 1\nlimits: {nesting: 9"), HasSubstr("skua.yaml, line 2"));
}

TEST(Settings, KafkaTakesSourcesAndProperties) {
  const KafkaSettings kafka = parse(R"(kafka:
    brokers: [a:1, b:2]
    properties: {ssl.ca.location: x, ssl.ca: y}
    sources:
      - {topic: prices, site: shop, target: {itemType: product, method: patch}}
      - {topic: prices, name: again, target: signals, mapping: m})")
                                  .kafka;
  EXPECT_EQ(kafka.brokers, "a:1,b:2");
  EXPECT_EQ(kafka.properties.at("ssl.ca.location"), "x");
  ASSERT_EQ(kafka.sources.size(), 2);
  const auto told = [](const KafkaSource& source) {
    return std::tuple(source.name, source.site, source.method, source.is_signals, source.mapping);
  };
  EXPECT_EQ(told(kafka.sources[0]), std::tuple("prices", "shop", "PATCH", false, ""));
  EXPECT_EQ(told(kafka.sources[1]), std::tuple("again", "default", "PUT", true, "m"));
}

TEST(Settings, ABadKafkaSourceIsNamed) {
  const auto with = [](const std::string& sources) {
    return refusal("kafka:\n  brokers: a:1\n  sources: " + sources);
  };
  EXPECT_THAT(with("[{topic: t, target: {itemtype: product}}]"),
              AllOf(HasSubstr("line 3"), HasSubstr("itemType")));
  EXPECT_THAT(with("[{topic: t}]"), HasSubstr("'target'"));
  EXPECT_THAT(with("[{topic: t, target: product}]"), HasSubstr("{itemType: product"));
  EXPECT_THAT(with("[{topic: a b, target: signals}]"), HasSubstr("letters"));
  EXPECT_THAT(with("[{topic: t, target: signals}, {topic: t, target: signals}]"), HasSubstr("'name'"));
  EXPECT_THAT(with("{topic: t}"), HasSubstr("a list"));
  EXPECT_THAT(refusal("kafka: {sources: [{topic: t, target: signals}]}"), HasSubstr("kafka.brokers"));
}

TEST(Settings, TheEnvironmentIsReadAsText) {
  setenv("SKUA_TEST_FOLDER", "a: ${b} #c", 1);
  EXPECT_EQ(parse("data: /srv/${SKUA_TEST_FOLDER}/x").data, "/srv/a: ${b} #c/x");
  EXPECT_THAT(refusal("data: ${SKUA_TEST_UNSET}"), HasSubstr("'SKUA_TEST_UNSET', which is not set"));
}

}  // namespace
}  // namespace skua::config
