#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/base/time.hpp"

namespace skua {

/// Where alerts go. These numbers are stored.
enum class Channel : uint8_t { Slack, Mail };

inline constexpr std::array kChannels{Channel::Slack, Channel::Mail};

/// As the config and the API call it.
constexpr std::string_view name_of(Channel channel) { return channel == Channel::Slack ? "slack" : "smtp"; }

/// `url` and `password` are secrets.
struct SmtpSettings {
  std::string url;
  std::string from;
  std::vector<std::string> to;
  std::string username;
  std::string password;
  /// `auto`, `required` or `off`.
  std::string tls = "auto";
  std::string ca_file;

  bool operator==(const SmtpSettings&) const = default;
};

/// config/skua.example.yaml says what each means.
struct AlertSettings {
  /// A secret.
  std::string slack_webhook;
  SmtpSettings smtp;
  Micros timeout = 10 * kSecond;
  Micros remind_every = kDay;
  Micros down_after = 2 * kSecond;
  Micros behind_after = 10 * kSecond;
  /// How far behind a sink may be for as long as it is moving, as in a bulk load.
  Micros catch_up_within = 15 * kMinute;
  Micros rejected_within = 5 * kMinute;
  uint64_t rejected_records = 10;
  uint64_t rejected_percent = 1;
  size_t min_free_bytes = size_t{256} << 20;

  bool has(Channel channel) const { return !(channel == Channel::Slack ? slack_webhook : smtp.url).empty(); }

  bool operator==(const AlertSettings&) const = default;
};

}  // namespace skua
