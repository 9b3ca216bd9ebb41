#include "config/setters.hpp"

#include <absl/strings/match.h>

#include <algorithm>

#include "core/alerts/notice.hpp"
#include "core/base/characters.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::config {
namespace {

constexpr int64_t kMost = int64_t{1} << 53;

}  // namespace

int64_t quantity_in(const std::string& text, const Units& units, int64_t least, int64_t most,
                    const std::string& expectation) {
  const std::optional<int64_t> value = parse_quantity(text, units);
  if (!value || *value < least || *value > most)
    throw invalid("", fmt::format("must be {}, not {}", expectation, quoted(text)));
  return *value;
}

Setter size(size_t& target, int64_t most_mebibytes) {
  const Units units{{"", 1},          {"B", 1},     {"KiB", 1 << 10},  {"MiB", 1 << 20},
                    {"GiB", 1 << 30}, {"KB", 1000}, {"MB", 1'000'000}, {"GB", 1'000'000'000}};
  const std::string cap = most_mebibytes > 0 ? fmt::format(", up to {}MiB", most_mebibytes) : "";
  return quantity(target, units, 1, most_mebibytes > 0 ? most_mebibytes << 20 : kMost,
                  "a size such as 512KiB, 16MiB or 1GiB" + cap);
}

Setter duration(Micros& target) {
  return quantity(target, time_units(), kMillisecond, kMost,
                  "a length of time such as 500ms, 30s, 15m, 12h or 7d");
}

Setter choice(std::string& target, const std::vector<std::string_view>& choices) {
  return [=, &target](const std::string& value) {
    const auto found = std::ranges::find_if(
        choices, [&](std::string_view one) { return absl::EqualsIgnoreCase(as_absl(one), value); });
    if (found == choices.end()) {
      throw invalid("", fmt::format("must be one of {}, not {}", fmt::join(choices, ", "), quoted(value)));
    }
    target = *found;
  };
}

Setter period(Micros& target) {
  return
      [&target](const std::string& value) { value == "never" ? void(target = 0) : duration(target)(value); };
}

Setter flag(bool& target) {
  return [&target](const std::string& value) {
    std::string word;
    choice(word, {"true", "false"})(value);
    target = word == "true";
  };
}

Setter retention(Micros& target) {
  const Setter days =
      quantity(target, {{"d", kDay}}, kDay, kMost, "a number of days such as 400d, or forever");
  return [=, &target](const std::string& value) { value == "forever" ? void(target = 0) : days(value); };
}

Setter secret_url(std::string& target, std::string_view scheme) {
  return [=, &target](const std::string& value) {
    const std::string plain = fmt::format("{}://", scheme);
    const std::string secure = fmt::format("{}s://", scheme);
    const bool has_gap = std::ranges::any_of(value, [](unsigned char c) { return c <= ' '; });
    if (has_gap || !(value.empty() || value.starts_with(plain) || value.starts_with(secure)))
      throw invalid("",
                    fmt::format("must be a URL that starts with {} or {}, with no spaces", secure, plain));
    target = value;
  };
}

Setter without_login(Setter set) {
  return [set = std::move(set)](const std::string& value) {
    if (value.find('@') != std::string::npos) throw invalid("", "takes no user or password, so no '@'");
    set(value);
  };
}

Setter mail_address(Setter set) {
  return [set = std::move(set)](const std::string& value) {
    if (!parse_mail_address(value))
      throw invalid("", fmt::format("takes mail addresses such as ops@example.com, not {}", quoted(value)));
    set(value);
  };
}

Setter topic_name(std::string& target, size_t most_bytes) {
  return [=, &target](const std::string& value) {
    if (value.empty() || value.size() > most_bytes || !is_made_of(value, "._-")) {
      throw invalid("", fmt::format("must have 1 to {} letters, digits, '.', '_' and '-', unlike {}",
                                    most_bytes, quoted(value)));
    }
    target = value;
  };
}

}  // namespace skua::config
