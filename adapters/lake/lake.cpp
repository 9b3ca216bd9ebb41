#include "adapters/lake/lake.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "adapters/duckdb/database.hpp"
#include "adapters/duckdb/row_scan.hpp"
#include "adapters/duckdb/table_sql.hpp"
#include "adapters/lake/id_runs.hpp"
#include "adapters/lake/last_states.hpp"
#include "core/base/sql_name.hpp"
#include "core/site/lineage.hpp"

namespace skua::lake {
namespace {

namespace fs = std::filesystem;
using namespace signals;
using duckdb::literal;
using Files = std::vector<TableFile>;

constexpr std::string_view kExtension = ".parquet";
/// The files that one step of compaction or erasure starts from.
constexpr uint64_t kBytesInStep = uint64_t{512} << 20;
constexpr size_t kFilesInStep = 500;
/// Each day that one statement writes is an open file, and its rows may all be in memory.
constexpr size_t kDaysInPass = 200;
constexpr uint64_t kRowsInPass = 2'500'000;

uint64_t rows_in(const Files& files) {
  return std::transform_reduce(files.begin(), files.end(), uint64_t{0}, std::plus(),
                               std::mem_fn(&TableFile::rows));
}

std::vector<std::string> keys_of(const Files& files) {
  std::vector<std::string> keys;
  std::ranges::transform(files, std::back_inserter(keys), &TableFile::key);
  return keys;
}

std::vector<Files> in_steps(const Files& files) {
  std::vector<Files> steps;
  uint64_t bytes = 0;
  for (const TableFile& file : files) {
    if (steps.empty() || steps.back().size() == kFilesInStep || bytes + file.bytes > kBytesInStep) {
      steps.emplace_back();
      bytes = 0;
    }
    steps.back().push_back(file);
    bytes += file.bytes;
  }
  return steps;
}

/// A restored log's position replaces that of the log which it comes from.
void move_position(Manifest& manifest, const Position& position) {
  std::erase_if(manifest.positions,
                [&](const auto& kept) { return are_related_logs(kept.first, position.log); });
  manifest.positions[position.log] = position;
}

/// Files on this machine, for as long as SQL reads them.
class Inputs {
 public:
  explicit Inputs(Depot& depot) : depot_(depot) {}

  std::string sql(const Files& files) {
    std::vector<fs::path> paths;
    for (const TableFile& file : files) {
      LocalFile& local = held_[file.key];
      if (!local) local = depot_.fetch(file.key);
      paths.push_back(*local);
    }
    return duckdb::read_files_sql(paths);
  }

 private:
  Depot& depot_;
  std::map<std::string, LocalFile> held_;
};

/// The days that one statement of compaction writes.
struct Pass {
  Day first = 0;
  Day last = 0;
  size_t days = 0;
  uint64_t rows = 0;
  Files absorbed = {};
};

class ParquetLake final : public Lake, public std::enable_shared_from_this<ParquetLake> {
 public:
  ParquetLake(ObjectStorePtr objects, std::shared_ptr<duckdb::Workshop> workshop, Which which,
              const std::string& site)
      : depot_(std::move(objects),
               fmt::format("{}/{}/", which == Which::Signals ? "signals" : "catalog", site)),
        workshop_(std::move(workshop)),
        which_(which),
        day_sql_(fmt::format("epoch_us({}) // {}", time_column(which), kDay)) {}

  Position position(const std::string& log) override {
    const ManifestPtr manifest = depot_.manifest();
    const auto found = std::ranges::find_if(
        manifest->positions, [&](const auto& kept) { return are_related_logs(kept.first, log); });
    return found == manifest->positions.end() ? Position{log} : found->second;
  }

  Table table(parquet::Columns columns) override {
    const Depot::Pin pin = depot_.pin();
    return {which_, std::move(columns), (*pin)->files,
            [lake = shared_from_this(), pin](const TableFile& file) { return lake->depot_.fetch(file.key); }};
  }

