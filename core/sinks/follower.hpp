#pragma once

#include <deque>

#include "core/engine/store.hpp"
#include "core/ports/mirror.hpp"
#include "core/site/backlog.hpp"

namespace skua {

/// Brings a mirror's copy of one snapshot up to the store, and keeps it there. Each call does a bounded piece
/// of work. After a Problem, make a new one: it starts again from the mirror's cursor.
class Follower {
 public:
  /// `schemas` gives the snapshot's definitions as they are at the time.
  Follower(Mirror& mirror, SnapshotNo snapshot, const Store& store, Log& log,
           std::function<Schemas()> schemas);

  /// The mirror has every record up to this one. Empty until it has caught up with what it had missed.
  std::optional<Sequence> position() const;
  /// The items left to catch up with.
  uint64_t behind() const;
  /// The log no longer reaches back to the cursor, and the resync has not ended.
  bool is_overtaken() const { return is_overtaken_ && !position(); }

  /// Live changes must wait until the missed records have been read.
  bool takes_changes() const { return !unread_after_; }
  /// Writes the first of the part's items, and removes them from it. True once all of it has landed.
  bool take(Backlog::Part& part);

  /// Compares the copy with the store, as part of `work`, and may mend it. Items that are on their way count
  /// as differences only with `counts_pending`.
  void check(bool mends, bool counts_pending, Reply<Findings> reply);
  /// Answers the checks that have not ended with a problem.
  void abandon_checks(const Problem& problem);

  bool has_work() const { return !position() || !scans_.empty(); }
  void work();

  /// Moves the cursor over other snapshots' records, so that trimming them does not look like a loss.
  /// The store has every record of its own up to `settled`.
  void skip_to(Sequence settled);

 private:
  /// A walk through every item of the store, and then through every id of the copy.
  struct Scan {
    /// Load: the copy was empty. Repair: nothing is known of it. Until either ends there is no cursor.
    enum class Aim : uint8_t { Load, Repair, Mend, Report };

    Aim aim = Aim::Load;
    bool counts_pending = false;
    Reply<Findings> reply = {};
    size_t type = 0;
    /// Empty once the walk has gone on to the copy's ids.
    std::optional<ItemNo> next = 0;
    std::optional<std::string> last_id = {};
    Findings findings = {};
  };

  ItemPtr& given(ItemType type, ItemNo number);
  /// Call it after reading the items, so that it defines all of their properties.
  MirrorBatch new_batch(ItemType type) const;
  void write(const MirrorBatch& batch);

  void read_missed();
  void remove_missed();
  void advance(Scan& scan);
  void scan_items(Scan& scan, ItemType type);
  void scan_ids(Scan& scan, ItemType type);

  Mirror& mirror_;
  SnapshotNo snapshot_;
  const Store& store_;
  Log& log_;
  std::function<Schemas()> schemas_;

  /// By item number: the version that the mirror has, or nullptr if that is unknown.
  ByType<std::vector<ItemPtr>> given_;
  Sequence through_;
  std::optional<Sequence> cursor_;
  bool is_overtaken_ = false;

  /// What happened between the cursor and the start: the records to read, and what they changed and deleted.
  std::optional<Sequence> unread_after_;
  Sequence last_missed_ = 0;
  Backlog missed_;
  Backlog::Part missed_part_;
  ByType<std::set<std::string>> missed_deletes_;

  std::deque<Scan> scans_;
};

}  // namespace skua
