#pragma once

#include <functional>
#include <memory>

#include "core/learning/report.hpp"
#include "core/learning/settings.hpp"
#include "core/signals/table.hpp"

namespace skua {

namespace learning {
class Learned;
}

/// Runs SQL over a site's signals, within the limits of `sql:`, and keeps what that teaches. Thread-safe.
/// All but `learned` block, and throw a Problem if they fail.
class Analyst {
 public:
  /// What one piece of work reads.
  struct Sources {
    std::string site;
    /// Called once it is the work's turn, and only for the tables that it needs.
    std::function<signals::Table(signals::Which)> table;
    learning::Settings settings;
    learning::SqlJobs jobs;
    /// The work ends once it says true.
    std::function<bool()> stop;
  };

  virtual ~Analyst() = default;

  /// A user's SELECT. Gives the JSON of `{columns, types, rows}`.
  virtual std::string query(const Sources& sources, const std::string& sql) = 0;
  /// Refuses what `query` would, as far as that shows without running it.
  virtual void check(const Sources& sources, const std::string& sql) = 0;
  virtual std::vector<learning::Tally> report(const Sources& sources,
                                              const learning::ReportRequest& request) = 0;

  /// Replaces the job's table at once, and gives its count of rows.
  virtual uint64_t run_job(const Sources& sources, const learning::SqlJob& job) = 0;
  /// Removes the tables of a job that were made under any other revision. No job has the revision 0.
  virtual void drop_tables(const std::string& site, const std::string& job, int64_t kept_revision) = 0;

  /// Brings `learned` up to date, durably, and says what it did.
  virtual std::string aggregate(const Sources& sources, Micros now) = 0;
  /// Never nullptr.
  virtual std::shared_ptr<const learning::Learned> learned(const std::string& site) = 0;
  /// Gives the lines of a layer, by its name.
  using FetchLayer = std::function<std::string(const std::string& name)>;
  /// Replaces `learned` with another node's, by its Learned::outline. It fetches only the layers that it
  /// lacks.
  virtual void adopt(const std::string& site, std::string_view outline, const FetchLayer& fetch) = 0;
};

}  // namespace skua
