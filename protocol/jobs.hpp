#pragma once

#include "core/alerts/alert_book.hpp"
#include "core/jobs/job_record.hpp"
#include "protocol/address.hpp"

// The interfaces of a site's scheduler, and of the server's one alert path.

namespace skua::protocol {

// A site's scheduler starts each job when it is due, retries it, and keeps its record.

/// Answers when a run that began after this message has ended, whether or not it succeeded.
struct RunJob {
  std::string job;
  Reply<JobRun> reply = {};
};
/// Answers once Site::jobs is there, with the jobs that the site's documents now have.
struct AwaitScheduler {
  Reply<Done> reply = {};
};
using SchedulerActor = Interface<RunJob, AwaitScheduler>;

// The alerts actor watches every site, and tells people. It is the supervisor's own child, so it outlives a
// site that fails. Anything else that finds a trouble sends it here, as often as it likes.

struct Raise {
  std::string site;
  Trouble trouble;
};
struct Clear {
  std::string site;
  Topic topic;
};
/// Looks at a site at once, and answers when its alerts are published.
struct Inspect {
  std::string site;
  Reply<Done> reply = {};
};
/// Tries once to send a message that is no alert.
struct TestChannel {
  std::string site;
  Channel channel = Channel::Slack;
  Reply<Done> reply = {};
};
using AlertsActor = Interface<Raise, Clear, Inspect, TestChannel>;

}  // namespace skua::protocol
