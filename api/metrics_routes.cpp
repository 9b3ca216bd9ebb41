#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "api/cluster.hpp"
#include "api/forwarding.hpp"
#include "api/logs.hpp"
#include "api/operations.hpp"
#include "protocol/sources.hpp"

namespace skua::api {
namespace {

using MetricLabels = std::vector<prometheus::ClientMetric::Label>;

const Micros kProcessStart = system_time();

double as_seconds(Micros time) { return static_cast<double>(time) / kSecond; }

/// Values that are read when they are asked for, from what the actors publish.
class Scrape {
 public:
  /// A name that ends in `_total` is a counter's, and any other a gauge's.
  void add(const std::string& name, std::string_view help, MetricLabels labels, double value) {
    prometheus::MetricFamily& family = families_[name];
    family.name = name;
    family.help = help;
    family.type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
    prometheus::ClientMetric& metric = family.metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = value;
  }

  void add(prometheus::MetricFamily family) { families_[family.name] = std::move(family); }

  /// With a site, only the series that bear its label.
  std::string text(const std::string& site) && {
    const auto is_hidden = [&](const prometheus::ClientMetric& metric) {
      return !site.empty() && std::ranges::none_of(metric.label, [&](const auto& label) {
        return label.name == "site" && label.value == site;
      });
    };
    std::vector<prometheus::MetricFamily> shown;
    for (auto& [name, family] : families_) {
      std::erase_if(family.metric, is_hidden);
      if (!family.metric.empty()) shown.push_back(std::move(family));
    }
    return prometheus::TextSerializer().Serialize(shown);
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
};

void scrape_process(Scrape& scrape) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto micros = [](timeval time) { return time.tv_sec * kSecond + time.tv_usec; };
  size_t pages = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> pages >> resident;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  std::error_code none_left;
  scrape.add("process_cpu_seconds_total", "User and system CPU time.", {},
             as_seconds(micros(usage.ru_utime) + micros(usage.ru_stime)));
  scrape.add("process_resident_memory_bytes", "Resident memory.", {}, resident * sysconf(_SC_PAGESIZE));
  scrape.add("process_open_fds", "Open files and sockets.", {},
             std::distance(std::filesystem::directory_iterator("/proc/self/fd", none_left), {}));
  scrape.add("process_max_fds", "The most files and sockets that may be open.", {}, files.rlim_cur);
  scrape.add("process_start_time_seconds", "When the process started.", {}, as_seconds(kProcessStart));
  scrape.add("skua_dropped_log_lines_total", "Lines that the reader of standard error had no room for.", {},
             dropped_log_lines());
}

void scrape_disk(Scrape& scrape, const DiskUse& disk) {
  scrape.add("skua_disk_size_bytes", "The size of the disk that holds the data folder.", {}, disk.size);
  scrape.add("skua_disk_free_bytes", "The room left on the disk that holds the data folder.", {}, disk.free);
  for (const auto& [site, bytes] : disk.sites)
    scrape.add("skua_site_disk_bytes", "A site's log, ledger and checkpoints.", {{"site", site}}, bytes);
}

void scrape_intake(Scrape& scrape, Site& site) {
  const Counts records = site.intake.total(Intake::Of::Catalog);
  for (const auto& [outcome, count] : {std::pair{"changed", records.changed},
                                       {"unchanged", records.unchanged},
                                       {"stale", records.stale},
                                       {"rejected", records.rejected}})
    scrape.add("skua_records_total", "Catalog records that were taken in.",
               {{"site", site.name}, {"outcome", outcome}}, count);
  const Counts signals = site.intake.total(Intake::Of::Signals);
  for (const auto& [outcome, count] :
       {std::pair{"accepted", signals.received - signals.rejected}, {"rejected", signals.rejected}})
    scrape.add("skua_signals_total", "Signals that were taken in.",
               {{"site", site.name}, {"outcome", outcome}}, count);

  const SiteViewPtr view = site.view.get();
  for (const ItemType type : kItemTypes) {
    const Snapshot* active = view->active(holder_of(type));
    const LiveSnapshotPtr live =
        active != nullptr ? site.snapshots.find(active->number).value_or(nullptr) : nullptr;
    if (!live || !live->stored.has(0)) continue;
    scrape.add("skua_items", "Items in the active snapshots.",
               {{"site", site.name}, {"item_type", std::string(name_of(type))}},
               live->store.get()->count(type));
  }
}

void scrape_sinks(Scrape& scrape, const Site& site, Micros now) {
  for (const SinkStatus& sink : site.sinks.all()) {
    const MetricLabels labels{{"site", site.name}, {"sink", sink.name}};
    scrape.add("skua_sink_items_total", "Items that have landed in a sink.", labels, sink.delivered);
    scrape.add("skua_sink_lag_items", "Changed items that a sink lacks.", labels, sink.lag.items);
    scrape.add("skua_sink_lag_seconds", "The age of the oldest change that a sink lacks.", labels,
               sink.lag.since == 0 ? 0 : as_seconds(std::max<Micros>(now - sink.lag.since, 0)));
    scrape.add("skua_sink_up", "0 while a sink's service cannot be reached, or refuses.", labels,
               sink.error.empty() ? 1 : 0);
    scrape.add("skua_sink_paused", "1 while a sink is paused.", labels,
               sink.state == SinkState::Paused ? 1 : 0);
    scrape.add("skua_sink_set_aside_rows",
               "Rows that a sink's service refused, and that have not landed since.", labels, sink.set_aside);
  }
}

void scrape_replica(Scrape& scrape, const Site& site) {
  if (!site.storage.replica) return;
  const MetricLabels labels{{"site", site.name}};
  const Staleness lag = staleness_of(site);
  scrape.add("skua_cluster_writer", "1 while this node is the site's writer.", labels,
             is_writer(site) ? 1 : 0);
  scrape.add("skua_cluster_lag_records", "Known records of the log that this node has not applied.", labels,
             lag.records);
  scrape.add("skua_cluster_lag_seconds", "For how long this node may have lacked records.", labels,
             as_seconds(lag.time));
}

void scrape_sources(Scrape& scrape, const Site& site) {
  for (const auto& [name, source] : site.sources.all()) {
    const MetricLabels labels{{"site", site.name}, {"source", name}};
    scrape.add("skua_source_up", "0 while a Kafka source waits on an error.", labels,
               source->error.empty() ? 1 : 0);
    scrape.add("skua_source_lag_messages", "Messages that a Kafka source has yet to take.", labels,
               source->behind);
  }
}

void scrape_jobs(Scrape& scrape, const Site& site) {
  const auto jobs = site.jobs.get();
  if (!jobs) return;
  for (const auto& [name, job] : *jobs) {
    // Prometheus itself sets a label `job`.
    const MetricLabels labels{{"site", site.name}, {"name", name}};
    scrape.add("skua_job_failures", "A job's failed runs since its last success.", labels,
               job.record.failures);
    scrape.add("skua_job_last_success_timestamp_seconds", "When a job last succeeded, or 0.", labels,
               as_seconds(job.record.last_success));
  }
}

Response get_metrics(Call& call) {
  const Service& service = call.service;
  const Registry& registry = service.registry;
  constexpr std::string_view kRestartsHelp = "Actors that crashed and were started again.";
  Scrape scrape;
  scrape_process(scrape);
  scrape_disk(scrape, service.operations->disk());
  for (prometheus::MetricFamily& family : service.operations->requests.collect())
    scrape.add(std::move(family));
  scrape.add("skua_draining", "1 while a drain refuses writes.", {}, service.gate.is_shut() ? 1 : 0);
  scrape.add("skua_actor_restarts_total", kRestartsHelp, {}, registry.roster.crashes_in(""));
  for (const auto& [name, site] : registry.sites.all()) {
    const MetricLabels labels{{"site", name}};
    scrape.add("skua_site_up", "1 while a site runs, and has recovered.", labels,
               site && site->running && site->has_recovered() ? 1 : 0);
    scrape.add("skua_actor_restarts_total", kRestartsHelp, labels, registry.roster.crashes_in(name));
    if (const auto book = registry.alert_books.find(name).value_or(nullptr)) {
      scrape.add(
          "skua_alerts_firing", "Skua's own alerts that are not resolved.", labels,
          std::ranges::count_if(book->alerts(), [](const auto& entry) { return entry.second.is_firing(); }));
    }
    if (!site) continue;
    scrape_intake(scrape, *site);
    scrape_sinks(scrape, *site, call.arrived);
    scrape_sources(scrape, *site);
    scrape_jobs(scrape, *site);
    scrape_replica(scrape, *site);
  }
  return {std::move(scrape).text(std::string(site_in(call.caller.id()))), 200,
          "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace

Routes metrics_routes() { return {{"GET", "/metrics", scope::kAdmin | kMonitor, get_metrics}}; }

}  // namespace skua::api
