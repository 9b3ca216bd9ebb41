#pragma once

#include "core/engine/store.hpp"
#include "core/ports/topics.hpp"
#include "core/sinks/findings.hpp"
#include "core/site/deltas.hpp"

namespace skua {

inline constexpr std::string_view kKafkaSink = "kafka";

/// A page of the messages that tell other programs of a site's changes.
class Outbox {
 public:
  /// A change whose message would have more than `max_bytes` is only announced.
  Outbox(std::string site, const Names& names, size_t max_bytes)
      : site_(std::move(site)),
        opening_(R"({"site":")" + site_ + "\","),
        names_(names),
        max_bytes_(max_bytes) {}

  /// Adds a page of the site's stream, and returns where the next starts. Throws as write_deltas does,
  /// and is then of no more use.
  DeltaCursor add_deltas(Log& log, const DeltaCursor& from);
  /// Adds whole items and tombstones from the number `next` on, and moves that. Says whether any are left.
  bool add_states(const Store& store, ItemType type, const Regions& regions, ItemNo& next);
  /// Adds `{site, op}`, for every partition.
  void add_notice(std::string_view op);

  /// Hands the messages over, and starts a new page. Says whether there were any.
  bool send_to(Publisher& publisher);

 private:
  /// A message in `text_`. It starts where the last ends.
  struct Cut {
    size_t key_end = 0;
    size_t end = 0;
    bool is_for_all = false;
  };

  /// `object` is the message without its site.
  void add(ItemType type, std::string_view id, std::string_view object);
  void add_value(std::string_view object, bool is_for_all = false);

  std::string site_;
  /// How each value starts.
  std::string opening_;
  const Names& names_;
  size_t max_bytes_;
  /// These keep their memory from page to page.
  JsonWriter page_;
  std::string text_;
  std::vector<Cut> cuts_;
};

/// The items that have deltas from the cursor on, each by what a reader who lacks those has wrong.
Findings find_unpublished(Log& log, const Names& names, DeltaCursor from, const ByType<SnapshotNo>& holders);

}  // namespace skua
