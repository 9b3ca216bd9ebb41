#pragma once

#include "api/call.hpp"
#include "core/site/carry.hpp"
#include "core/site/difference.hpp"

namespace skua::api {

/// Puts one snapshot in the place of the active one. Either may be nullptr: there is none, or there will be
/// none. The long work is done on the request's thread while writes go on; they wait only for the rest.
class Activation {
 public:
  Activation(Call& call, const Snapshot* active, const Snapshot* next, bool carries);

  struct Preview {
    DifferenceCounts changes;
    Counts carried;
    /// What the guard would say.
    std::optional<Problem> refusal;
  };
  /// Changes nothing.
  Preview preview();

  /// Returns what was carried over. If it throws, the active snapshot stays so.
  Counts run(bool force);

 private:
  /// A snapshot in memory, or an empty store in place of none.
  struct Side {
    std::optional<Snapshot> snapshot;
    LiveSnapshotPtr live;
  };

  std::shared_ptr<const Store> store_of(const Side& side) const;
  Tick settle() const;
  void gather(TickRange ticks, const std::function<void(Carriage)>& take);
  std::shared_ptr<const Store> rehearse(Counts& carried);
  void guard(const Store& after) const;
  void carry(TickRange ticks);
  void bury(Tick since) const;
  void await_index(int waits) const;
  void stage(Switch& record, const ItemIds* only) const;

  Call& call_;
  Side active_;
  Side next_;
  /// What live writes are carried from, if any are. With no active snapshot, it is the one that was last.
  Side source_;
  Counts carried_;
};

}  // namespace skua::api
