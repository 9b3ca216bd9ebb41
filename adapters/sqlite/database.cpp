#include "adapters/sqlite/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include "core/base/bytes.hpp"
#include "core/base/format_version.hpp"
#include "core/base/problem.hpp"

namespace skua::sqlite {
namespace {

constexpr int kBusyMillis = 10'000;

/// After a failed commit to a write-ahead log, only that file remembers the cause.
int system_error_of(sqlite3* connection) {
  int error = 0;
  sqlite3_file* journal = nullptr;
  sqlite3_file_control(connection, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&journal));
  const bool write_failed = sqlite3_extended_errcode(connection) == SQLITE_IOERR_WRITE;
  if (write_failed && journal != nullptr && journal->pMethods != nullptr)
    journal->pMethods->xFileControl(journal, SQLITE_FCNTL_LAST_ERRNO, &error);
  return error != 0 ? error : sqlite3_system_errno(connection);
}

}  // namespace

Rows::Rows(Rows&& other) noexcept
    : database_(other.database_), statement_(std::exchange(other.statement_, nullptr)) {}

Rows::~Rows() { sqlite3_reset(statement_); }

bool Rows::next() {
  errno = 0;
  const int status = sqlite3_step(statement_);
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_.check(status);
  return status == SQLITE_ROW;
}

int64_t Rows::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Rows::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::bind(int place, int64_t number) { database_.check(sqlite3_bind_int64(statement_, place, number)); }

void Rows::bind(int place, std::string_view bytes) {
  // A null pointer would bind NULL.
  const char* data = bytes.empty() ? "" : &bytes.front();
  database_.check(sqlite3_bind_blob64(statement_, place, data, bytes.size(), SQLITE_STATIC));
}

Database::Database(std::filesystem::path path, const Format& format, Open open)
    : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int flags =
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (open == Open::Create ? SQLITE_OPEN_CREATE : 0);
  const int status = sqlite3_open_v2(path_.c_str(), &connection, flags, nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, kBusyMillis);

  const int64_t version = integer("PRAGMA user_version");
  const bool is_new = integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (is_new ? open == Open::Existing : integer("PRAGMA application_id") != format.id) {
    damaged("it is not this kind of Skua file");
  }
  refuse_if_newer(path_.string(), version, format.version);
  // Debian's SQLite would otherwise write zeros over every page that is freed. FAST clears only what is
  // deleted from pages that are written anyway, which erasing a user relies on.
  // The cache's 2 MB are counted in pages of the size that held when they were last set.
  execute(fmt::format("PRAGMA page_size = {}; PRAGMA cache_size = -2000; PRAGMA secure_delete = FAST; {} {}",
                      format.page_bytes,
                      is_new && format.can_shrink ? "PRAGMA auto_vacuum = INCREMENTAL;" : "",
                      format.pragmas));
  if (!is_new) return;
  transaction([&] {
    execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", format.id, format.version,
                        format.tables));
  });
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    found = statements_.try_emplace(sql, statement, sqlite3_finalize).first;
  }
  return found->second.get();
}

void Database::execute(const std::string& script) {
  check(sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

bool Database::try_checkpoint() {
  // Long enough for the server's own reads.
  sqlite3_busy_timeout(connection_.get(), 20);
  const int status =
      sqlite3_wal_checkpoint_v2(connection_.get(), "main", SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
  sqlite3_busy_timeout(connection_.get(), kBusyMillis);
  if (status != SQLITE_BUSY) check(status);
  return status == SQLITE_OK;
}

void Database::checkpoint(std::unique_lock<std::mutex>& turn) {
  constexpr int kPauseMillis = 200;
  for (int waited = 0; !try_checkpoint(); waited += kPauseMillis) {
    if (waited >= kBusyMillis)
      throw Problem(Fault::Unavailable, "busy",
                    fmt::format("a backup or another program is reading {}; try again", path_.string()));
    turn.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(kPauseMillis));
    turn.lock();
  }
}

void Database::roll_back() {
  // It fails harmlessly after those errors that have rolled back already.
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

int64_t Database::checksum(std::string_view bytes) { return static_cast<int64_t>(digest(bytes).low); }

std::string_view Database::verified(std::string_view bytes, int64_t sum) const {
  if (checksum(bytes) != sum) damaged("a checksum does not match");
  return bytes;
}

void Database::damaged(std::string_view cause) const {
  throw Problem(Fault::Damaged, "damaged", fmt::format("{} is damaged: {}", path_.string(), cause));
}

void Database::check(int status) const {
  if (status == SQLITE_OK) return;
  const char* message = sqlite3_errmsg(connection_.get());
  // SQLite calls a file corrupt if a read of it fails with EIO, though the next read may succeed.
  const bool read_failed = status == SQLITE_CORRUPT && errno == EIO;
  if (!read_failed && (status == SQLITE_CORRUPT || status == SQLITE_NOTADB)) damaged(message);
  const bool from_system = status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
  const int error = read_failed ? EIO : from_system ? system_error_of(connection_.get()) : 0;
  if (status == SQLITE_FULL || error == ENOSPC || error == EDQUOT || error == EFBIG) {
    throw Problem(Fault::DiskFull, "disk_full",
                  fmt::format("the disk is full, so {} cannot be written", path_.filename().string()));
  }
  throw Problem(
      Fault::Unavailable, "storage",
      fmt::format("{}: {}", path_.string(), error != 0 ? std::generic_category().message(error) : message));
}

}  // namespace skua::sqlite
