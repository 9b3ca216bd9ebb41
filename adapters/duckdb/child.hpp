#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"

// The server does all its DuckDB work in child processes of its own program. So it never loads the library,
// gets the memory back, and can end any work at once.

namespace skua::duckdb {

class Database;

/// What a child may use.
struct Allowance {
  /// A path for its temporary files, such as ObjectStore::scratch_file gives. The caller removes it.
  std::filesystem::path folder;
  /// Resident. DuckDB spills to the folder well before that.
  size_t memory = 0;
  size_t spill = 0;
  Micros time = 0;
  /// Asked many times a second. The child is ended once it says true.
  std::function<bool()> stop = {};
};

/// Runs in the child, on a database that uses every core and tells time in UTC.
using Errand = std::string (*)(Database& database, std::string_view input);
/// From the list in errands.cpp.
Errand errand_named(std::string_view name);

/// Blocks until the errand has ended, and gives what it returned. Throws the Problem that it threw, or one
/// with the code `time_limit`, `memory_limit`, `stopped` or `crashed`.
std::string run_in_child(std::string_view errand, std::string_view input, const Allowance& allowance);

using Rows = std::vector<std::vector<std::string>>;

/// The program's only argument when it is such a child, and its `main` then.
inline constexpr std::string_view kChildArgument = "errand";
int child_main();

}  // namespace skua::duckdb
