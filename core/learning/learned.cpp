#include "core/learning/learned.hpp"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "core/base/text.hpp"
#include "core/learning/settings.hpp"

namespace skua::learning {
namespace {

constexpr size_t kBoostsPerQuery = 20;
constexpr size_t kPopularQueries = 20;
constexpr size_t kSeedsPerUser = 20;
/// The score at which a query's best item gets half of the greatest boost: that of ten shoppers' clicks.
constexpr double kHalfBoostScore = 10;
/// How much more it says that two items were bought together than that they were viewed together.
constexpr double kBoughtWeight = 3;

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::string take_hex(std::string_view& line) {
  return absl::HexStringToBytes(as_absl(take_until(line, ' ')));
}

Scored pair_in(std::string_view line) {
  Scored pair{take_hex(line)};
  std::from_chars(line.data(), line.data() + line.size(), pair.score);
  return pair;
}

std::string line_start(Learned::List kind, std::string_view key) {
  return static_cast<char>(kind) + absl::BytesToHexString(as_absl(key));
}

using Sums = std::map<std::string, double>;

void add(Sums& sums, const Ranking& ranking, double weight) {
  for (const Scored& item : ranking) sums[item.id] += item.score * weight;
}

Ranking ranked(const Sums& sums) {
  Ranking ranking;
  for (const auto& [id, score] : sums) ranking.push_back({id, score});
  std::ranges::stable_sort(ranking, std::greater(), &Scored::score);
  return ranking;
}

}  // namespace

Learned::Learned(std::string_view lines, std::shared_ptr<const void> owner)
    : lines_(lines), owner_(std::move(owner)) {
  for (const Scored& only : list(List::MaxBoost, "")) max_boost_ = only.score;
}

std::string_view Learned::from(std::string_view text) const {
  // Both are where a line starts.
  size_t low = 0;
  size_t high = lines_.size();
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    const size_t start = lines_.substr(0, middle).rfind('\n') + 1;
    if (lines_.substr(start, text.size()) < text) {
      low = std::min(lines_.find('\n', middle), lines_.size() - 1) + 1;
    } else {
      high = start;
    }
  }
  return lines_.substr(low);
}

Ranking Learned::list(List kind, std::string_view key, size_t most) const {
  const std::string start = line_start(kind, key) + ' ';
  std::string_view rest = from(start);
  Ranking ranking;
  while (rest.starts_with(start) && ranking.size() < most)
    ranking.push_back(pair_in(take_until(rest, '\n').substr(start.size())));
  return ranking;
}

std::vector<find::LearnedBoost> Learned::boosts(std::string_view query) const {
  std::vector<find::LearnedBoost> boosts;
  if (lines_.empty() || max_boost_ == 1) return boosts;
  Ranking chosen = list(List::Chosen, query_key(query), kBoostsPerQuery);
  boosts.reserve(chosen.size());
  for (Scored& item : chosen) {
    const double share = item.score / (chosen.front().score + kHalfBoostScore);
    boosts.push_back({std::move(item.id), 1 + (max_boost_ - 1) * share});
  }
  return boosts;
}

std::vector<std::string> Learned::popular_queries(std::string_view start) const {
  std::string key = query_key(start);
  if (!key.empty() && start.ends_with(' ')) key += ' ';
  const std::string prefix = line_start(List::Popular, key);
  std::vector<std::pair<double, std::string_view>> found;
  for (std::string_view rest = from(prefix); rest.starts_with(prefix);) {
    std::string_view line = take_until(rest, '\n').substr(1);
    const std::string_view query = take_until(line, ' ');
    found.emplace_back(-pair_in(line).score, query);
  }
  const auto end = found.begin() + static_cast<ptrdiff_t>(std::min(found.size(), kPopularQueries));
  std::ranges::partial_sort(found, end);
  std::vector<std::string> queries;
  for (auto entry = found.begin(); entry != end; ++entry) queries.push_back(take_hex(entry->second));
  return queries;
}

Ranking Learned::for_query(std::string_view query) const { return list(List::Chosen, query_key(query)); }

Ranking Learned::for_item(std::string_view id, Together together) const {
  if (together != Together::Any) return list(together == Together::Bought ? List::Bought : List::Viewed, id);
  Sums sums;
  add(sums, list(List::Viewed, id), 1);
  add(sums, list(List::Bought, id), kBoughtWeight);
  return ranked(sums);
}

Ranking Learned::for_user(std::string_view user) const {
  const Ranking known = history(user);
  Sums sums;
  for (const Scored& seed : std::span(known).first(std::min(known.size(), kSeedsPerUser))) {
    add(sums, list(List::Viewed, seed.id), seed.score);
    add(sums, list(List::Bought, seed.id), seed.score * kBoughtWeight);
  }
  for (const Scored& item : known) sums.erase(item.id);
  return ranked(sums);
}

Ranking Learned::trending() const { return list(List::Trending, ""); }

Ranking Learned::history(std::string_view user) const { return list(List::History, user); }

}  // namespace skua::learning