  std::vector<IdHash> known(std::span<const IdHash> ids) override { return find_ids(depot_, ids); }

  void add(Addition& addition, const parquet::Columns& columns, const Position& position,
           const Stop& stop) override {
    Depot::Change change(depot_);
    Files added;
    if (addition.rows > 0) {
      const LocalFile file = depot_.objects().scratch_file("raw");
      const parquet::File order{addition.spool.get(), columns, *file};
      workshop_->write({&order, 1}, stop);
      added.push_back(
          upload(change, *file, {{}, addition.rows, 0, addition.first_day, addition.last_day, true}));
    }
    std::vector<std::string> absorbed;
    std::optional<IdRun> run;
    if (!addition.ids.empty())
      run = upload_ids(depot_, change, std::move(addition.ids), addition.last_day, absorbed);
    const auto edit = [&](Manifest& manifest) {
      replace(manifest, absorbed, added);
      if (run) manifest.id_runs.push_back(*run);
      move_position(manifest, position);
    };
    change.commit(edit, stop);
  }

  uint64_t erase(std::string_view column, std::string_view text, const Position& position,
                 const Stop& stop) override {
    const auto lock = lock_unless(rewriting_, stop);
    depot_.sweep();
    // In hexadecimal, since the text may hold any character.
    const std::string matches =
        fmt::format("{} IS NOT DISTINCT FROM decode(unhex('{:02x}'))", identifier(column),
                    fmt::join(std::span(reinterpret_cast<const uint8_t*>(text.data()), text.size()), ""));
    uint64_t erased = 0;
    for (const Files& files : in_steps(depot_.manifest()->files)) erased += erase_from(files, matches, stop);
    const auto edit = [&](Manifest& manifest) { move_position(manifest, position); };
    Depot::Change(depot_).commit(edit, stop);
    return erased;
  }

  Compacted compact(const Stop& stop) override {
    const auto lock = lock_unless(rewriting_, stop);
    depot_.sweep();
    Files raw;
    std::ranges::copy_if(depot_.manifest()->files, std::back_inserter(raw), &TableFile::is_raw);
    Compacted done;
    for (const Files& files : in_steps(raw)) merge(files, done, stop);
    return done;
  }

  uint64_t expire(Day before, const Stop& stop) override {
    const auto lock = lock_unless(rewriting_, stop);
    const auto is_old = [&](const auto& object) { return object.last_day < before; };
    const ManifestPtr listed = depot_.manifest();
    Files old;
    std::ranges::copy_if(listed->files, std::back_inserter(old), is_old);
    if (old.empty()) return 0;
    const auto edit = [&](Manifest& manifest) {
      manifest.remove(keys_of(old));
      std::erase_if(manifest.id_runs, is_old);
    };
    Depot::Change(depot_).commit(edit, stop);
    return rows_in(old);
  }

  std::vector<LostFile> find_lost(const Stop& stop) override { return depot_.lost(stop); }

  void forget(const std::vector<std::string>& keys) override {
    if (keys.empty()) return;
    Depot::Change(depot_).commit([&](Manifest& manifest) { manifest.remove(keys); }, [] { return true; });
  }

  void last_states(const std::string& log, const std::function<void(const LastState&)>& visit,
                   const Stop& stop) override {
    Inputs inputs(depot_);
    std::string files;
    if (const Depot::Pin pin = depot_.pin(); !(*pin)->files.empty()) files = inputs.sql((*pin)->files);
    if (files.empty()) return;
    const LocalFile states = depot_.objects().scratch_file("states");
    workshop_->rewrite({last_states_sql(files, log, *states)}, stop);
    read_last_states(*states, visit);
  }

 private:
  static TableFile upload(Depot::Change& change, const fs::path& path, TableFile file) {
    file.key =
        change.upload(path, file.is_raw ? "raw" : "compacted/" + partition_of(file.first_day), kExtension);
    file.bytes = fs::file_size(path);
    file.checksum = checksum_of(path);
    return file;
  }

