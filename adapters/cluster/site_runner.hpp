#pragma once

#include <thread>

#include "adapters/cluster/vault.hpp"
#include "config/settings.hpp"

namespace skua::cluster {

/// In a site's folder: its Origin. In the data folder: that the folder has the cluster's secrets.
inline constexpr std::string_view kClusterFile = "cluster";

/// With a site's name, the fact that holds its Origin.
inline constexpr std::string_view kSiteFact = "site/";

/// What the sites of one node have in common. It outlives them.
struct Commons {
  ClusterService& service;
  const config::ClusterSettings& settings;
  std::filesystem::path sites_folder;
  /// nullptr unless `storage.url` is set.
  ObjectStorePtr objects;
  /// Starts the site's actors afresh on this storage, or stops them for nullptr.
  std::function<void(const std::string& site, std::shared_ptr<const SiteStorage>)> run;
  /// See SiteCopy.
  std::function<bool()> is_alert;
  /// See Membership::trouble.
  std::function<std::string()> group_trouble;
  /// Set before any SiteRunner starts.
  std::string address = {};
};

/// Empty if the folder is not that of a site in a cluster.
std::optional<Origin> origin_in(const std::filesystem::path& folder);
void write_origin(const std::filesystem::path& folder, const Origin& origin);

/// Makes a site's copy on this node if there is none, and keeps it up on a thread of its own: as the writer
/// while the node owns the site, and otherwise as a follower. Thread-safe.
class SiteRunner {
 public:
  SiteRunner(const Commons& commons, std::string name, Origin origin);

  void start();
  void ask_to_stop();

  /// What the cluster says of the site now, or an empty text. Nothing is followed or written until that is
  /// this copy's origin.
  void confirm(const std::string& origin);
  /// With false, it stops writing at once.
  void set_owned(bool is_owned);
  bool writes() const;
  /// False while it has no copy, or fails for a reason that another node may not have, such as a full disk.
  bool is_fit() const { return is_fit_; }

  /// On the writer: stores a checkpoint if one is due. With `may_release`, Kafka drops what storage holds.
  void keep_house(bool may_release);

 private:
  void run(const std::stop_token& stop);
  void step(const std::stop_token& stop);
  void write();
  void make_copy(const std::stop_token& stop);
  void drop_copy(const std::stop_token& stop);
  void release(SiteCopy& site, const Vault::Checkpoint& checkpoint) const;
  void report(const std::string& trouble);
  std::shared_ptr<SiteCopy> copy() const { return copy_.load(); }

  const Commons& commons_;
  const std::string name_;
  const Origin origin_;
  const std::filesystem::path folder_;
  /// Where a copy is made. No site has its name.
  const std::filesystem::path draft_;
  std::atomic<std::shared_ptr<SiteCopy>> copy_;
  enum class Verdict : uint8_t { Unknown, Same, Other };
  std::atomic<Verdict> verdict_ = Verdict::Unknown;
  std::atomic<bool> is_owned_ = false;
  std::atomic<bool> is_fit_ = false;

  // For its own thread.
  bool was_writer_ = false;
  std::string trouble_;
  Sequence last_seen_ = 0;
  int idle_steps_ = 0;
  Micros renewed_at_ = system_time();

  // For the thread that calls `keep_house`.
  std::optional<Vault::Checkpoint> checkpoint_;
  uint64_t checkpoint_term_ = 0;

  std::jthread thread_;
};

/// Sleeps, but not past a request to stop. Says whether there is none.
bool rest(const std::stop_token& stop, Micros length);

}  // namespace skua::cluster
