#include "adapters/cluster/member.hpp"

#include <spdlog/spdlog.h>

#include "adapters/cluster/joining.hpp"
#include "adapters/cluster/peers.hpp"
#include "adapters/open_files.hpp"
#include "core/site/site_view.hpp"

namespace skua::cluster {
namespace {

constexpr Micros kPulseEvery = 50 * kMillisecond;
/// A process that stood still for this long may have lost its sites, and its group would not know yet.
constexpr std::chrono::seconds kFrozenAfter(3);
constexpr std::chrono::seconds kDoubtAfterThaw(2);

/// Runs the work again and again. It logs a failure once, until the work has succeeded.
std::jthread repeating(Micros pause, std::string what, std::function<void()> work) {
  return std::jthread([=, what = std::move(what), work = std::move(work)](const std::stop_token& stop) {
    bool is_failing = false;
    do {
      try {
        work();
        is_failing = false;
      } catch (const std::exception& error) {
        if (!std::exchange(is_failing, true) && !stop.stop_requested())
          spdlog::warn("cannot {}: {}", what, error.what());
      }
    } while (rest(stop, pause));
  });
}

}  // namespace

Member::Member(const DataFolder& folder, Options options)
    : options_(std::move(options)),
      commons_{*options_.service,
               options_.settings.cluster,
               folder.path() / "sites",
               options_.settings.storage.url.empty() ? nullptr : options_.objects,
               options_.run,
               [this] { return Steady::now() - pulsed_.load() < kFrozenAfter; },
               [this] {
                 const std::lock_guard lock(adding_);
                 return membership_ ? membership_->trouble() : "";
               }} {
  join(commons_, folder, options_.secrets);
  id_ = folder.secret(kClusterFile);
  options_.list(std::string(kDefaultSite));
  for (const std::string& name : folder.sites()) {
    if (const auto origin = origin_in(commons_.sites_folder / name)) take_in(name, *origin);
  }
  if (commons_.objects) return;
  spdlog::warn(
      "there is no storage.url that the nodes share, so Kafka keeps every record, and feed files stay "
      "on the node that made them");
}

Member::~Member() {
  for (std::jthread& thread : threads_) thread.request_stop();
  for (const auto& [name, site] : sites_.all()) site->ask_to_stop();
  threads_.clear();
  const std::lock_guard lock(adding_);
  membership_.reset();
}

void Member::start(std::string address) {
  address.erase(address.find_last_not_of('/') + 1);
  {
    const std::lock_guard lock(adding_);
    commons_.address = std::move(address);
    has_started_ = true;
    if (options_.settings.cluster.role != "frontend") membership_ = commons_.service.join();
    pulsed_ = Steady::now();
    for (const auto& [name, site] : sites_.all()) site->start();
  }
  threads_.push_back(repeating(kPulseEvery, "follow the group", [this] { pulse(); }));
  threads_.push_back(repeating(kSecond, "list the cluster's sites", [this] { survey(); }));
  if (commons_.objects)
    threads_.push_back(repeating(kSecond, "store a checkpoint", [this] { keep_house(); }));
}

void Member::take_in(const std::string& name, const Origin& origin) {
  const std::lock_guard lock(adding_);
  if (sites_.find(name)) return;
  const auto site = std::make_shared<SiteRunner>(commons_, name, origin);
  options_.list(name);
  sites_.put(name, site);
  if (has_started_) site->start();
}

void Member::add_site(const std::string& name) {
  if (!sites_.find(name) && name != kDefaultSite) check_room_for_site(options_.settings, sites_.all().size());
  take_in(name, Origin::parse(commons_.service.agree(std::string(kSiteFact) + name, Origin::fresh().text())));
}

void Member::find_sites() {
  const auto known = sites_.all();
  std::map<std::string, std::string> facts = commons_.service.facts();
  for (const auto& [name, site] : known) site->confirm(facts[std::string(kSiteFact) + name]);
  for (const auto& [fact, origin] : facts) {
    if (!fact.starts_with(kSiteFact) || origin.empty()) continue;
    if (const std::string name = fact.substr(kSiteFact.size()); is_site_name(name) && !known.contains(name))
      take_in(name, Origin::parse(origin));
  }
}

void Member::survey() {
  find_sites();
  if (!sites_.find(kDefaultSite)) add_site(std::string(kDefaultSite));
}

void Member::pulse() {
  const auto sites = sites_.all();
  if (!commons_.is_alert()) {
    thawed_ = Steady::now();
    spdlog::warn("the process stood still for {} s",
                 std::chrono::duration_cast<std::chrono::seconds>(Steady::now() - pulsed_.load()).count());
  }
  const bool is_sure = membership_ && Steady::now() - thawed_.load() >= kDoubtAfterThaw;
  const std::set<std::string> owned = is_sure ? membership_->owned() : std::set<std::string>();
  std::set<std::string> names;
  for (const auto& [name, site] : sites) {
    site->set_owned(owned.contains(name));
    if (site->is_fit()) names.insert(name);
  }
  // Only now, or a site might write between a thaw and the loop above.
  pulsed_ = Steady::now();
  if (!membership_ || names == offered_) return;
  membership_->offer(names);
  offered_ = std::move(names);
}

/// A folder may be on a disk of this node's own, whatever its name. It is shared if another node has written
/// there.
bool Member::is_storage_shared() {
  constexpr std::string_view kNodes = "cluster/nodes/";
  if (is_storage_shared_) return true;
  const std::string& url = options_.settings.storage.url;
  if (url.starts_with("s3://") || url.starts_with("gs://")) return is_storage_shared_ = true;
  if (const std::string mark = std::string(kNodes) + id_; !commons_.objects->stat(mark))
    commons_.objects->put(mark, address());
  return is_storage_shared_ = commons_.objects->list_all(std::string(kNodes)).size() > 1;
}

void Member::keep_house() {
  const bool may_release = is_storage_shared();
  std::exception_ptr failure;
  for (const auto& [name, site] : sites_.all()) {
    try {
      site->keep_house(may_release);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

bool Member::writes(std::string_view site) const {
  const auto runner = sites_.find(site);
  return runner && (*runner)->writes();
}

std::string Member::address() const {
  const std::lock_guard lock(adding_);
  return commons_.address;
}

bool Member::has_just_thawed() const {
  return !commons_.is_alert() || Steady::now() - thawed_.load() < kDoubtAfterThaw;
}

std::optional<PeerReply> Member::send(PeerRequest request) {
  return send_to_peer(std::move(request), options_.settings.cluster.ca_file);
}

}  // namespace skua::cluster
