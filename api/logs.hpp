#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "core/engine/write_record.hpp"

namespace skua::api {

class Call;

/// Sends spdlog's lines to standard error, as `json`, `text`, or `auto` for text on a terminal. Lines that
/// its reader has no room for are dropped, so that a reader who stalls never stalls the server.
void start_logging(std::string_view format);
uint64_t dropped_log_lines();

/// While it lasts, each line that this thread logs says which request it is about. It gives the route's
/// pattern, and never the address, a header or the body, since those may hold secrets.
class Trace {
 public:
  explicit Trace(const Call& call);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  /// This thread's request has become a batch. `counts` are known once it is stored.
  static void note_batch(std::string tracking_id, std::optional<Counts> counts = {});

  /// Logs the request's end, and returns how long it took.
  std::chrono::duration<double> end(unsigned status);

  /// Passes each field's name, and its text or number, to `take`.
  void fields(auto&& take) const;

 private:
  const Call& call_;
  Trace* outer_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::string tracking_id_;
  std::optional<Counts> counts_;
  /// 0 until the end.
  unsigned status_ = 0;
  std::chrono::microseconds took_{};
};

}  // namespace skua::api
