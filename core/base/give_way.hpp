#pragma once

#include <cstddef>
#include <thread>

namespace skua {

/// For the loops of bulk work, outside any lock. Once in `every` steps, which should take about half a
/// millisecond, it lets a thread that waits for this core go first. A search then waits that long, and not
/// for a whole time slice.
inline void give_way(size_t step, size_t every) {
  if (step % every == every - 1) std::this_thread::yield();
}

}  // namespace skua