  static void replace(Manifest& manifest, const std::vector<std::string>& gone, const Files& added) {
    manifest.remove(gone);
    manifest.files.insert(manifest.files.end(), added.begin(), added.end());
  }

  uint64_t erase_from(const Files& files, const std::string& matches, const Stop& stop) {
    Inputs inputs(depot_);
    const std::string search =
        fmt::format("SELECT file_index, count(*) FROM {} WHERE {} GROUP BY ALL", inputs.sql(files), matches);
    const std::vector<duckdb::Rows> found = workshop_->rewrite({search}, stop);
    Files before;
    std::vector<std::pair<LocalFile, TableFile>> rest;
    std::vector<std::string> statements;
    for (const auto& row : found.front()) {
      TableFile file = before.emplace_back(files.at(std::stoull(row[0])));
      file.rows -= std::stoull(row[1]);
      if (file.rows == 0) continue;
      const LocalFile target = rest.emplace_back(depot_.objects().scratch_file("rest"), file).first;
      statements.push_back(fmt::format("COPY (FROM {} WHERE NOT ({})) TO {} ({})", inputs.sql({file}),
                                       matches, literal(target->string()), duckdb::kParquetOptions));
    }
    if (before.empty()) return 0;
    if (!statements.empty()) workshop_->rewrite(statements, stop);
    Depot::Change change(depot_);
    Files after;
    for (const auto& [local, file] : rest) after.push_back(upload(change, *local, file));
    change.commit([&](Manifest& manifest) { replace(manifest, keys_of(before), after); }, stop);
    return rows_in(before) - rows_in(after);
  }

  std::map<Day, uint64_t> rows_by_day(const Files& raw, Inputs& inputs, const Stop& stop) {
    std::map<Day, uint64_t> counts;
    Files spread;
    for (const TableFile& file : raw)
      file.first_day == file.last_day ? void(counts[file.first_day] += file.rows) : spread.push_back(file);
    if (spread.empty()) return counts;
    const auto found = workshop_->rewrite(
        {fmt::format("SELECT {}, count(*) FROM {} GROUP BY ALL", day_sql_, inputs.sql(spread))}, stop);
    for (const auto& row : found.front()) counts[std::stoi(row[0])] += std::stoull(row[1]);
    return counts;
  }

  std::vector<Pass> plan(const std::map<Day, uint64_t>& new_rows, size_t days_in_pass) {
    std::map<Day, Files> compacted;
    const ManifestPtr manifest = depot_.manifest();
    for (const TableFile& file : manifest->files) {
      if (!file.is_raw) compacted[file.first_day].push_back(file);
    }
    std::vector<Pass> passes;
    for (const auto& [day, count] : new_rows) {
      const Files absorbed = files_to_absorb(compacted[day], count);
      const uint64_t rows = count + rows_in(absorbed);
      if (passes.empty() || passes.back().days == days_in_pass || passes.back().rows + rows > kRowsInPass)
        passes.push_back({.first = day});
      Pass& pass = passes.back();
      pass.last = day;
      ++pass.days;
      pass.rows += rows;
      pass.absorbed.insert(pass.absorbed.end(), absorbed.begin(), absorbed.end());
    }
    return passes;
  }

  std::string statement_of(const Pass& pass, const Files& raw, Inputs& inputs, const fs::path& target) const {
    Files read = pass.absorbed;
    std::ranges::copy_if(raw, std::back_inserter(read), [&](const TableFile& file) {
      return file.first_day <= pass.last && file.last_day >= pass.first;
    });
    const bool is_split = pass.days > 1;
    return fmt::format(
        "SET partitioned_write_max_open_files = {}; "
        "COPY (SELECT * EXCLUDE (year, month, day){} FROM {} WHERE {} >= to_timestamp({}) AND {} < "
        "to_timestamp({})) TO {} ({}, {}, RETURN_STATS)",
        kDaysInPass + 1, is_split ? fmt::format(", {} AS _day", day_sql_) : "", inputs.sql(read),
        time_column(which_), pass.first * (kDay / kSecond), time_column(which_),
        (pass.last + 1) * (kDay / kSecond), literal(target.string()), duckdb::kParquetOptions,
        is_split ? "PARTITION_BY (_day)" : "USE_TMP_FILE false");
  }

