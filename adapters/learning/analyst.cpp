#include "adapters/learning/analyst.hpp"

#include <fmt/format.h>

#include <chrono>
#include <mutex>
#include <semaphore>

#include "adapters/disk.hpp"
#include "adapters/duckdb/child.hpp"
#include "adapters/duckdb/table_sql.hpp"
#include "adapters/learning/learner.hpp"
#include "adapters/learning/local_files.hpp"
#include "adapters/learning/sql_text.hpp"
#include "adapters/learning/user_sql.hpp"
#include "core/base/archive.hpp"
#include "core/base/directory.hpp"
#include "core/base/secrets.hpp"
#include "core/find/unicode.hpp"

namespace skua::learning {
namespace {

namespace fs = std::filesystem;
using signals::Table;
using signals::TableFile;
using signals::Which;

/// In a site's folder. The number is the version of the format.
constexpr std::string_view kTables = "tables-1";

/// One of a limited number of turns to run a process, with a folder that goes at the end of it.
class Turn {
 public:
  Turn(std::counting_semaphore<>& turns, Micros patience, const std::function<bool()>& stop,
       const fs::path& scratch)
      : turns_(turns), folder_(scratch / random_hex(8)) {
    constexpr Micros kStep = 50 * kMillisecond;
    for (; !turns.try_acquire_for(std::chrono::microseconds(kStep)); patience -= kStep) {
      if (stop()) throw Problem(Fault::Unavailable, "stopped", "the SQL was stopped");
      if (patience <= 0) throw Problem(Fault::Overloaded, "overloaded", "too much SQL is running; try again");
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
    turns_.release();
  }

  const fs::path& folder() const { return folder_; }

 private:
  std::counting_semaphore<>& turns_;
  fs::path folder_;
};

class DuckAnalyst final : public Analyst {
 public:
  DuckAnalyst(const fs::path& data, const config::SqlSettings& limits)
      : root_(fs::absolute(data) / "learning"),
        limits_(limits),
        queries_(static_cast<ptrdiff_t>(limits.at_once)) {
    fs::remove_all(scratch());
  }

  std::string query(const Sources& sources, const std::string& sql) override {
    return run(sources, {.sql = sql, .max_rows = limits_.rows}, query_turn(sources), limits_.time);
  }

  void check(const Sources& sources, const std::string& sql) override {
    run(sources, {sql, UserSql::Use::Check}, query_turn(sources), limits_.time);
  }

  std::vector<Tally> report(const Sources& sources, const ReportRequest& request) override {
    const Turn turn = query_turn(sources);
    Fetched fetched;
    std::string sql;
    {
      Table table = sources.table(Which::Signals);
      std::erase_if(table.files, [&](const TableFile& file) {
        return (file.last_day + 2) * kDay <= request.from ||
               file.first_day * kDay >= request.to + kAttribution;
      });
      sql = report_sql({fetched.select(table, table.files), table.columns}, sources.settings, request);
    }
    std::vector<Tally> tallies;
    for (const auto& row : decode<duckdb::Rows>(run_errand("learning", sql, sources, turn, limits_.time))) {
      const auto at = [&](size_t column) { return std::stod(row.at(column)); };
      tallies.push_back({row[0],
                         row[1],
                         row[2],
                         at(3),
                         at(4),
                         at(5),
                         at(6),
                         {at(7), at(8), at(9)},
                         {at(10), at(11), at(12)},
                         {at(13), at(14), at(15)}});
    }
    return tallies;
  }

  uint64_t run_job(const Sources& sources, const SqlJob& job) override {
    const Turn turn = job_turn(sources);
    const fs::path made = turn.folder() / "table.parquet";
    const uint64_t rows = std::stoull(run(
        sources, {.sql = job.sql, .use = UserSql::Use::Store, .max_rows = limits_.job_rows, .target = made},
        turn, limits_.job_time));
    // A job is told to stop before its table is dropped, so no table comes back afterwards.
    const std::lock_guard lock(tables_mutex_);
    if (sources.stop()) throw Problem(Fault::Unavailable, "stopped", "the SQL was stopped");
    install(made, table_of(sources.site, job.name, job.revision));
    remove_tables(sources.site, job.name, job.revision);
    return rows;
  }

