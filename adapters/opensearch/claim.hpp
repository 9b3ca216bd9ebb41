#pragma once

#include <map>
#include <optional>
#include <string>

#include "adapters/opensearch/indices.hpp"

namespace skua::opensearch {

/// The right to write a site's indices. It is one document, which also holds the cursors, and which changes
/// only by compare-and-set. Each claim has a higher epoch than those before, and so higher external versions:
/// a request that arrives late, or from a server that has been replaced, overwrites nothing newer.
class Claim {
 public:
  struct Position {
    std::optional<Sequence> cursor;
    /// Of the indices that the cursor speaks for.
    std::string fingerprint;
  };

  /// A name for this process.
  static std::string new_owner(bool is_node);

  /// Throws a Problem if another server is writing the site.
  Claim(Client& client, const Indices& indices, std::string log_id, std::string owner);

  /// False once a save has failed.
  bool is_held() const { return is_held_; }

  /// They are stored by the next `save`.
  std::map<SnapshotNo, Position>& positions() { return positions_; }
  /// Throws a Problem if the claim was lost.
  void save();
  /// Saves if it is time to show others that this server lives.
  void keep_alive();

  int64_t next_version() { return ++version_; }
  /// Goes on from above a version that someone else has written, if the claim still holds.
  void outbid(int64_t version);

 private:
  void take_over(const Json& state);

  Client& client_;
  const std::string path_;
  const std::string log_id_;
  const std::string owner_;
  /// The owner before, who may not take it back from one that lives.
  std::string displaced_;
  std::string condition_ = "op_type=create";
  bool is_held_ = false;
  Micros saved_ = 0;
  int64_t version_ = 0;
  std::map<SnapshotNo, Position> positions_;
};

}  // namespace skua::opensearch
