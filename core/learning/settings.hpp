#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/format_version.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/time.hpp"
#include "core/site/documents.hpp"

namespace skua::learning {

/// How one site learns from its signals. Types are as `type_key` spells them.
struct Settings {
  static constexpr const char* kKey = "learning/settings";

  /// A type that is not here teaches nothing.
  std::map<std::string, double> weights{{"view", 0.5},    {"click", 1},  {"cart", 3},
                                        {"addtocart", 3}, {"order", 10}, {"purchase", 10}};
  std::vector<std::string> purchase_types{"order", "purchase"};
  double half_life_days = 30;
  double trending_half_life_days = 3;
  /// However often a shopper repeats a signal, it counts as fewer than this many.
  double repeat_cap = 2;
  /// The factor that an item's score in a search can approach.
  double max_boost = 5;
  /// How many must have searched for a text before it is suggested to others.
  int64_t min_shoppers = 5;

  static Settings of(const Documents& documents);
  /// Takes the members that the object has. Throws a Problem that names the one at fault.
  void update(const Json& object);
  std::string json() const;
};

/// In lower case, without `_`, `-` and spaces: `add_to_cart` and `AddToCart` are one type.
std::string type_key(std::string_view type);

/// What queries that differ only in case, width or spacing have in common. Empty for one that is blank, `*`,
/// or too long to learn from.
std::string query_key(std::string_view query);

/// A site's own SQL, whose result is kept as a table of the job's name.
struct SqlJob {
  static constexpr std::string_view kKey = "learning/job/";
  /// Its SiteJob::kind, and with a dot the start of its name among the site's jobs.
  static constexpr const char* kKind = "sql";

  std::string name;
  std::string sql;
  /// 0 if it runs only on request.
  Micros every = 0;
  /// That of its SiteJob. A table made under another is void.
  int64_t revision = 0;
  FormatVersion version{"an SQL job", 1};

  std::string scheduled_name() const { return std::string(kKind) + "." + name; }
  static void fields(auto& self, auto& archive) {
    archive(self.version, self.name, self.sql, self.every, self.revision);
  }
};

using SqlJobs = std::map<std::string, SqlJob, std::less<>>;
SqlJobs sql_jobs_in(const Documents& documents);

}  // namespace skua::learning
