#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "config/settings.hpp"
#include "core/base/problems.hpp"
#include "support/paths.hpp"

namespace skua::config {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Settings read(const std::string& yaml) { return parse_settings(yaml, "skua.yaml"); }

std::string error_in(const std::string& yaml) {
  return problem_of([&] { read(yaml); }).what();
}

std::string smtp_to(const std::string& to) {
  return "alerts:\n  smtp:\n    url: smtp://mail.example\n    from: a@b.example\n    to: " + to;
}

TEST(JobSettings, TheExampleShowsTheDefaults) {
  const Settings example = load_settings(test::source_path("config/skua.example.yaml"));
  EXPECT_EQ(example.jobs, Settings().jobs);
  EXPECT_EQ(example.alerts, Settings().alerts);
}

TEST(JobSettings, ANameHoldsADot) {
  const JobTimings jobs = read("jobs: {quality.check: {every: 2s}, quality.reconcile: {every: never}}").jobs;
  EXPECT_EQ(jobs.at("quality.check").every, 2 * kSecond);
  EXPECT_EQ(jobs.at("quality.reconcile").every, 0);
}

TEST(JobSettings, AnUnknownJobIsNamedWithItsLine) {
  EXPECT_THAT(
      error_in("jobs:\n  quality.check: {every: 1m}\n  quality.chek: {every: 1m}"),
      AllOf(HasSubstr("line 3"), HasSubstr("quality.chek"), HasSubstr("quality.check, quality.reconcile")));
  EXPECT_THAT(error_in("jobs: {quality.check: {every: 0s}}"), HasSubstr("a length of time"));
  EXPECT_THAT(error_in("jobs: {quality.check: 5m}"), HasSubstr("every, late_after"));
}

TEST(AlertSettings, RecipientsAreAListOrOne) {
  EXPECT_THAT(read(smtp_to("[x@y.example, Z <z@y.example>]")).alerts.smtp.to,
              ElementsAre("x@y.example", "Z <z@y.example>"));
  EXPECT_THAT(read(smtp_to("x@y.example")).alerts.smtp.to, ElementsAre("x@y.example"));
  EXPECT_THAT(error_in(smtp_to("[]")), HasSubstr("one or more"));
  EXPECT_THAT(error_in(smtp_to("[[x@y.example]]")), HasSubstr("one or more"));
  EXPECT_THAT(error_in(smtp_to("[ops]")), AllOf(HasSubstr("line 5"), HasSubstr("'ops'")));
}

TEST(AlertSettings, HalfAMailSetupIsRefused) {
  EXPECT_THAT(error_in("alerts:\n  smtp: {url: 'smtp://m.example', from: a@b.example}"),
              AllOf(HasSubstr("line 2"), HasSubstr("needs 'alerts.smtp.to'")));
  EXPECT_THAT(error_in("alerts: {smtp: {to: a@b.example}}"), HasSubstr("needs 'alerts.smtp.url'"));
}

TEST(AlertSettings, ABadUrlIsNotRepeated) {
  for (const char* yaml : {"alerts: {slack_webhook: hooks.example/SECRET}",
                           "alerts: {slack_webhook: 'https://hooks.example/SECRET x'}",
                           "alerts: {smtp: {url: 'imap://u:SECRET@m.example'}}"}) {
    EXPECT_THAT(error_in(yaml), AllOf(HasSubstr("must be a URL"), Not(HasSubstr("SECRET"))));
  }
}

}  // namespace
}  // namespace skua::config
