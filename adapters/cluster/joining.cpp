#include "adapters/cluster/joining.hpp"

#include <spdlog/spdlog.h>

#include "adapters/objects/folder.hpp"
#include "core/base/secrets.hpp"
#include "core/site/site_view.hpp"

namespace skua::cluster {
namespace {

Problem name_is_taken(const std::string& site) {
  return {
      Fault::Conflict, "site_exists",
      fmt::format("the data folder has a site {0} of its own, and the cluster has another {0}. To move the "
                  "folder's, start this node first, on a new cluster. To join, start on an empty folder",
                  site)};
}

/// The sites that are in no cluster and have stored something.
std::map<std::string, Origin> single_sites(const Commons& commons, const DataFolder& folder) {
  std::map<std::string, Origin> sites;
  for (const std::string& name : folder.sites()) {
    if (origin_in(commons.sites_folder / name)) continue;
    const SiteStorage storage = folder.open_site(name);
    const Origin origin{storage.log->id(), storage.signal_log->id(), storage.log->last(),
                        storage.signal_log->last()};
    if (name != kDefaultSite || origin.log_base + origin.signals_base > 0) sites[name] = origin;
  }
  return sites;
}

/// What a single node kept in its data folder, for want of a `storage.url`.
void move_objects(const DataFolder& folder, ObjectStore& target) {
  const std::filesystem::path root = folder.path() / "storage";
  if (!std::filesystem::is_directory(root)) return;
  for (const ObjectInfo& object : objects::folder_at(root, folder.path() / "scratch")->list_all("")) {
    if (!target.stat(object.key)) target.put_file(object.key, root / object.key);
  }
}

void move_sites(const Commons& commons, const DataFolder& folder,
                const std::map<std::string, Origin>& sites) {
  if (!commons.objects) {
    throw invalid(
        "storage.url",
        "the data folder holds a single node's sites. To move them into the cluster, set storage.url to "
        "a place that every node can reach. To join without them, start on an empty folder");
  }
  const std::map<std::string, std::string> facts = commons.service.facts();
  for (const auto& [name, origin] : sites) {
    const auto known = facts.find(std::string(kSiteFact) + name);
    if (known != facts.end() && known->second != origin.text()) throw name_is_taken(name);
  }
  move_objects(folder, *commons.objects);
  for (const auto& [name, origin] : sites) {
    const std::string fact = std::string(kSiteFact) + name;
    SiteCopy site(commons.service, name, commons.sites_folder / name, origin, commons.is_alert);
    if (!facts.contains(fact)) Vault(commons.objects, name, origin).store(site, [] { return true; });
    // Only now can another node learn of the site, and it finds all of it in storage.
    if (commons.service.agree(fact, origin.text()) != origin.text()) throw name_is_taken(name);
    // This tells Kafka where the log goes on, which the other nodes wait for.
    site.log().lead(origin.log_base);
    write_origin(commons.sites_folder / name, origin);
    spdlog::info("{}: moved into the cluster, at record {}", name, origin.log_base);
  }
}

}  // namespace

void join(const Commons& commons, const DataFolder& folder, const std::vector<std::string_view>& secrets) {
  const std::map<std::string, Origin> sites = single_sites(commons, folder);
  if (!sites.empty()) move_sites(commons, folder, sites);
  if (sites.empty() && std::filesystem::exists(folder.path() / kClusterFile)) return;
  for (const std::string_view name : secrets)
    folder.write(name, commons.service.agree(fmt::format("secret/{}", name), folder.secret(name)) + "\n");
  folder.write(kClusterFile, random_hex(8) + "\n");
}

void refuse_cluster_folder(const DataFolder& folder) {
  for (const std::string& name : folder.sites()) {
    if (!origin_in(folder.path() / "sites" / name)) continue;
    throw Problem(
        Fault::Conflict, "in_cluster",
        fmt::format("{} belongs to a cluster, and the config has no `cluster:`. To take this copy out "
                    "for good, remove the files sites/*/{} in it",
                    folder.path().string(), kClusterFile));
  }
}

}  // namespace skua::cluster
