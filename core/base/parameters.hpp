#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace skua {

/// The decoded name=value pairs of a request, in order. A getter throws a Problem that names the parameter.
class Parameters {
 public:
  using Pair = std::pair<std::string, std::string>;

  Parameters() = default;
  Parameters(std::initializer_list<Pair> pairs) : pairs_(pairs) {}
  void add(std::string name, std::string value) { pairs_.emplace_back(std::move(name), std::move(value)); }

  /// The value of a parameter that may come only once.
  std::optional<std::string_view> one(std::string_view name) const;
  std::vector<std::string_view> all(std::string_view name) const;
  bool flag(std::string_view name, bool fallback = false) const;
  int64_t integer(std::string_view name, int64_t fallback, int64_t least, int64_t most) const;
  /// One of `choices`; the first of them if the parameter is absent.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  /// Refuses any other parameter, so that a misspelt one is never ignored.
  void allow_only(std::span<const std::string_view> names) const;

  const std::vector<Pair>& pairs() const { return pairs_; }

 private:
  std::vector<Pair> pairs_;
};

}  // namespace skua
