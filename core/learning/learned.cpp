#include "core/learning/learned.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>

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
/// Added to an item's popularity, so that little evidence gives a low score.
constexpr double kImaginedShoppers = 5;

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

std::string take_hex(std::string_view& line) {
  return absl::HexStringToBytes(as_absl(take_until(line, ' ')));
}

double number_in(std::string_view text) {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

Scored pair_in(std::string_view line) { return {take_hex(line), number_in(line)}; }

std::string in_hex(std::string_view text) {
  std::string hex = absl::BytesToHexString(as_absl(text));
  absl::AsciiStrToUpper(&hex);
  return hex;
}

std::string line_start(Learned::List kind, std::string_view key) {
  return static_cast<char>(kind) + in_hex(key) + ' ';
}

bool has_score(std::string_view after_key) { return after_key.find(' ') != std::string_view::npos; }

/// Takes the lines that are before `text` off the front, and gives them.
std::string_view take_before(std::string_view& lines, std::string_view text) {
  // Both are where a line starts.
  size_t low = 0;
  size_t high = lines.size();
  while (low < high) {
    const size_t middle = low + (high - low) / 2;
    const size_t start = lines.substr(0, middle).rfind('\n') + 1;
    if (lines.substr(start, text.size()) < text) {
      low = std::min(lines.find('\n', middle), lines.size() - 1) + 1;
    } else {
      high = start;
    }
  }
  return std::exchange(lines, lines.substr(low)).substr(0, low);
}

/// Likewise, those that have this start.
std::string_view take_with(std::string_view& lines, std::string_view start) {
  const std::string_view all = lines;
  while (!lines.empty() && lines.starts_with(start)) take_until(lines, '\n');
  return all.substr(0, all.size() - lines.size());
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

void merge_layers(const Layer& older, const Layer& newer,
                  const std::function<void(std::string_view)>& write) {
  std::string_view kept = older.lines;
  for (std::string_view rest = newer.lines; !rest.empty();) {
    const std::string_view start = rest.substr(0, rest.find(' ') + 1);
    write(take_before(kept, start));
    take_with(kept, start);
    write(take_with(rest, start));
  }
  write(kept);
}

std::optional<std::string_view> Learned::layer(std::string_view name) const {
  const auto found = std::ranges::find(layers_, name, &Layer::name);
  return found == layers_.end() ? std::nullopt : std::optional(found->lines);
}

std::string_view Learned::lines_from(std::string_view start) const {
  for (const Layer& layer : std::views::reverse(layers_)) {
    std::string_view lines = layer.lines;
    take_before(lines, start);
    if (lines.starts_with(start)) return lines;
  }
  return {};
}

Ranking Learned::list(List kind, std::string_view key, size_t most) const {
  const std::string start = line_start(kind, key);
  Ranking ranking;
  for (std::string_view rest = lines_from(start); rest.starts_with(start) && ranking.size() < most;) {
    const std::string_view line = take_until(rest, '\n').substr(start.size());
    if (!has_score(line)) continue;
    ranking.emplace_back(pair_in(line)).score *=
        kind == List::Trending ? scale_.trending_faded : scale_.faded;
  }
  return ranking;
}

/// Dividing by both items' popularity keeps best sellers from going with all. It is done only now, since
/// otherwise each shopper of a best seller would change the lists of all its partners.
Ranking Learned::partners(List kind, std::string_view id) const {
  const auto size_of = [&](std::string_view item) {
    const Ranking shoppers = list(kind == List::Bought ? List::Buyers : List::Viewers, item, 1);
    return std::sqrt((shoppers.empty() ? 0 : shoppers.front().score) + kImaginedShoppers);
  };
  Ranking ranking = list(kind, id);
  const double own = size_of(id);
  for (Scored& item : ranking) item.score /= own * size_of(item.id);
  return ranking;
}

std::vector<find::LearnedBoost> Learned::boosts(std::string_view query) const {
  std::vector<find::LearnedBoost> boosts;
  if (scale_.max_boost == 1) return boosts;
  Ranking chosen = list(List::Chosen, query_key(query), kBoostsPerQuery);
  boosts.reserve(chosen.size());
  for (Scored& item : chosen) {
    const double share = item.score / (chosen.front().score + kHalfBoostScore);
    boosts.push_back({std::move(item.id), 1 + (scale_.max_boost - 1) * share});
  }
  return boosts;
}

std::vector<std::string> Learned::popular_queries(std::string_view start) const {
  std::string key = query_key(start);
  if (!key.empty() && start.ends_with(' ')) key += ' ';
  const std::string list_start = line_start(List::Popular, "");
  const std::string prefix = list_start + in_hex(key);
  std::string_view rest = lines_from(list_start);
  take_before(rest, prefix);
  std::vector<std::pair<double, std::string_view>> found;
  while (rest.starts_with(prefix)) {
    std::string_view line = take_until(rest, '\n').substr(list_start.size());
    if (!has_score(line)) continue;
    const std::string_view query = take_until(line, ' ');
    found.emplace_back(-number_in(line), query);
  }
  const auto end = found.begin() + static_cast<ptrdiff_t>(std::min(found.size(), kPopularQueries));
  std::ranges::partial_sort(found, end);
  std::vector<std::string> queries;
  for (auto entry = found.begin(); entry != end; ++entry) queries.push_back(take_hex(entry->second));
  return queries;
}

Ranking Learned::for_query(std::string_view query) const { return list(List::Chosen, query_key(query)); }

Ranking Learned::for_item(std::string_view id, Together together) const {
  Sums sums;
  if (together != Together::Bought) add(sums, partners(List::Viewed, id), 1);
  if (together != Together::Viewed)
    add(sums, partners(List::Bought, id), together == Together::Any ? kBoughtWeight : 1);
  return ranked(sums);
}

Ranking Learned::for_user(std::string_view user) const {
  const Ranking known = history(user);
  Sums sums;
  for (const Scored& seed : std::span(known).first(std::min(known.size(), kSeedsPerUser))) {
    add(sums, partners(List::Viewed, seed.id), seed.score);
    add(sums, partners(List::Bought, seed.id), seed.score * kBoughtWeight);
  }
  for (const Scored& item : known) sums.erase(item.id);
  return ranked(sums);
}

Ranking Learned::trending() const { return list(List::Trending, ""); }

Ranking Learned::history(std::string_view user) const { return list(List::History, user); }

}  // namespace skua::learning