  void merge(const Files& raw, Compacted& done, const Stop& stop) {
    Inputs inputs(depot_);
    const std::map<Day, uint64_t> new_rows = rows_by_day(raw, inputs, stop);
    try {
      merge(raw, plan(new_rows, kDaysInPass), inputs, done, stop);
    } catch (const Problem& problem) {
      if (problem.code() != "parquet" || new_rows.size() == 1) throw;
      // To split rows by day, DuckDB gathers them by their number and not their size, so long ones exhaust
      // its memory. One day's rows it streams, at the price of reading the raw files for each.
      merge(raw, plan(new_rows, 1), inputs, done, stop);
    }
  }

  void merge(const Files& raw, const std::vector<Pass>& passes, Inputs& inputs, Compacted& done,
             const Stop& stop) {
    Files before = raw;
    std::vector<LocalFile> targets;
    std::vector<std::string> statements;
    for (const Pass& pass : passes) {
      throw_if(stop);
      // The last `_day=` in the path of a file tells its day, whether or not the pass is split.
      targets.push_back(depot_.objects().scratch_file(fmt::format("_day={}", pass.first)));
      statements.push_back(statement_of(pass, raw, inputs, *targets.back()));
      before.insert(before.end(), pass.absorbed.begin(), pass.absorbed.end());
    }
    Depot::Change change(depot_);
    Files after;
    for (const duckdb::Rows& written : workshop_->rewrite(statements, stop)) {
      for (const auto& row : written) {
        throw_if(stop);
        const Day day = std::stoi(row[0].substr(row[0].rfind("_day=") + std::string_view("_day=").size()));
        after.push_back(upload(change, row[0], {{}, std::stoull(row[1]), 0, day, day, false}));
      }
    }
    if (rows_in(after) != rows_in(before)) {
      throw Problem(
          Fault::Damaged, "damaged",
          fmt::format("the manifest lists {} rows for files that hold {}, so they were left as they are",
                      rows_in(before), rows_in(after)));
    }
    change.commit([&](Manifest& manifest) { replace(manifest, keys_of(before), after); }, stop);
    done.rows += rows_in(raw);
    done.files_read += before.size();
    done.files_written += after.size();
  }

  Depot depot_;
  std::shared_ptr<duckdb::Workshop> workshop_;
  Which which_;
  /// A row's Day.
  std::string day_sql_;
  /// Held by whatever replaces or deletes Parquet files. Adding goes on beside it.
  std::timed_mutex rewriting_;
};

}  // namespace

std::shared_ptr<Lake> open_lake(ObjectStorePtr objects, std::shared_ptr<duckdb::Workshop> workshop,
                                Which which, const std::string& site) {
  return std::make_shared<ParquetLake>(std::move(objects), std::move(workshop), which, site);
}

std::function<Lakes(const std::string&)> lakes_in(ObjectStorePtr objects,
                                                  std::shared_ptr<duckdb::Workshop> workshop) {
  return
      [objects = std::move(objects), workshop = std::move(workshop), mutex = std::make_shared<std::mutex>(),
       opened = std::make_shared<std::map<std::string, Lakes>>()](const std::string& site) {
        const std::lock_guard lock(*mutex);
        return opened
            ->try_emplace(site, open_lake(objects, workshop, Which::Signals, site),
                          open_lake(objects, workshop, Which::Catalog, site))
            .first->second;
      };
}

}  // namespace skua::lake
