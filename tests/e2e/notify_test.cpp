#include "adapters/notify/notify.hpp"

#include <absl/strings/str_split.h>

#include "core/base/problems.hpp"
#include "e2e/harness.hpp"
#include "e2e/listeners.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Le;
using testing::Not;
using testing::SizeIs;

class Notify : public testing::Test {
 protected:
  Notify() {
    settings.smtp.url = mail.url();
    settings.smtp.from = "skua@shop.example";
    settings.smtp.to = {"a@shop.example", "gone@shop.example", "b@shop.example"};
  }

  void send(Channel channel, const Notice& notice = {"Title", "Text\n"}) {
    notifier(channel, settings, notice, {});
  }

  MailServer mail;
  AlertSettings settings;
  Notifier notifier = make_notifier();
};

TEST_F(Notify, SlackGetsOneMessageASecondAndNoneDuringThePauseThatItAsksFor) {
  const ScriptedServer slack({http_reply(200, "ok"), http_reply(429, "rate_limited", "Retry-After: 30\r\n")});
  settings.slack_webhook = slack.url();
  const auto start = std::chrono::steady_clock::now();
  send(Channel::Slack);
  EXPECT_THAT(problem_of([&] { send(Channel::Slack); }).what(), HasSubstr("429"));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(1));
  EXPECT_THAT(problem_of([&] { send(Channel::Slack); }).what(), HasSubstr("asked for a pause"));
  EXPECT_THAT(slack.requests.entries(), SizeIs(2));

  const Webhook another;
  settings.slack_webhook = another.url();
  send(Channel::Slack);
  EXPECT_EQ(another.requests, 1);
}

TEST_F(Notify, NoLineOfAMailIsTooLongOrEndsItEarly) {
  send(Channel::Mail, {std::string(900, 'T'),
                       ".\n.hidden\n" + std::string(75, 'x') + ".\n" + std::string(3000, 'y') + "\nend\n"});
  const std::string sent = mail.mails.await(1)[0];
  EXPECT_THAT(sent, AllOf(HasSubstr("\r\n\r\n..\r\n..hidden\r\n"), HasSubstr("x=\r\n..\r\n"),
                          HasSubstr("\r\nend\r\n.\r\n")));
  EXPECT_THAT(std::vector<std::string>(absl::StrSplit(sent, "\r\n")), Each(SizeIs(Le(76))));
}

TEST_F(Notify, RecipientsWhoArePutOffGetATransactionOfTheirOwn) {
  mail.most_recipients = 1;
  const Server server("alerts: {smtp: {url: '" + mail.url() +
                      "', from: s@shop.example, to: [a@shop.example, gone@shop.example, b@shop.example]}}");
  EXPECT_EQ(server.cli({"alerts", "test"}).out, "Sent by smtp\n");
  EXPECT_THAT(mail.mails.await(2),
              ElementsAre(AllOf(HasSubstr("RCPT TO:<a@"), Not(HasSubstr("RCPT TO:<b@"))),
                          AllOf(HasSubstr("RCPT TO:<b@"), Not(HasSubstr("RCPT TO:<a@")))));
  mail.most_recipients = 0;
  EXPECT_EQ(problem_of([&] { send(Channel::Mail); }).code(), "undelivered");
}

TEST_F(Notify, ATextThatIsRefusedForGoodIsReplacedByWordOfThat) {
  send(Channel::Mail, {"Title", std::string(MailServer::kSpam) + "\n"});
  EXPECT_THAT(mail.mails.entries(),
              ElementsAre(AllOf(HasSubstr("An alert could not be mailed"), HasSubstr("554"))));
}

}  // namespace
}  // namespace skua::e2e
