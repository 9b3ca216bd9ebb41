#include "config/yaml_json.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/problems.hpp"

namespace skua::config {
namespace {

TEST(YamlAsJson, ReadsOneDocumentBetweenAnyMarkers) {
  for (const char* yaml : {"a: 1", "---\na: 1\n...\n", "---\n---\na: 1\n---\n# nothing more\n"})
    EXPECT_EQ(yaml_as_json(yaml), R"({"a":"1"})") << yaml;
  EXPECT_EQ(yaml_as_json(""), "null");
}

TEST(YamlAsJson, DropsNothingThatFollowsTheFirstDocument) {
  EXPECT_THAT(problem_of([] { yaml_as_json("a: 1\n---\nb: 2\n"); }).what(),
              testing::HasSubstr("line 3 begins a second YAML document"));
  EXPECT_THAT(problem_of([] { yaml_as_json("{a: 1},\n{b: 2}\n"); }).what(),
              testing::HasSubstr("line 1 is not YAML: a comma"));
}

}  // namespace
}  // namespace skua::config
