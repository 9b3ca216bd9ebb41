#include <absl/cleanup/cleanup.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "api/operations.hpp"

namespace skua::api {
namespace {

/// The years that dates in file names and URLs can hold.
constexpr Micros kLatestTime = 253'370'764'800 * kSecond;

Micros time_wished(const Json& body, Micros now) {
  body.allow_only({"now", "advance"});
  const Json* advance = body.optional("advance");
  const Json* given = body.optional("now");
  if ((advance == nullptr) == (given == nullptr)) throw invalid("now", "give either 'now' or 'advance'");
  Micros time = 0;
  if (advance != nullptr) {
    time = now + config::parse_duration(std::string(advance->as_string()), "advance");
  } else if (const auto seconds = parse_datetime(given->as_string())) {
    time = to_micros(*seconds);
  }
  if (time > 0 && time < kLatestTime) return time;
  throw invalid(advance != nullptr ? "advance" : "now",
                "the clock takes a time such as 2027-11-26T09:00:00Z, after 1970 and before the year 9999");
}

/// What has been logged, such as the end of a sale, cannot be taken back.
void refuse_going_back(const std::vector<SitePtr>& sites, Micros now) {
  for (const SitePtr& site : sites) {
    if (site->view.get()->snapshots().empty() && site->storage.signal_log->last() == 0) continue;
    throw Problem(
        Fault::Conflict, "clock_backwards",
        fmt::format("it is {}, and the clock goes back only while no site has a snapshot or a signal",
                    format_time(now)),
        "now");
  }
}

/// Does at once all that a new time has made due, and notes what ran and what is late.
class CatchUp {
 public:
  explicit CatchUp(Call& call) : call_(call), roster_(call.service.registry.roster) {}

  void move_to(Micros time, const std::vector<SitePtr>& sites) {
    std::vector<std::pair<SitePtr, std::shared_ptr<const JobStatuses>>> scheduled;
    {
      // A job that is due must see the sales that are.
      const absl::Cleanup resume = [&] {
        for (const auto& [site, jobs] : scheduled) roster_.pause(scheduler_of(*site), false);
      };
      for (const SitePtr& site : sites) {
        const auto scheduler = roster_.find(scheduler_of(*site));
        if (!scheduler || scheduler->run.vitals->is_paused) continue;
        site->scheduler.ask(AwaitScheduler());
        roster_.pause(scheduler->name, true);
        scheduled.emplace_back(site, site->jobs.get());
      }
      call_.service.operations->clock->set(time);
      for (const SitePtr& site : sites) apply_sales(site);
    }
    for (const auto& [site, before] : scheduled) site->scheduler.ask(AwaitScheduler());
    for (const auto& [site, before] : scheduled) await_jobs(*site, *before, time + kPatience);
  }

  std::vector<std::string> jobs;
  std::set<std::string> behind;

 private:
  static std::string scheduler_of(const Site& site) { return site.name + "/scheduler"; }

  void apply_sales(const SitePtr& site) {
    Call in_site(call_.router, call_.service, call_.request);
    in_site.site = site;
    const SiteViewPtr view = site->view.get();
    for (const auto& [number, snapshot] : view->snapshots()) {
      if (snapshot.state == SnapshotState::Archive) continue;
      const LiveSnapshotPtr live = in_site.open(snapshot);
      if (!live->held) live->actor.ask(RefreshSales());
      if (!snapshot.reaches_find()) continue;
      for (const std::string& sink : await_sinks(in_site, *live, live->store.get()->sequence(), true))
        behind.insert(site->name + "/" + sink);
    }
  }

  void await_jobs(const Site& site, const JobStatuses& before, Micros deadline) {
    const auto runs_of = [](const JobStatus& job) {
      return job.record.history.empty() ? 0 : job.record.history.front().number;
    };
    const auto is_running = [](const auto& job) { return job.second.record.is_running(); };
    auto after = site.jobs.get();
    for (; std::ranges::any_of(*after, is_running) && call_.service.clock() < deadline &&
           !call_.service.registry.stopping;
         after = site.jobs.get())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    for (const auto& [name, job] : *after) {
      const auto earlier = before.find(name);
      if (job.record.is_running()) {
        behind.insert(site.name + "/" + name);
      } else if (earlier != before.end() && runs_of(job) > runs_of(earlier->second)) {
        jobs.push_back(site.name + "/" + name);
      }
    }
  }

  Call& call_;
  Roster& roster_;
};

JsonWriter& write_clock(JsonWriter& out, const Service& service) {
  return out.begin_object()
      .member("now", format_time(service.clock()))
      .member("settable", service.operations->clock != nullptr);
}

Response get_clock(Call& call) {
  JsonWriter out;
  return {write_clock(out, call.service).end_object().take()};
}

Response set_clock(Call& call) {
  Service& service = call.service;
  if (service.operations->clock == nullptr)
    throw Problem(Fault::Conflict, "not_ephemeral",
                  "only a server that was started with --ephemeral lets its clock be set");
  const Json& body = call.json();
  const std::lock_guard lock(service.operations->setting_clock);
  std::vector<SitePtr> sites;
  for (const auto& [name, site] : service.registry.sites.all()) sites.push_back(service.find_site(name));
  const Micros now = service.clock();
  const Micros time = time_wished(body, now);
  if (time < now) refuse_going_back(sites, now);
  CatchUp done(call);
  done.move_to(time, sites);
  spdlog::info("the clock was set to {}", format_time(time));
  JsonWriter out;
  write_clock(out, service).key("jobs").array(done.jobs).key("behind").array(done.behind);
  return {out.end_object().take()};
}

}  // namespace

Routes clock_routes() {
  return {{"GET", "/control/v1/clock", kServerAdmin, get_clock},
          {"PUT", "/control/v1/clock", kServerAdmin, set_clock}};
}

}  // namespace skua::api
