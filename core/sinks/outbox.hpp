#pragma once

#include "core/engine/store.hpp"
#include "core/ports/topics.hpp"
#include "core/sinks/findings.hpp"
#include "core/site/deltas.hpp"

namespace skua {

inline constexpr std::string_view kKafkaSink = "kafka";

/// The messages of one publication, which tell other programs of a site's changes.
class Outbox {
 public:
  /// A change whose message would have more than `max_bytes` is only announced.
  Outbox(std::string site, const Names& names, size_t max_bytes)
      : site_(std::move(site)), names_(names), max_bytes_(max_bytes) {}

  /// Adds a page of the site's stream, and returns where the next starts. Throws as write_deltas does.
  DeltaCursor add_deltas(Log& log, const DeltaCursor& from);
  /// Adds whole items and tombstones from the number `next` on, and moves that. Says whether any are left.
  bool add_states(const Store& store, ItemType type, const Regions& regions, ItemNo& next);
  /// Adds `{site, op}`, for every partition.
  void add_notice(std::string_view op);

  const std::vector<Publisher::Message>& messages() const { return messages_; }

 private:
  /// `object` is the message without its site.
  void add(ItemType type, std::string_view id, std::string_view object);
  std::string with_site(std::string_view object) const;

  std::string site_;
  const Names& names_;
  size_t max_bytes_;
  std::vector<Publisher::Message> messages_;
  size_t bytes_ = 0;
};

/// The items that have deltas from the cursor on, each by what a reader who lacks those has wrong.
Findings find_unpublished(Log& log, const Names& names, DeltaCursor from, const ByType<SnapshotNo>& holders);

}  // namespace skua
