#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/base/parameters.hpp"
#include "core/base/time.hpp"

namespace skua::learning {

struct ReportRequest {
  enum class Kind : uint8_t { TopQueries, NoResults, NoClicks, Rates };

  Kind kind = Kind::Rates;
  /// The searches from one time until just before the other.
  Micros from = 0;
  Micros to = 0;
  /// Queries, for each variant.
  size_t limit = 0;
  bool by_variant = false;
  /// Empty for all.
  std::string experiment;
  /// The variant that the others are compared with. Empty for `control`, or else the first by name.
  std::string baseline;

  /// Throws a Problem that names what is at fault.
  static ReportRequest parse(std::string_view name, const Parameters& parameters, Micros now);
};

/// Sums over shoppers, of whom each made n searches, x of them with some outcome.
struct Outcomes {
  double x = 0;
  double xx = 0;
  double xn = 0;
};

/// The searches of one row of a report.
struct Tally {
  std::string experiment;
  std::string variant;
  std::string query;
  /// A search that names no shopper counts as one.
  double shoppers = 0;
  double searches = 0;
  /// The sum over shoppers of n squared.
  double nn = 0;
  double clicks = 0;
  Outcomes no_results;
  Outcomes clicked;
  Outcomes converted;
};

/// A share, with its 95% confidence interval.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;
};

/// Wilson's interval. One shopper's searches are alike, so it counts them as the independent searches that
/// would vary as much. There must be a search.
Estimate rate(const Tally& tally, const Outcomes& outcomes);
/// `rate` less `baseline`, with Newcombe's interval.
Estimate difference(const Estimate& rate, const Estimate& baseline);

/// The reply's JSON. The tallies are in order of experiment and variant.
std::string write_report(const ReportRequest& request, std::span<const Tally> tallies);

}  // namespace skua::learning
