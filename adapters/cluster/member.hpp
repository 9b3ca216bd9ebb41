#pragma once

#include "adapters/cluster/site_runner.hpp"
#include "adapters/data_folder.hpp"
#include "core/base/directory.hpp"

namespace skua::cluster {

/// This server as a node: it finds the cluster's sites, runs a copy of each, and writes those that it owns.
class Member final : public Node {
 public:
  struct Options {
    const config::Settings& settings;
    std::shared_ptr<ClusterService> service;
    ObjectStorePtr objects;
    /// The files in the data folder that must be the same on every node.
    std::vector<std::string_view> secrets;
    /// Says that there is such a site, before it can run.
    std::function<void(const std::string& site)> list;
    decltype(Commons::run) run;
  };

  /// Joins, if the folder has not: see joining.hpp.
  Member(const DataFolder& folder, Options options);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  /// Hands its sites to the other nodes.
  ~Member() override;

  /// Call it once the server answers at this address.
  void start(std::string address);
  bool writes(std::string_view site) const;

  std::string address() const override;
  void add_site(const std::string& name) override;
  void find_sites() override;
  bool has_just_thawed() const override;
  std::optional<PeerReply> send(PeerRequest request) override;

 private:
  using Steady = std::chrono::steady_clock;

  void take_in(const std::string& name, const Origin& origin);
  void survey();
  void pulse();
  void keep_house();
  bool is_storage_shared();

  Options options_;
  Commons commons_;
  /// Tells this data folder from the others.
  std::string id_;
  bool is_storage_shared_ = false;
  std::atomic<Steady::time_point> pulsed_ = Steady::now();
  std::atomic<Steady::time_point> thawed_ = Steady::time_point();

  mutable std::mutex adding_;
  bool has_started_ = false;
  /// nullptr on a front-end node.
  std::unique_ptr<Membership> membership_;
  Directory<std::string, std::shared_ptr<SiteRunner>> sites_;
  std::set<std::string> offered_;
  std::vector<std::jthread> threads_;
};

}  // namespace skua::cluster
