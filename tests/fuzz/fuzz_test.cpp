// Runs each target on its seeds, on the inputs that once failed, and on seeded mutations. scripts/fuzz
// searches for new ones.

#include <absl/strings/escaping.h>
#include <gmock/gmock.h>

#include "fuzz/mutator.hpp"
#include "fuzz/targets.hpp"
#include "support/paths.hpp"

namespace skua::fuzz {

void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

constexpr int kMutations = 500;

/// Empty if the target passes.
std::string failure_on(const Target& target, const std::string& input) {
  // A block of just this size, so that AddressSanitizer sees a read past its end.
  const std::vector<char> bytes(input.begin(), input.end());
  try {
    is_taken([&] { target.run({bytes.data(), bytes.size()}); });
    return {};
  } catch (const std::exception& error) {
    return std::string(error.what()) + "\non the input " + absl::CEscape(input);
  }
}

std::string first_failure_of_mutations(const Target& target) {
  Mutator mutator(target.seeds());
  std::string failure;
  for (int run = 0; run < kMutations && failure.empty(); ++run) failure = failure_on(target, mutator.next());
  return failure;
}

using Fuzz = testing::TestWithParam<Target>;

TEST_P(Fuzz, TakesItsSeedsAndOutlivesTheirMutations) {
  const Target& target = GetParam();
  for (const std::string& seed : target.seeds()) EXPECT_NO_THROW(target.run(seed)) << absl::CEscape(seed);
  EXPECT_EQ(first_failure_of_mutations(target), "");
}

INSTANTIATE_TEST_SUITE_P(Parsers, Fuzz, testing::ValuesIn(all_targets()), testing::PrintToStringParamName());

TEST(Fuzzing, TheInputsThatOnceFailedPass) {
  const Targets targets = all_targets();
  for (const auto& file : std::filesystem::directory_iterator(test::source_path("tests/fuzz/failed"))) {
    const auto target = std::ranges::find(targets, file.path().stem().string(), &Target::name);
    ASSERT_NE(target, targets.end()) << file << " is not named TARGET.CAUSE";
    EXPECT_EQ(failure_on(*target, project_file(file.path())), "") << file;
  }
}

TEST(Fuzzing, FindsAParserThatTrustsALength) {
  const Target careless{"careless",
                        [](std::string_view bytes) { std::ignore = bytes.empty() ? 0 : bytes.at(bytes[0]); },
                        [] { return Inputs{"\3abc"}; }};
  EXPECT_EQ(failure_on(careless, "\3abc"), "");
  EXPECT_THAT(first_failure_of_mutations(careless), testing::HasSubstr("on the input"));
}

}  // namespace
}  // namespace skua::fuzz
