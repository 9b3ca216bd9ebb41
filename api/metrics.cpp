#include "api/metrics.hpp"

#include <absl/container/flat_hash_map.h>
#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "api/routes.hpp"

namespace skua::api {

std::string_view method_label(const Route* route) {
  return route == nullptr ? "none" : route->method == kSocket ? "WEBSOCKET" : route->method;
}

std::string_view route_label(const Route* route) { return route == nullptr ? "none" : route->pattern; }

struct RequestMeter::State {
  struct Series {
    prometheus::Counter* requests = nullptr;
    prometheus::Histogram* seconds = nullptr;
  };

  Series add(const Route* route, unsigned status, const std::string& site) {
    const prometheus::Histogram::BucketBoundaries bounds{
        0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30};
    prometheus::Labels labels{{"method", std::string(method_label(route))},
                              {"route", std::string(route_label(route))}};
    prometheus::Histogram& histogram = seconds.Add(labels, bounds);
    labels["code"] = std::to_string(status);
    if (!site.empty()) labels["site"] = site;
    return {&requests.Add(labels), &histogram};
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests = prometheus::BuildCounter()
                                                          .Name("skua_http_requests_total")
                                                          .Help("Requests that were answered.")
                                                          .Register(registry);
  prometheus::Family<prometheus::Histogram>& seconds =
      prometheus::BuildHistogram()
          .Name("skua_http_request_duration_seconds")
          .Help("From a request's head until its reply was ready.")
          .Register(registry);
  std::mutex mutex;
  /// Finding a series by its labels would take several allocations.
  absl::flat_hash_map<std::tuple<const Route*, unsigned, std::string>, Series> known;
};

RequestMeter::RequestMeter() : state_(std::make_unique<State>()) {}

RequestMeter::~RequestMeter() = default;

void RequestMeter::count(const Call& call, unsigned status, std::chrono::duration<double> took) {
  const std::string site = call.site ? call.site->name : "";
  const std::lock_guard lock(state_->mutex);
  State::Series& series = state_->known[{call.route, status, site}];
  if (series.requests == nullptr) series = state_->add(call.route, status, site);
  series.requests->Increment();
  series.seconds->Observe(took.count());
}

std::vector<prometheus::MetricFamily> RequestMeter::collect() const { return state_->registry.Collect(); }

}  // namespace skua::api
