#pragma once

#include "adapters/cluster/site_copy.hpp"
#include "core/ports/object_store.hpp"

namespace skua::cluster {

/// A site's checkpoints in object storage: copies of a node's files, from which a new node starts. The last
/// two are kept, but none from before an erasure. Calls block, and fail with a Problem.
class Vault {
 public:
  /// Its text is an object of its own, which is stored last.
  struct Checkpoint {
    /// The files hold all that the records up to this one did beside the log.
    Sequence through = 0;
    /// They need the records after this one.
    Sequence floor = 0;
    /// If not 0, they include the log up to this record, since Kafka never had it or is to drop what was
    /// erased.
    Sequence held = 0;
    /// Each object's key, by the name of its file.
    std::map<std::string, std::string> files;
    /// Set on one that is read.
    Micros stored = 0;
  };

  Vault(ObjectStorePtr objects, const std::string& site, const Origin& origin);

  std::optional<Checkpoint> latest() const;
  /// Adds a checkpoint of the copy, unless `may_go_on` comes to say false. Unchanged snapshots are not sent
  /// again.
  void store(SiteCopy& copy, const std::function<bool()>& may_go_on) const;
  void restore(const Checkpoint& checkpoint, const std::filesystem::path& folder,
               const std::function<bool()>& may_go_on) const;

 private:
  /// The oldest first.
  std::vector<ObjectInfo> listing() const;
  Checkpoint read(const ObjectInfo& object) const;
  /// All but the last `count`.
  void remove_old(size_t count) const;

  ObjectStorePtr objects_;
  std::string prefix_;
};

}  // namespace skua::cluster
