#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <vector>

#include "core/base/quantity.hpp"

// The kinds of value that a key may have.

namespace skua::config {

/// Sets one setting from its text. Throws a Problem that says what the text must be.
using Setter = std::function<void(const std::string&)>;

/// A number with one of the units, from `least` to `most`. Throws as a Setter does.
int64_t quantity_in(const std::string& text, const Units& units, int64_t least, int64_t most,
                    const std::string& expectation);

template <class T>
Setter quantity(T& target, const Units& units, int64_t least, int64_t most, const std::string& expectation) {
  return [=, &target](const std::string& text) {
    target = static_cast<T>(quantity_in(text, units, least, most, expectation));
  };
}

Setter whole(auto& target, int64_t least, int64_t most) {
  return quantity(target, {{"", 1}}, least, most, fmt::format("a whole number from {} to {}", least, most));
}

Setter text(auto& target) {
  return [&target](const std::string& value) { target = value; };
}

/// 0 sets no limit.
Setter size(size_t& target, int64_t most_mebibytes = 0);
Setter duration(Micros& target);
/// A length of time, or `never` for 0.
Setter period(Micros& target);
/// Only in days, so that `6m` cannot be taken for months and delete everything. `forever` is 0.
Setter retention(Micros& target);
Setter choice(std::string& target, const std::vector<std::string_view>& choices);
Setter flag(bool& target);
/// An empty one sets nothing up. It may hold a secret, so no message repeats it.
Setter secret_url(std::string& target, std::string_view scheme);
/// For an address that logs and replies show.
Setter without_login(Setter set);
Setter mail_address(Setter set);
/// As Kafka takes it for a topic.
Setter topic_name(std::string& target, size_t most_bytes = 249);

}  // namespace skua::config
