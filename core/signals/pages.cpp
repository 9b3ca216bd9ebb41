#include "core/signals/pages.hpp"

#include <algorithm>

#include "core/base/bytes.hpp"
#include "core/base/secrets.hpp"
#include "core/learning/settings.hpp"

namespace skua::signals {
namespace {

constexpr size_t kAllowances = size_t{1} << 16;
constexpr size_t kCrowds = size_t{1} << 20;
constexpr int kCrowdDays = 30;

/// Secret, so that nobody can aim at a place in a table.
uint64_t hash_of_address(std::string_view address) {
  static const uint64_t kSeed = digest(random_hex(16)).low;
  return digest(address, kSeed).low;
}

uint32_t tag_of(uint64_t hash) { return hash >> 32; }

}  // namespace

bool DailyAllowance::take(std::string_view address, size_t amount, const Limits& limits, Micros now) {
  if (amount > std::min(limits.each, limits.all)) return false;
  const auto after_taking = [&](Micros rested, size_t limit) {
    // The upper bound matters only if the clock is set back.
    return std::clamp(rested, now, now + kDay) + static_cast<Micros>(1.0 * kDay * amount / limit);
  };
  const std::lock_guard lock(mutex_);
  rested_.resize(kAllowances);
  Micros& rested = rested_[hash_of_address(address) % kAllowances];
  const Micros own = after_taking(rested, limits.each);
  const Micros all = after_taking(all_rested_, limits.all);
  const bool is_left = std::max(own, all) <= now + kDay;
  rested = is_left ? own : after_taking(rested, SIZE_MAX);
  all_rested_ = is_left ? all : after_taking(all_rested_, SIZE_MAX);
  return is_left;
}

bool Crowds::admits(std::string_view address, const Interest& interest, int64_t most, Micros now) {
  // All who name no shopper count as one towards a query.
  const std::string query = interest.shopper.empty() ? "" : learning::query_key(interest.query);
  if (most == 0 || (query.empty() && interest.item.empty())) return true;
  const uint64_t place = hash_of_address(address);
  const std::lock_guard lock(mutex_);
  crowds_.resize(kCrowds);
  members_.resize(kCrowds);
  return (query.empty() || joins(digest(query, place).low, interest.shopper, most, now)) &&
         (interest.item.empty() || joins(digest(interest.item, place).high, interest.shopper, most, now));
}

bool Crowds::joins(uint64_t crowd, std::string_view shopper, int64_t most, Micros now) {
  const uint64_t member = digest(shopper, crowd).low;
  if (!shopper.empty() && members_[member % kCrowds] == tag_of(member)) return true;
  const auto today = static_cast<uint16_t>(now / kDay);
  Crowd& known = crowds_[crowd % kCrowds];
  if (known.tag != tag_of(crowd) || today - known.day > kCrowdDays) known = {tag_of(crowd)};
  if (known.size >= most) return false;
  ++known.size;
  known.day = today;
  members_[member % kCrowds] = tag_of(member);
  return true;
}

}  // namespace skua::signals
