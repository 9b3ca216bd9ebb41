#pragma once

#include <map>
#include <optional>

#include "core/alerts/alert_book.hpp"
#include "core/site/receipt.hpp"

namespace skua {

/// Compares the records rejected since the last quality check with those in the period before. It finds a
/// rise that is too slow, or too small a share of the traffic, for a RejectionWatch.
class RejectionTrend {
 public:
  /// `memo` is from the last check, or empty.
  explicit RejectionTrend(std::string_view memo);

  /// The last failed batch that has been counted.
  Tick cursor() const { return cursor_; }
  void add(const Receipt& failed);

  static Topic topic() { return {alert_kind::kRejectedRecords, "trend"}; }
  /// A rise is more than twice the period before. One that `book` has reported as a burst is none.
  std::optional<Trouble> rise(const AlertSettings& settings, const AlertBook& book) const;

  std::string summary() const;
  std::string memo(Micros now) const;

 private:
  struct Memo {
    Tick cursor = 0;
    uint64_t rejected = 0;
    Micros time = 0;

    static void fields(auto& self, auto& archive) { archive(self.cursor, self.rejected, self.time); }
  };

  Memo before_;
  Tick cursor_;
  uint64_t rejected_ = 0;
  std::map<std::string, uint64_t> causes_;
};

}  // namespace skua
