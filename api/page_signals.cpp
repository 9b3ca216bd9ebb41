#include "api/signals.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

/// What storing a signal takes besides its text: an id, a time, and a hash.
constexpr size_t kBytesBesidesText = 64;
constexpr signals::DailyAllowance::Limits kKeptRejections{.each = 100, .all = 10'000};

/// While there is no catalog to ask, any may be.
bool may_be_item(const Site& site, std::string_view id) {
  const SiteViewPtr view = site.view.get();
  const Snapshot* active = view->active(holder_of(ItemType::Product));
  const LiveSnapshotPtr live =
      active != nullptr ? site.snapshots.find(active->number).value_or(nullptr) : nullptr;
  if (!live || !live->stored.has(0)) return true;
  const auto store = live->store.get();
  return exists(store->find(ItemType::Product, id)) || exists(store->find(ItemType::Content, id));
}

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
  // Made-up items would push real ones off the lists, which have a fixed length.
  if (!interest.item.empty() && shoppers_ != 0 && !may_be_item(shared_->site, interest.item)) return false;
  return shared_->crowds.admits(address_, interest, shoppers_, now_);
}

}  // namespace skua::api
