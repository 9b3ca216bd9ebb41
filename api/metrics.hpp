#pragma once

#include <chrono>
#include <memory>
#include <string_view>
#include <vector>

namespace prometheus {
struct MetricFamily;
}

namespace skua::api {

class Call;
struct Route;

/// What metrics and logs call a route, or the lack of one. No caller can make up a new label.
std::string_view method_label(const Route* route);
std::string_view route_label(const Route* route);

/// Counts and times requests. Thread-safe.
class RequestMeter {
 public:
  RequestMeter();
  ~RequestMeter();

  void count(const Call& call, unsigned status, std::chrono::duration<double> took);
  std::vector<prometheus::MetricFamily> collect() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua::api
