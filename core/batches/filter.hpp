#pragma once

#include <limits>
#include <string>
#include <vector>

#include "core/base/json.hpp"
#include "core/base/parameters.hpp"
#include "core/base/time.hpp"
#include "core/catalog/ids.hpp"

namespace skua {

/// In place of an item type, and of the client of the server's admin token.
inline constexpr std::string_view kSignalsType = "signals";
inline constexpr std::string_view kAdminClient = "admin";

/// Chooses failed records. What is empty chooses all.
struct FailureFilter {
  std::vector<Tick> batches = {};
  /// When the batch arrived: at `from` or later, and before `to`.
  Micros from = std::numeric_limits<Micros>::min();
  Micros to = std::numeric_limits<Micros>::max();
  std::string client = {};
  std::string type = {};
  std::string property = {};
  std::string code = {};
  /// `property` is meant even if it is empty.
  bool names_property = false;
  bool without_signals = false;
  /// The last log record that counts, so that what fails later is left alone.
  Sequence through = std::numeric_limits<int64_t>::max();

  bool has_cause() const { return names_property || !code.empty(); }
  bool takes(std::string_view its_property, std::string_view its_code) const {
    return (!names_property || its_property == property) && (code.empty() || its_code == code);
  }

  static void fields(auto& self, auto& archive) {
    archive(self.batches, self.from, self.to, self.client, self.type, self.property, self.code,
            self.names_property, self.without_signals, self.through);
  }
};

inline constexpr std::array<std::string_view, 7> kFilterNames{"from",     "to",   "client", "itemType",
                                                              "property", "code", "reason"};

/// From a request's parameters, or an object with the same names. Each throws a Problem (Invalid).
FailureFilter read_filter(const Parameters& parameters);
FailureFilter read_filter(const Json& object);

}  // namespace skua
