#include "api/signals.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

/// What storing a signal takes besides its text: an id, a time, and a hash.
constexpr size_t kBytesBesidesText = 64;
constexpr signals::DailyAllowance::Limits kKeptRejections{.each = 100, .all = 10'000};

}  // namespace

std::optional<Page> Page::of(const Call& call) {
  return is_page_key(call.caller) ? std::optional(Page(call)) : std::nullopt;
}

Page::Page(const Call& call) : shared_(call.site->signals.get()), now_(call.arrived) {
  const config::BrowserSettings& settings = call.service.live.get().browsers;
  address_ = network_of(settings, call.request);
  bytes_ = {settings.daily_bytes_per_address, settings.daily_bytes};
  shoppers_ = settings.shoppers_per_address;
}

bool Page::may_store(size_t signals, size_t bytes) const {
  return shared_->page_bytes.take(address_, bytes + signals * kBytesBesidesText, bytes_, now_);
}

bool Page::may_keep_rejected(size_t signals) const {
  return shared_->page_rejections.take(address_, signals, kKeptRejections, now_);
}

bool Page::may_teach(const signals::Interest& interest) const {
  return shared_->crowds.admits(address_, interest, shoppers_, now_);
}

}  // namespace skua::api
