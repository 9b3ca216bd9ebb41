#include "core/base/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/problem.hpp"

namespace skua {

std::vector<std::string_view> Parameters::all(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const auto& [key, value] : pairs_) {
    if (key == name) values.emplace_back(value);
  }
  return values;
}

std::optional<std::string_view> Parameters::one(std::string_view name) const {
  const std::vector<std::string_view> values = all(name);
  if (values.size() > 1) throw invalid(name, fmt::format("'{}' may be given only once", name));
  return values.empty() ? std::nullopt : std::optional(values.front());
}

bool Parameters::flag(std::string_view name, bool fallback) const {
  return one(name) ? choice(name, {"true", "false"}) == "true" : fallback;
}

int64_t Parameters::integer(std::string_view name, int64_t fallback, int64_t least, int64_t most) const {
  const std::optional<std::string_view> text = one(name);
  if (!text) return fallback;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text->begin(), text->end(), number);
  if (error == std::errc() && end == text->end() && number >= least && number <= most) return number;
  throw invalid(name, fmt::format("'{}' must be a whole number from {} to {}, not {}", name, least, most,
                                  quoted(*text)));
}

std::string_view Parameters::choice(std::string_view name,
                                    std::initializer_list<std::string_view> choices) const {
  const std::string_view text = one(name).value_or(*choices.begin());
  if (std::ranges::find(choices, text) != choices.end()) return text;
  throw invalid(name, fmt::format("'{}' must be {}, not {}", name, fmt::join(choices, " or "), quoted(text)));
}

void Parameters::allow_only(std::span<const std::string_view> names) const {
  for (const auto& [key, value] : pairs_) {
    if (std::ranges::find(names, key) != names.end()) continue;
    const std::string known = names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
    throw invalid(key,
                  fmt::format("{} is not a parameter of this address, which takes: {}", quoted(key), known));
  }
}

}  // namespace skua
