#pragma once

#include "api/metrics.hpp"
#include "api/routes.hpp"

namespace skua::api {

/// The system's time, moved by an offset. It never stands still, so that every wait still ends.
class ShiftedClock {
 public:
  Micros now() const { return system_time() + offset_; }
  void set(Micros time) { offset_ = time - system_time(); }

 private:
  std::atomic<Micros> offset_ = 0;
};

/// In bytes.
struct DiskUse {
  uint64_t size = 0;
  uint64_t free = 0;
  std::map<std::string, uint64_t> sites;
};

/// What the routes for operators need of the process around them.
struct Operations {
  std::function<DiskUse()> disk;
  /// Captures the data folder, and returns what gives the backup's parts, and then an empty one.
  std::function<std::function<std::string()>()> back_up;
  /// Only an ephemeral server has one.
  ShiftedClock* clock = nullptr;
  RequestMeter requests = {};
  std::mutex setting_clock = {};
  std::atomic<bool> is_backing_up = false;
};

/// The scope of `metrics.token`. No client can have it.
inline constexpr Scopes kMonitor = 64;

Routes backup_routes();
Routes clock_routes();
Routes metrics_routes();

}  // namespace skua::api
