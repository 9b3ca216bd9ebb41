#pragma once

#include <string>

#include "core/catalog/names.hpp"
#include "core/engine/derived.hpp"
#include "core/engine/edit.hpp"

namespace skua {

/// What an edit comes to, given the item and its versions.
struct Change {
  /// Absolute: every value that changes is a cell, also those that a clear removes, and a value that is
  /// written as it was is a touch. Applying them needs no further decision.
  std::string steps;
  /// For each `json` object that changes, the merge patch that its delta shows in place of the value.
  Shown patches;

  bool changed = false;
  /// A higher version, or a later write, refused some of the edit.
  bool stale = false;
  bool removes_override = false;
  /// Which values changed: price, sale or stock outside regions; any sale bound; and three of the item's own.
  bool pricing = false;
  bool sale_bounds = false;
  bool available = false;
  bool categories = false;
  bool parent = false;
};

/// Compares an edit with the item, which is an empty one if it is new. Overwrites `change`, reusing its
/// memory.
void decide(const Item& item, const Edit& edit, const Names& names, Change& change);

}  // namespace skua