  void drop_tables(const std::string& site, const std::string& job, int64_t kept_revision) override {
    const std::lock_guard lock(tables_mutex_);
    remove_tables(site, job, kept_revision);
  }

  std::string aggregate(const Sources& sources, Micros now) override {
    Learner& learner = learner_of(sources.site);
    if (learner.is_blank() && sources.table(Which::Signals).files.empty()) return "There are no signals.";
    const Turn turn = job_turn(sources);
    return learner.learn(sources, now, turn.folder(), [&](const Lesson& lesson) {
      return decode<Lesson::Result>(run_errand("lesson", encode(lesson), sources, turn, limits_.job_time));
    });
  }

  std::shared_ptr<const Learned> learned(const std::string& site) override {
    return learner_of(site).learned();
  }

  void adopt(const std::string& site, std::string_view outline, const FetchLayer& fetch) override {
    learner_of(site).adopt(outline, fetch);
  }

 private:
  /// No site's name starts with a dot.
  fs::path scratch() const { return root_ / ".scratch"; }
  fs::path table_of(const std::string& site, const std::string& job, int64_t revision) const {
    return root_ / site / kTables / fmt::format("{}.{}", job, revision);
  }

  void remove_tables(const std::string& site, const std::string& job, int64_t kept_revision) const {
    const fs::path kept = table_of(site, job, kept_revision);
    remove_files(kept.parent_path(),
                 [&](const fs::path& file) { return file.stem() == job && file != kept; });
  }

  Turn query_turn(const Sources& sources) { return {queries_, limits_.time, sources.stop, scratch()}; }
  Turn job_turn(const Sources& sources) { return {jobs_, kDay, sources.stop, scratch()}; }

  std::string run_errand(std::string_view errand, std::string_view input, const Sources& sources,
                         const Turn& turn, Micros time) const {
    return duckdb::run_in_child(errand, input,
                                {turn.folder(), limits_.memory, limits_.spill, time, sources.stop});
  }

  Learner& learner_of(const std::string& site) {
    if (const auto known = learners_.find(site)) return **known;
    const std::lock_guard lock(loading_mutex_);
    if (!learners_.find(site)) learners_.put(site, std::make_shared<Learner>(root_ / site / "learned"));
    return **learners_.find(site);
  }

  std::string run(const Sources& sources, UserSql request, const Turn& turn, Micros time) const {
    // A table's files may have to be downloaded, so only those that the SQL could name are.
    const std::string text = find::lower_case(request.sql);
    const auto mentions = [&](std::string_view word) { return text.find(word) != std::string::npos; };
    Fetched fetched;
    for (const auto& [name, which] :
         {std::pair("signals", Which::Signals), std::pair("catalog", Which::Catalog)}) {
      const bool is_named = mentions(name) || (which == Which::Catalog && mentions("prices"));
      if (!is_named && !mentions("show") && !mentions("information_schema")) continue;
      Table table = sources.table(which);
      if (!is_named || request.use == UserSql::Use::Check) table.files.clear();
      request.tables[name] = fetched.select(table, table.files);
      if (which == Which::Catalog) request.tables["prices"] = prices_sql(request.tables[name]);
    }
    request.files = fetched.paths();
    make_folders(turn.folder());
    for (const auto& [name, job] : sources.jobs) {
      // A link keeps this version readable if the job replaces it meanwhile.
      const fs::path link = turn.folder() / (name + ".table");
      std::error_code has_not_run;
      fs::create_hard_link(table_of(sources.site, name, job.revision), link, has_not_run);
      if (has_not_run) continue;
      request.tables.emplace(name, "FROM " + duckdb::read_files_sql({&link, 1}));
      request.files.push_back(link);
    }
    return run_errand("user_sql", encode(request), sources, turn, time);
  }

  fs::path root_;
  config::SqlSettings limits_;
  std::counting_semaphore<> queries_;
  std::counting_semaphore<> jobs_{1};
  std::mutex tables_mutex_;
  std::mutex loading_mutex_;
  Directory<std::string, std::shared_ptr<Learner>> learners_;
};

}  // namespace

std::shared_ptr<Analyst> open_analyst(const fs::path& data, const config::SqlSettings& limits) {
  return std::make_shared<DuckAnalyst>(data, limits);
}

}  // namespace skua::learning
