#pragma once

#include "core/site/carry.hpp"

namespace skua {

/// Gives the stamps that `to` needs to stop every replayed record that `from` would have stopped, and those
/// that would bring back an item or override which only `from` has. Those go at `dropped_at`. It leaves out
/// stamps from before `oldest_failure`, and looks only at the items that were written from `since` on.
void gather_legacy(const Store& from, const Store& to, Tick since, Tick oldest_failure, Tick dropped_at,
                   const std::function<void(Carriage)>& take);

}  // namespace skua
