#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <wordexp.h>

#include "cli/commands/all.hpp"

namespace skua::cli {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;

std::unique_ptr<CommandLine> whole_command_line() {
  auto line = std::make_unique<CommandLine>("1.2.3");
  add_commands(line->root(), nullptr);
  return line;
}

/// As a shell splits them, up to a redirection.
std::vector<std::string> shell_words(const std::string& text) {
  wordexp_t split{};
  if (wordexp(text.substr(0, text.find(" > ")).c_str(), &split, WRDE_NOCMD) != 0) return {};
  std::vector<std::string> words(split.we_wordv, split.we_wordv + split.we_wordc);
  wordfree(&split);
  return words;
}

TEST(Commands, EachHasAnExampleThatCallsIt) {
  constexpr std::string_view kLead = "Example:\n  skua ";
  const auto helps = whole_command_line()->helps();
  ASSERT_THAT(helps, Contains(testing::Key("snapshot activate")));
  for (const auto& [name, help] : helps) {
    SCOPED_TRACE(help);
    const size_t lead = help.find(kLead);
    ASSERT_NE(lead, std::string::npos) << name << " has no example";
    const size_t start = lead + kLead.size();
    const std::vector<std::string> words = shell_words(help.substr(start, help.find('\n', start) - start));
    // A group's example may call one of its commands.
    EXPECT_THAT(whole_command_line()->parse(words) + " ", testing::StartsWith(name + " "));
  }
}

TEST(Commands, Complete) {
  const auto line = whole_command_line();
  EXPECT_THAT(line->completions({""}), IsSupersetOf({"serve", "import", "backup"}));
  EXPECT_THAT(line->completions({"snapshot", "--site", "list", "a"}), ElementsAre("activate", "archive"));
  EXPECT_THAT(line->completions({"dataflows", "--json", "ru"}), ElementsAre("runs", "run"));
  EXPECT_THAT(line->completions({"import", "a.csv", "--dr"}), ElementsAre("--dry-run"));
  EXPECT_THAT(line->completions({"property", "set", "colour", "--no-se"}), ElementsAre("--no-searchable"));
  EXPECT_THAT(line->completions({"import", "--date-order", ""}), ElementsAre("dmy", "mdy"));
  EXPECT_THAT(line->completions({"import", "--decimal-mark", ""}), ElementsAre("point", "comma", "."));
  EXPECT_THAT(line->completions({"completion", "z"}), ElementsAre("zsh"));
  // The shell then offers files.
  EXPECT_THAT(line->completions({"import", ""}), IsEmpty());
  EXPECT_THAT(line->completions({"serve", "--config", ""}), IsEmpty());
}

}  // namespace
}  // namespace skua::cli
