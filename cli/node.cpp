#include "cli/node.hpp"

#include <spdlog/spdlog.h>

#include <csignal>

#include "adapters/cluster/guarded_store.hpp"
#include "adapters/cluster/shared_audit.hpp"
#include "adapters/kafka/cluster.hpp"
#include "core/ports/lake.hpp"

namespace skua::cli {
namespace {

void check_cluster_settings(const config::Settings& settings) {
  if (settings.kafka.brokers.empty())
    throw invalid("kafka.brokers", "a cluster keeps its log in Kafka, so `cluster:` needs kafka.brokers");
  const bool listens_everywhere =
      settings.listen.starts_with("0.0.0.0:") || settings.listen.starts_with("[::]:");
  if (listens_everywhere && settings.cluster.advertise.empty() && settings.cluster.role != "frontend") {
    throw invalid("cluster.advertise",
                  "the server listens on every address, so cluster.advertise must say where the other nodes "
                  "reach it, such as http://10.0.0.5:7582");
  }
}

/// Waits a second for SIGTERM or SIGINT, which every thread blocks.
bool is_told_to_stop() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  const timespec second{1, 0};
  return sigtimedwait(&signals, nullptr, &second) > 0;
}

std::unique_ptr<cluster::Member> join_patiently(const DataFolder& folder,
                                                const cluster::Member::Options& options) {
  for (const Micros deadline = system_time() + kMinute;;) {
    try {
      return std::make_unique<cluster::Member>(folder, options);
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::Unavailable || system_time() > deadline) throw;
      spdlog::warn("cannot join the cluster yet: {}", problem.what());
      if (is_told_to_stop()) throw;
    }
  }
}

}  // namespace

std::unique_ptr<cluster::Member> join_cluster(
    const config::Settings& settings, const DataFolder& folder, const std::vector<std::string_view>& secrets,
    protocol::Registry& registry, std::function<decltype(registry.lakes)(ObjectStorePtr)> lakes_in) {
  check_cluster_settings(settings);
  const ObjectStorePtr objects = registry.objects;
  const auto list = [&](const std::string& site) {
    if (!registry.sites.find(site)) registry.sites.put(site, nullptr);
  };
  const auto run = [&](const std::string& site, std::shared_ptr<const SiteStorage> storage) {
    registry.supervisor.send(protocol::RunSite{site, std::move(storage)});
  };
  auto node =
      join_patiently(folder, {settings, kafka::open_cluster(settings.kafka), objects, secrets, list, run});
  registry.node = node.get();
  registry.objects = cluster::guarded(objects, [&member = *node](std::string_view key) {
    constexpr std::string_view kFeeds = "feeds/";
    return !key.starts_with(kFeeds) ||
           member.writes(key.substr(kFeeds.size(), key.find('/', kFeeds.size()) - kFeeds.size()));
  });
  // A table remembers its list of files, which another writer may have changed. So each run of a site opens
  // its own, and only the last may change anything.
  registry.lakes = [objects, lakes_in = std::move(lakes_in), &member = *node,
                    runs = std::make_shared<Directory<std::string, uint64_t>>()](const std::string& site) {
    const uint64_t run = runs->find(site).value_or(0) + 1;
    runs->put(site, run);
    return lakes_in(cluster::guarded(objects, [=, &member](const std::string& /*key*/) {
      return runs->find(site) == run && member.writes(site);
    }))(site);
  };
  return node;
}

ConnectMirror for_writer_only(const cluster::Member& node, ConnectMirror connect) {
  return [&node, connect = std::move(connect)](const MirroredSite& site) {
    if (node.writes(site.name)) return connect(site);
    throw Problem(Fault::Unavailable, "fenced", "this node is no longer the site's writer");
  };
}

std::unique_ptr<AuditLog> audit_in_cluster(std::unique_ptr<AuditLog> own,
                                           const protocol::Registry& registry) {
  return cluster::shared_audit(std::move(own), [&registry](const std::string& name) {
    if (const protocol::SitePtr site = registry.sites.find(name).value_or(nullptr))
      return site->storage.notebook;
    throw Problem(Fault::Unavailable, "starting", "the site is starting; try again");
  });
}

}  // namespace skua::cli
