#pragma once

#include "actors/runtime.hpp"

namespace skua::actors {

/// For a sink that reads the site's stream from the log. It pulls from the delta actors all the same, as they
/// report its lag, and tells each snapshot how far the sink has got.
class StreamLanes {
 public:
  /// `changed` is called when a snapshot has had a write.
  StreamLanes(Self& self, SitePtr site, std::string_view sink, Task changed)
      : self_(self), site_(std::move(site)), sink_(sink), changed_(std::move(changed)) {}

  /// Takes up the delta actors that are new, and lets go of those that have ended.
  void match();
  /// Says that the sink has the stream up to this record. A snapshot that is not active has nothing to wait
  /// for.
  void settle(Sequence written);

 private:
  struct Lane {
    LiveSnapshotPtr live;
    std::shared_ptr<const Feed> feed;
    /// The last record of what the delta actor has handed over, until the sink has it.
    std::optional<Sequence> held = {};
  };

  void pull(SnapshotNo number, Pull::Want want);

  Self& self_;
  SitePtr site_;
  std::string sink_;
  Task changed_;
  std::map<SnapshotNo, Lane> lanes_;
};

}  // namespace skua::actors
