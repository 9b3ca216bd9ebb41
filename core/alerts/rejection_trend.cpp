#include "core/alerts/rejection_trend.hpp"

#include <fmt/format.h>

#include "core/alerts/watches.hpp"
#include "core/base/archive.hpp"

namespace skua {

RejectionTrend::RejectionTrend(std::string_view memo)
    : before_(memo.empty() ? Memo() : decode<Memo>(memo)), cursor_(before_.cursor) {}

void RejectionTrend::add(const Receipt& failed) {
  constexpr size_t kCausesCounted = 1000;
  cursor_ = failed.batch.id;
  rejected_ += failed.counts.rejected;
  for (const Receipt::Reason& reason : failed.reasons) {
    const std::string cause = rejection_cause(reason.property, reason.code);
    if (causes_.size() < kCausesCounted || causes_.contains(cause)) causes_[cause] += reason.count;
  }
}

std::optional<Trouble> RejectionTrend::rise(const AlertSettings& settings, const AlertBook& book) const {
  const bool was_reported = std::ranges::any_of(book.alerts(), [&](const auto& entry) {
    const Alert& alert = entry.second;
    return alert.trouble.topic == rejection_burst() && (alert.is_firing() || alert.resolved > before_.time);
  });
  if (was_reported || rejected_ < settings.rejected_records || rejected_ <= 2 * before_.rejected) return {};
  return Trouble{topic(), "more records are being rejected than before", summary()};
}

std::string RejectionTrend::summary() const {
  std::string text = fmt::format("Rejected since the last check: {}; in the period before: {}.", rejected_,
                                 before_.rejected);
  const auto most = std::ranges::max_element(causes_, {}, [](const auto& entry) { return entry.second; });
  if (most != causes_.end()) text += fmt::format(" The main cause: {} ({}).", most->first, most->second);
  return text;
}

std::string RejectionTrend::memo(Micros now) const { return encode(Memo{cursor_, rejected_, now}); }

}  // namespace skua
