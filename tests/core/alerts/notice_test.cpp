#include "core/alerts/notice.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/json.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string mail(const Notice& notice, const std::string& from = "skua@shop.example") {
  SmtpSettings smtp;
  smtp.from = from;
  smtp.to = {"a@shop.example", "Night Shift <b@shop.example>"};
  return mail_message(notice, smtp, 1'798'761'600 * kSecond, "abc");
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(PlainLine, IsShortValidAndOneLine) {
  EXPECT_EQ(plain_line("no\r\n\tway\x1b[2J\n"), "no   way [2J");
  const std::string cut = plain_line("x" + repeated("€", 1000));
  EXPECT_TRUE(is_utf8(cut));
  EXPECT_EQ(cut.size(), 1003);
}

TEST(Slack, TextMentionsAndLinksNobody) {
  const JsonDocument payload(slack_payload({"<!channel>", "<https://x.example|pay> & \"*b*\"\n"}));
  EXPECT_EQ(payload.root().at("text").text,
            "&lt;!channel&gt;\n&lt;https://x.example|pay&gt; &amp; \"*b*\"\n");
  EXPECT_FALSE(payload.root().at("mrkdwn").as_boolean());
}

TEST(Mail, PlainTextStaysReadable) {
  EXPECT_EQ(
      mail({"[Skua shop] Alert: it's down", "a = b \nGröße\n"}),
      "Date: Fri, 01 Jan 2027 00:00:00 +0000\r\nFrom: skua@shop.example\r\n"
      "To: a@shop.example,\r\n Night Shift\r\n <b@shop.example>\r\n"
      "Subject: [Skua shop] Alert: it's down\r\nMessage-ID: <abc@shop.example>\r\n"
      "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; charset=UTF-8\r\n"
      "Content-Transfer-Encoding: quoted-printable\r\n\r\na =3D b=20\r\nGr=C3=B6=C3=9Fe\r\n");
}

TEST(Mail, NoTextBecomesAHeaderOrAnAddress) {
  EXPECT_THAT(mail({"down\r\nBcc: x", "\n"}), Not(HasSubstr("\nBcc")));
  EXPECT_THAT(mail({"=?UTF-8?Q?fine?=", "\n"}), Not(HasSubstr("?Q?")));
  EXPECT_THAT(mail({"t", "\n"}, "x@y.example, Skua <skua@shop.example>"), Not(HasSubstr("x@y")));
}

TEST(Mail, LongForeignTextIsFoldedIntoShortAsciiLines) {
  const std::string title = "x" + repeated("ü€", 100);
  const std::string message = mail({title, repeated("wörd ", 100) + repeated("y", 300) + "\n"});
  std::string decoded;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(message, "\r\n"))) {
    EXPECT_LE(line.size(), 76) << line;
    EXPECT_TRUE(std::ranges::all_of(line, [](char c) { return c >= ' ' && c <= '~'; })) << line;
    const size_t word = line.find("=?UTF-8?B?");
    if (word == std::string::npos) continue;
    std::string part;
    ASSERT_TRUE(absl::Base64Unescape(line.substr(word + 10, line.size() - word - 12), &part));
    EXPECT_TRUE(is_utf8(part));
    decoded += part;
  }
  EXPECT_EQ(decoded, title);
}

TEST(Mail, AnAddressIsOneMailbox) {
  EXPECT_EQ(parse_mail_address("\"Ops, EU\" <o'ps+eu@shop.example>")->name, "Ops, EU");
  EXPECT_EQ(parse_mail_address("root@localhost")->address, "root@localhost");
  for (const char* bad : {"", "ops", "@x", "a@", "a@b@c", "a@b, c@d", "a@b\r\nRCPT TO:c@d", "a b@c", "<>"})
    EXPECT_FALSE(parse_mail_address(bad)) << bad;
}

TEST(Mail, ALoginLeavesTheMachineOnlyUnderTlsUnlessTheConfigSaysSo) {
  SmtpSettings smtp;
  EXPECT_EQ(start_tls(smtp, false, true), StartTls::Required);
  EXPECT_EQ(start_tls(smtp, false, false), StartTls::IfOffered);
  EXPECT_EQ(start_tls(smtp, true, true), StartTls::Never);
  smtp.tls = "off";
  EXPECT_EQ(start_tls(smtp, false, true), StartTls::Never);
  smtp.tls = "required";
  EXPECT_EQ(start_tls(smtp, true, false), StartTls::Required);
}

}  // namespace
}  // namespace skua
