#include "adapters/sqlite/instant.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <thread>

#include "core/base/problem.hpp"

namespace skua::sqlite {
namespace {

namespace fs = std::filesystem;

/// A transaction sees the file as it was at its first read.
constexpr const char* kBeginReading = "BEGIN; SELECT count(*) FROM sqlite_schema";

/// SQLite's own pauses grow to 100 ms, and would miss the short gaps between a busy log's commits. It gives
/// up after about a minute.
int try_again_soon(void* /*context*/, int tries) {
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  return tries < 400'000 ? 1 : 0;
}

void check_copying(int status, const fs::path& file) {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  const Fault fault = status == SQLITE_FULL                                 ? Fault::DiskFull
                      : status == SQLITE_CORRUPT || status == SQLITE_NOTADB ? Fault::Damaged
                      : fs::exists(file)                                    ? Fault::Unavailable
                                                                            : Fault::NotFound;
  throw Problem(fault, "storage",
                fmt::format("{} cannot be copied: {}", file.string(), sqlite3_errstr(status)));
}

/// Returns the first value of the last row.
std::string run_script(sqlite3* connection, const char* script, const fs::path& file) {
  std::string value;
  const auto keep = [](void* kept, int /*columns*/, char** values, char** /*names*/) {
    *static_cast<std::string*>(kept) = values[0];
    return 0;
  };
  check_copying(sqlite3_exec(connection, script, keep, &value, nullptr), file);
  return value;
}

}  // namespace

Instant::Connection Instant::connect(const fs::path& file, int flags) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | flags, nullptr);
  Connection connection(opened, sqlite3_close);
  check_copying(status, file);
  sqlite3_busy_handler(opened, try_again_soon, nullptr);
  return connection;
}

Instant::Instant(const std::set<fs::path>& files) {
  // With a rollback journal, a reader keeps writers out. These come first, since a commit there may be long.
  for (const fs::path& file : files) {
    sqlite3* reader = readers_.emplace(file, connect(file)).first->second.get();
    run_script(reader, kBeginReading, file);
    if (run_script(reader, "PRAGMA journal_mode", file) != "wal") continue;
    run_script(reader, "COMMIT", file);
    locks_.emplace(file, connect(file));
  }
  for (const auto& [file, lock] : locks_) run_script(lock.get(), "BEGIN IMMEDIATE", file);
  for (const auto& [file, lock] : locks_) run_script(readers_.at(file).get(), kBeginReading, file);
}

void Instant::copy(const fs::path& file, const fs::path& to) {
  const Connection reader = std::move(readers_.at(file));
  const Connection writer = connect(to, SQLITE_OPEN_CREATE);
  run_script(writer.get(), "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", to);
  sqlite3_backup* copying = sqlite3_backup_init(writer.get(), "main", reader.get(), "main");
  if (copying == nullptr) check_copying(sqlite3_errcode(writer.get()), file);
  const int status = sqlite3_backup_step(copying, -1);
  sqlite3_backup_finish(copying);
  check_copying(status, file);
}

}  // namespace skua::sqlite
