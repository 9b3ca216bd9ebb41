#pragma once

#include "protocol/site_signals.hpp"

namespace skua::protocol {

struct StorageCheck {
  /// The sink is not made to catch up, so what is on its way to it counts as a difference.
  bool is_paused = false;
  /// Retention deletes rows, so an item may have none.
  bool is_partial = false;
  /// Goes on without the files that are lost, and writes the whole catalog if its history is at fault.
  bool mends = false;
};

/// Checks the bytes of the files of both tables. Then it compares the end of the catalog's history with the
/// store: which items there are, and each product's price, sale price and stock. Blocks, and throws a
/// Problem.
Findings check_storage(const Site& site, const StorageCheck& check, const signals::Stop& stop);

}  // namespace skua::protocol
