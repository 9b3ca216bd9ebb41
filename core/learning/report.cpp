#include "core/learning/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/json_writer.hpp"
#include "core/base/parse_time.hpp"
#include "core/base/problem.hpp"

namespace skua::learning {
namespace {

using Kind = ReportRequest::Kind;

constexpr std::array<std::string_view, 4> kNames{"top-queries", "no-results", "no-clicks", "rates"};
constexpr auto kParameters =
    std::to_array<std::string_view>({"from", "to", "limit", "by", "experiment", "baseline"});
/// 95% of a normal distribution lies within this many standard deviations.
constexpr double kZ = 1.959964;

void write_estimate(JsonWriter& out, std::string_view name, const Estimate& estimate) {
  const auto rounded = [](double share) { return std::round(share * 1e6) / 1e6 + 0.0; };
  out.key(name).begin_object().member("value", rounded(estimate.value));
  out.member("low", rounded(estimate.low)).member("high", rounded(estimate.high)).end_object();
}

const Tally* baseline_of(const Tally& tally, const ReportRequest& request, std::span<const Tally> tallies) {
  const auto peers = std::ranges::equal_range(tallies, tally.experiment, {}, &Tally::experiment);
  const auto named =
      std::ranges::find(peers, request.baseline.empty() ? "control" : request.baseline, &Tally::variant);
  if (named != peers.end()) return &*named;
  return request.baseline.empty() ? &peers.front() : nullptr;
}

}  // namespace

ReportRequest ReportRequest::parse(std::string_view name, const Parameters& parameters, Micros now) {
  const auto* const known = std::ranges::find(kNames, name);
  if (known == kNames.end()) {
    throw Problem(
        Fault::NotFound, "not_found",
        fmt::format("there is no report {}; the reports are {}", quoted(name), fmt::join(kNames, ", ")));
  }
  parameters.allow_only(kParameters);
  ReportRequest request;
  request.kind = static_cast<Kind>(known - kNames.begin());
  const auto to = parameters.one("to");
  const auto from = parameters.one("from");
  request.to = to ? parse_time(*to, "to") : (now / kDay + 1) * kDay;
  request.from = from ? parse_time(*from, "from") : request.to - 30 * kDay;
  if (request.from >= request.to) throw invalid("from", "'from' must be before 'to'");
  request.limit = static_cast<size_t>(parameters.integer("limit", 20, 1, 10'000));
  request.experiment = parameters.one("experiment").value_or("");
  request.baseline = parameters.one("baseline").value_or("");
  if ((request.experiment + request.baseline).find('\0') != std::string::npos)
    throw invalid("experiment", "a name cannot hold the character U+0000");
  request.by_variant = parameters.choice("by", {"site", "variant"}) == "variant" ||
                       !request.experiment.empty() || !request.baseline.empty();
  return request;
}

Estimate rate(const Tally& tally, const Outcomes& outcomes) {
  const double total = tally.searches;
  const double share = outcomes.x / total;
  const double spread = share * (1 - share);
  // What the searches are worth if each shopper's always end alike.
  double count = total * total / tally.nn;
  if (spread > 0 && tally.shoppers > 1 && tally.nn > total) {
    const double residuals = outcomes.xx - 2 * share * outcomes.xn + share * share * tally.nn;
    const double variance = residuals / (total * total) * tally.shoppers / (tally.shoppers - 1);
    count = variance * total > spread ? spread / variance : total;
  }
  const double pull = kZ * kZ / count;
  const double centre = (share + pull / 2) / (1 + pull);
  const double margin = kZ * std::sqrt((spread + pull / 4) / count) / (1 + pull);
  return {share, std::max(0.0, centre - margin), std::min(1.0, centre + margin)};
}

Estimate difference(const Estimate& rate, const Estimate& baseline) {
  const double gap = rate.value - baseline.value;
  return {gap, gap - std::hypot(rate.value - rate.low, baseline.high - baseline.value),
          gap + std::hypot(rate.high - rate.value, baseline.value - baseline.low)};
}

std::string write_report(const ReportRequest& request, std::span<const Tally> tallies) {
  JsonWriter out;
  out.begin_object().member("report", kNames.at(static_cast<size_t>(request.kind)));
  out.member("from", format_time(request.from))
      .member("to", format_time(request.to))
      .key("rows")
      .begin_array();
  for (const Tally& tally : tallies) {
    const auto count = [&](std::string_view name, double number) { out.member(name, std::llround(number)); };
    out.begin_object();
    if (request.by_variant) out.member("experiment", tally.experiment).member("variant", tally.variant);
    if (request.kind != Kind::Rates) out.member("query", tally.query);
    count("searches", tally.searches);
    count("shoppers", tally.shoppers);
    count("noResults", tally.no_results.x);
    count("clicks", tally.clicks);
    count("conversions", tally.converted.x);
    const Estimate clicked = rate(tally, tally.clicked);
    const Estimate converted = rate(tally, tally.converted);
    write_estimate(out, "clickRate", clicked);
    write_estimate(out, "conversionRate", converted);
    const Tally* baseline =
        request.kind == Kind::Rates && request.by_variant ? baseline_of(tally, request, tallies) : nullptr;
    if (baseline != nullptr && baseline != &tally) {
      out.member("baseline", baseline->variant);
      write_estimate(out, "clickRateChange", difference(clicked, rate(*baseline, baseline->clicked)));
      write_estimate(out, "conversionRateChange",
                     difference(converted, rate(*baseline, baseline->converted)));
    }
    out.end_object();
  }
  return out.end_array().end_object().take();
}

}  // namespace skua::learning
