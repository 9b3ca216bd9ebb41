#include "core/alerts/notice.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/characters.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

constexpr size_t kMaxLineBytes = 1000;

/// Text for a header: as it is if it is short and has only these marks, and otherwise as RFC 2047's words.
std::string header_text(std::string_view text, std::string_view marks) {
  constexpr size_t kMaxPlainBytes = 200;
  // With the header's name, the word then fits in the 76 characters that its line may have.
  constexpr size_t kWordBytes = 39;
  std::string line = plain_line(text);
  if (line.size() <= kMaxPlainBytes && is_made_of(line, marks)) return line;
  std::vector<std::string> words;
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view part = whole_characters(rest, kWordBytes);
    words.push_back(fmt::format("=?UTF-8?B?{}?=", absl::Base64Escape(as_absl(part))));
    rest.remove_prefix(part.size());
  }
  return absl::StrJoin(words, "\r\n ");
}

std::string address_header(const std::string& text) {
  const MailAddress parsed = parse_mail_address(text).value();
  if (parsed.name.empty()) return parsed.address;
  return fmt::format("{}\r\n <{}>", header_text(parsed.name, " -_"), parsed.address);
}

std::string quoted_printable(std::string_view text) {
  constexpr size_t kWidth = 75;
  std::string out;
  size_t width = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') {
      out += "\r\n";
      width = 0;
      continue;
    }
    const bool is_last = i + 1 == text.size() || text[i + 1] == '\n';
    const bool is_plain = c == ' ' ? !is_last : absl::ascii_isgraph(c) && c != '=';
    const std::string piece = is_plain ? std::string(1, c) : fmt::format("={:02X}", static_cast<uint8_t>(c));
    // Breaking after a space keeps words whole for those who read or filter the raw mail.
    const bool starts_word = width > 0 && text[i - 1] == ' ';
    const size_t needed = starts_word ? std::min(text.find_first_of(" \n", i), text.size()) - i : 0;
    if (width + std::max(needed, piece.size()) > kWidth) {
      out += "=\r\n";
      width = 0;
    }
    out += piece;
    width += piece.size();
  }
  return out;
}

}  // namespace

std::string plain_line(std::string_view text) {
  const std::string whole = repair_utf8(text);
  std::string line(whole_characters(whole, kMaxLineBytes));
  if (line.size() < whole.size()) line += "...";
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  absl::StripAsciiWhitespace(&line);
  return line;
}

std::string slack_payload(const Notice& notice) {
  // Slack reads mentions and links between angle brackets even where its other markup is off.
  const std::string text =
      absl::StrReplaceAll(notice.title + "\n" + notice.text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
  JsonWriter out;
  out.begin_object().member("text", text).member("mrkdwn", false).member("parse", "none");
  return out.member("unfurl_links", false).member("unfurl_media", false).end_object().take();
}

std::optional<MailAddress> parse_mail_address(std::string_view text) {
  constexpr size_t kMaxAddressBytes = 254;
  MailAddress parsed;
  if (const size_t open = text.rfind('<'); open != std::string_view::npos && text.ends_with('>')) {
    parsed.name = plain_line(text.substr(0, open));
    if (parsed.name.size() > 1 && parsed.name.starts_with('"') && parsed.name.ends_with('"'))
      parsed.name = parsed.name.substr(1, parsed.name.size() - 2);
    text = text.substr(open + 1, text.size() - open - 2);
  }
  const size_t at = text.find('@');
  if (at == 0 || at == std::string_view::npos || at + 1 == text.size() || text.size() > kMaxAddressBytes ||
      !is_made_of(text.substr(0, at), ".!#$%&'*+-/=?^_`{|}~") || !is_made_of(text.substr(at + 1), ".-")) {
    return std::nullopt;
  }
  parsed.address = text;
  return parsed;
}

std::string mail_message(const Notice& notice, const SmtpSettings& smtp, Micros now,
                         std::string_view unique) {
  std::vector<std::string> recipients(smtp.to.size());
  std::ranges::transform(smtp.to, recipients.begin(), address_header);
  const std::string sender = parse_mail_address(smtp.from).value().address;
  return fmt::format(
      "Date: {}\r\nFrom: {}\r\nTo: {}\r\nSubject: {}\r\nMessage-ID: <{}{}>\r\n"
      "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset=UTF-8\r\n"
      "Content-Transfer-Encoding: quoted-printable\r\n\r\n{}",
      absl::FormatTime(absl::RFC1123_full, absl::FromUnixMicros(now), absl::UTCTimeZone()),
      address_header(smtp.from), absl::StrJoin(recipients, ",\r\n "),
      header_text(notice.title, " -_.,:;/'()[]"), unique, sender.substr(sender.find('@')),
      quoted_printable(notice.text));
}

StartTls start_tls(const SmtpSettings& smtp, bool is_loopback, bool has_login) {
  if (smtp.tls == "required") return StartTls::Required;
  // A relay on the same machine seldom has a certificate for "localhost", and nobody can listen in.
  if (smtp.tls == "off" || is_loopback) return StartTls::Never;
  return has_login ? StartTls::Required : StartTls::IfOffered;
}

}  // namespace skua
