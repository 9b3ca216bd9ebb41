#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace skua {

/// Work that searches and writes come before. The numbers are nice values.
enum class Background : uint8_t {
  /// Someone may be waiting for it.
  Sql = 2,
  Feeds = 5,
  /// Its brokers work for it too, often on the same cores.
  Publishing = 15,
  /// Nobody waits for most conversions to Parquet.
  Conversion = 15
};

/// Lowers the priority of this thread, and of the threads and processes that it starts from now on.
inline void run_as(Background work) {
  setpriority(PRIO_PROCESS, gettid(), std::max(getpriority(PRIO_PROCESS, gettid()), static_cast<int>(work)));
}

}  // namespace skua
