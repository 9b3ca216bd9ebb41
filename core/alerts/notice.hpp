#pragma once

#include <optional>
#include <string>

#include "core/alerts/settings.hpp"

// A message to people, and its form on each channel. Whatever text it holds stays text there.

namespace skua {

struct Notice {
  std::string title;
  /// Its lines end with '\n'.
  std::string text;
};

/// Any bytes as one line of UTF-8, with no control characters, and cut if it is longer than 1,000 bytes.
std::string plain_line(std::string_view text);

/// A time to the second, for people.
inline std::string whole_time(Micros time) { return format_time(time - time % kSecond); }

/// The JSON body for a Slack webhook.
std::string slack_payload(const Notice& notice);

struct MailAddress {
  /// May be empty.
  std::string name;
  std::string address;
};

/// Reads `ops@example.com` or `Ops <ops@example.com>`.
std::optional<MailAddress> parse_mail_address(std::string_view text);

/// The whole mail, in ASCII and in short lines. The addresses must be valid. `unique` is for the Message-ID.
std::string mail_message(const Notice& notice, const SmtpSettings& smtp, Micros now, std::string_view unique);

enum class StartTls : uint8_t { Never, IfOffered, Required };

/// Unless the settings say otherwise, a password goes to another machine only under TLS.
StartTls start_tls(const SmtpSettings& smtp, bool is_loopback, bool has_login);

}  // namespace skua
