// libFuzzer's entry points. SKUA_FUZZ_TARGET names the target. SKUA_FUZZ_SEEDS, in its place, names a folder
// that gets each target's seeds in a folder of its name.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzz/targets.hpp"

namespace {

void write_seeds(const std::filesystem::path& corpus) {
  for (const skua::fuzz::Target& target : skua::fuzz::all_targets()) {
    std::filesystem::create_directories(corpus / target.name);
    int number = 0;
    for (const std::string& seed : target.seeds())
      std::ofstream(corpus / target.name / ("seed-" + std::to_string(++number))) << seed;
  }
}

skua::fuzz::Target chosen;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  if (const char* corpus = std::getenv("SKUA_FUZZ_SEEDS")) {
    write_seeds(corpus);
    std::exit(0);
  }
  const char* name = std::getenv("SKUA_FUZZ_TARGET");
  const skua::fuzz::Targets all = skua::fuzz::all_targets();
  const auto found = std::ranges::find(all, name != nullptr ? name : "", &skua::fuzz::Target::name);
  skua::fuzz::require(found != all.end(), "SKUA_FUZZ_TARGET names a target");
  chosen = *found;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  skua::fuzz::is_taken([&] { chosen.run({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

// NOLINTEND(readability-identifier-naming)
