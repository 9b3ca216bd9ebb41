#include <arpa/inet.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <string>

#include "api/signals.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

/// What storing a signal takes besides its text: an id, a time, and a hash.
constexpr size_t kBytesBesidesText = 64;
constexpr signals::DailyAllowance::Limits kKeptRejections{.each = 100, .all = 10'000};

/// An IP address that is not loopback, link-local, private, or shared as in RFC 6598.
bool is_public_address(const std::string& address) {
  in6_addr six{};
  const std::string text = address.find(':') == std::string::npos ? "::ffff:" + address : address;
  if (inet_pton(AF_INET6, text.c_str(), &six) != 1) return false;
  if (!IN6_IS_ADDR_V4MAPPED(&six))
    return !IN6_IS_ADDR_LOOPBACK(&six) && !IN6_IS_ADDR_LINKLOCAL(&six) && (six.s6_addr[0] & 0xfe) != 0xfc;
  const int first = six.s6_addr[12];
  const int second = six.s6_addr[13];
  const bool is_inner = first == 10 || first == 127 || (first == 172 && second / 16 == 1) ||
                        (first == 192 && second == 168) || (first == 169 && second == 254) ||
                        (first == 100 && second / 64 == 1);
  return !is_inner;
}

/// Empty if the request seems to come through a proxy that does not say from whom. All of a shop's visitors
/// would then share what is meant for one household.
std::string shoppers_address(const config::BrowserSettings& settings, const Request& request) {
  const bool is_told = !settings.address_header.empty() && !request.header(settings.address_header).empty();
  if (is_told || is_public_address(request.peer())) return network_of(settings, request);
  if (static std::atomic_flag has_warned; !has_warned.test_and_set()) {
    spdlog::warn(
        "a web page's key is used from {}, which may be a proxy, so what an address may store is not "
        "limited; set browsers.address_header",
        request.peer());
  }
  return {};
}

/// What most proxies tell unasked. It may be forged, or be a second proxy's. So it serves only to keep
/// signals from teaching, and never to refuse them.
std::string likely_address(const Request& request) {
  const std::string address = last_address(request.header("X-Forwarded-For"));
  return is_public_address(address) ? network_of(address) : "";
}

signals::DailyAllowance::Limits limits_at(const std::string& address,
                                          signals::DailyAllowance::Limits limits) {
  if (address.empty()) limits.each = limits.all;
  return limits;
}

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
  address_ = shoppers_address(settings, call.request);
  household_ = address_.empty() ? likely_address(call.request) : address_;
  bytes_ = limits_at(address_, {settings.daily_bytes_per_address, settings.daily_bytes});
  shoppers_ = settings.shoppers_per_address;
}

bool Page::may_store(size_t signals, size_t bytes) const {
  return shared_->page_bytes.take(address_, bytes + signals * kBytesBesidesText, bytes_, now_);
}

bool Page::may_keep_rejected(size_t signals) const {
  return shared_->page_rejections.take(address_, signals, limits_at(address_, kKeptRejections), now_);
}

bool Page::may_teach(const signals::Interest& interest) const {
  // Made-up items would push real ones off the lists, which have a fixed length.
  if (!interest.item.empty() && shoppers_ != 0 && !may_be_item(shared_->site, interest.item)) return false;
  return household_.empty() || shared_->crowds.admits(household_, interest, shoppers_, now_);
}

}  // namespace skua::api
