#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/problem.hpp"

// A target gives any bytes to a parser. It passes if the parser takes them or throws a Problem, and fails on
// any other exception, a sanitizer's finding, or a `require` that does not hold.

namespace skua::fuzz {

using Inputs = std::vector<std::string>;

struct Target {
  std::string_view name;
  void (*run)(std::string_view bytes);
  /// Inputs that `run` takes without a Problem.
  Inputs (*seeds)();
};
using Targets = std::vector<Target>;

Targets text_targets();
Targets catalog_targets();
Targets stored_targets();
Targets file_targets();
Targets all_targets();

/// Whether the work ends without a Problem.
bool is_taken(auto&& work) {
  try {
    work();
    return true;
  } catch (const Problem&) {
    return false;
  }
}

/// Each throws a std::logic_error.
void require(bool holds, std::string_view property);
void require_same(std::string_view one, std::string_view other, std::string_view property);
void require_json(std::string_view text);

/// An input of several parts has this between them.
inline constexpr std::string_view kPartMark = "\n~~\n";
std::string joined(const Inputs& parts);
/// Always `count` of them. The last has all the rest.
Inputs parts_of(std::string_view bytes, size_t count);

/// A file of the project.
std::string project_file(const std::string& path);

}  // namespace skua::fuzz
