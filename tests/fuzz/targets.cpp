#include "fuzz/targets.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <fstream>
#include <iterator>

#include "core/base/json.hpp"
#include "core/base/text.hpp"
#include "support/paths.hpp"

namespace skua::fuzz {

Targets all_targets() {
  Targets all;
  for (const Targets& some : {text_targets(), catalog_targets(), stored_targets(), file_targets()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("it is not true that {}", property));
}

void require_same(std::string_view one, std::string_view other, std::string_view property) {
  if (one == other) return;
  require(false,
          fmt::format("{}:\n{}\n{}", property, absl::CEscape(as_absl(one)), absl::CEscape(as_absl(other))));
}

void require_json(std::string_view text) {
  if (is_taken([&] { JsonDocument().parse(text, 2 * kMaxNesting); })) return;
  require(false, "this is JSON: " + absl::CEscape(as_absl(text)));
}

std::string joined(const Inputs& parts) { return absl::StrJoin(parts, as_absl(kPartMark)); }

Inputs parts_of(std::string_view bytes, size_t count) {
  Inputs parts =
      absl::StrSplit(as_absl(bytes), absl::MaxSplits(as_absl(kPartMark), static_cast<int>(count) - 1));
  parts.resize(count);
  return parts;
}

std::string project_file(const std::string& path) {
  std::ifstream file(test::source_path(path));
  require(file.is_open(), path + " exists");
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace skua::fuzz
