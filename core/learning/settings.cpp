#include "core/learning/settings.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/archive.hpp"
#include "core/base/problem.hpp"
#include "core/find/unicode.hpp"

namespace skua::learning {
namespace {

constexpr size_t kMaxTypes = 100;
constexpr size_t kMaxQueryBytes = 256;

double number_within(const Json& member, double least, double most) {
  const double number = member.as_double();
  if (number >= least && number <= most) return number;
  throw invalid(member.key, fmt::format("{} must be from {} to {}", quoted(member.key), least, most));
}

void check_types(const Json& member) {
  if (member.size() > kMaxTypes)
    throw invalid(member.key, fmt::format("{} takes at most {} types", quoted(member.key), kMaxTypes));
}

std::string checked_type(std::string_view field, std::string_view type) {
  std::string key = type_key(type);
  if (!key.empty() && key.size() <= kMaxNameBytes && std::ranges::none_of(key, absl::ascii_iscntrl))
    return key;
  throw invalid(field, fmt::format("{} is not the name of a type of signal", quoted(type)));
}

}  // namespace

Settings Settings::of(const Documents& documents) {
  Settings settings;
  if (const auto stored = documents.find(kKey); stored != documents.end())
    settings.update(JsonDocument(stored->second).root());
  return settings;
}

void Settings::update(const Json& object) {
  object.allow_only({"weights", "purchaseTypes", "halfLifeDays", "trendingHalfLifeDays", "repeatCap",
                     "maxBoost", "minShoppers"});
  if (const Json* given = object.optional("weights")) {
    check_types(given->as_object());
    weights.clear();
    for (const Json& weight : *given)
      weights[checked_type("weights", weight.key)] = number_within(weight, 0, 1000);
  }
  if (const Json* given = object.optional("purchaseTypes")) {
    check_types(*given);
    purchase_types.clear();
    for (const std::string& type : given->as_strings())
      purchase_types.push_back(checked_type("purchaseTypes", type));
  }
  const auto read = [&](std::string_view name, double& target, double least, double most) {
    if (const Json* given = object.optional(name)) target = number_within(*given, least, most);
  };
  read("halfLifeDays", half_life_days, 0.01, 36'500);
  read("trendingHalfLifeDays", trending_half_life_days, 0.01, 36'500);
  read("repeatCap", repeat_cap, 1, 1000);
  read("maxBoost", max_boost, 1, 100);
  if (const Json* given = object.optional("minShoppers")) {
    number_within(*given, 2, 1'000'000);
    min_shoppers = given->as_integer();
  }
}

std::string Settings::json() const {
  JsonWriter out;
  out.begin_object().key("weights").begin_object();
  for (const auto& [type, weight] : weights) out.member(type, weight);
  out.end_object().key("purchaseTypes").array(purchase_types);
  out.member("halfLifeDays", half_life_days).member("trendingHalfLifeDays", trending_half_life_days);
  out.member("repeatCap", repeat_cap).member("maxBoost", max_boost).member("minShoppers", min_shoppers);
  return out.end_object().take();
}

std::string type_key(std::string_view type) {
  std::string key = find::lower_case(type);
  std::erase_if(key, [](char letter) { return letter == '_' || letter == '-' || letter == ' '; });
  return key;
}

std::string query_key(std::string_view query) {
  if (query.size() > kMaxQueryBytes) return {};
  std::string key =
      std::ranges::all_of(query, absl::ascii_isascii) ? find::lower_case(query) : find::normalize(query);
  std::ranges::replace_if(key, absl::ascii_iscntrl, ' ');
  absl::RemoveExtraAsciiWhitespace(&key);
  return key.find_first_not_of("*:") == std::string::npos ? std::string() : key;
}

SqlJobs sql_jobs_in(const Documents& documents) {
  SqlJobs jobs;
  for (auto entry = documents.lower_bound(SqlJob::kKey);
       entry != documents.end() && entry->first.starts_with(SqlJob::kKey); ++entry) {
    jobs.emplace(entry->first.substr(SqlJob::kKey.size()), decode<SqlJob>(entry->second));
  }
  return jobs;
}

}  // namespace skua::learning
