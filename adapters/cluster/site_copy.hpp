#pragma once

#include <filesystem>

#include "adapters/cluster/replicated_log.hpp"
#include "core/ports/node.hpp"
#include "core/ports/storage.hpp"

namespace skua::cluster {

/// What every node knows of a site from its creation on.
struct Origin {
  std::string log_id;
  std::string signals_id;
  /// For a site that was moved into the cluster: the last records from before, which Kafka never had.
  Sequence log_base = 0;
  Sequence signals_base = 0;

  static Origin fresh();
  /// Throws a Problem (Damaged) for a text that `text` did not give.
  static Origin parse(const std::string& text);
  std::string text() const;
};

/// A site's folder on one node: a single node's files, kept up by the cluster's log. What a single node keeps
/// beside its log, the notes and each snapshot's first items, goes through the log here. Thread-safe.
class SiteCopy final : public Replica, public std::enable_shared_from_this<SiteCopy> {
 public:
  /// The files already hold all that the records up to `restored` did. `is_alert` says whether the node can
  /// still trust what it last heard of its place in the cluster.
  SiteCopy(ClusterService& service, const std::string& name, std::filesystem::path folder, Origin origin,
           std::function<bool()> is_alert, Sequence restored = 0);

  const Origin& origin() const { return origin_; }
  const std::filesystem::path& folder() const { return folder_; }
  ReplicatedLog& log() { return log_; }
  ReplicatedLog& signals() { return signals_; }
  /// For the site's actors. Each part keeps this alive.
  SiteStorage storage();

  /// The last record that changed earlier ones, or 0.
  Sequence last_redaction() const;

  /// Makes this node the writer, and tells the others where it is.
  void lead(const std::string& address);
  void resign();
  void tell_watcher();
  /// An empty one says that there is none.
  void set_trouble(const std::string& trouble);

  /// Calls `visit` with the file and the sequence of each snapshot's checkpoint, none of which changes
  /// meanwhile. For the writer.
  void visit_snapshots(const std::function<void(const std::filesystem::path&, Sequence)>& visit);

  uint64_t term() const override;
  Standing standing() const override;
  void watch(const std::function<Watcher()>& start) override;

 private:
  class LoggedNotebook;
  class LoggedCheckpoints;

  void apply(const LogRecord& record, Sequence sequence);
  void apply_note(const LogRecord& record);
  void apply_image(const LogRecord& record);

  std::filesystem::path folder_;
  Origin origin_;
  std::function<bool()> is_alert_;
  Sequence restored_;
  std::shared_ptr<Notebook> notebook_;
  std::shared_ptr<Checkpoints> checkpoints_;
  ReplicatedLog log_;
  ReplicatedLog signals_;
  std::atomic<uint64_t> term_ = 0;
  uint64_t terms_ = 0;
  std::mutex changing_snapshots_;

  mutable std::mutex mutex_;
  Standing standing_;
  Watcher watcher_;
};

}  // namespace skua::cluster
