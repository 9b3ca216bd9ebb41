#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace skua::sqlite {

class Database;

/// One run of a statement. Text and blobs that it gives last until the next row.
class Rows {
 public:
  Rows(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
  Rows(Rows&& other) noexcept;
  ~Rows();

  bool next();
  int64_t integer(int column) const;
  std::string_view bytes(int column) const;

 private:
  friend class Database;
  void bind(int place, int64_t number);
  void bind(int place, std::string_view bytes);

  Database& database_;
  sqlite3_stmt* statement_;
};

/// One of Skua's kinds of file.
struct Format {
  /// SQLite's application_id and user_version. A file with another id or a higher version is refused.
  int32_t id;
  int32_t version;
  int page_bytes;
  /// Run for each connection.
  const char* pragmas;
  /// Run once, in a new file.
  const char* tables;
  /// Whether `PRAGMA incremental_vacuum` can give free pages back to the disk.
  bool can_shrink = false;
};

/// A connection, for one thread at a time. SQLite's errors become Problems that name the file.
class Database {
 public:
  enum class Open : uint8_t { Existing, Create };

  Database(std::filesystem::path path, const Format& format, Open open);

  /// `sql` is a literal, which is prepared once. Strings are bound as blobs and not copied.
  Rows query(const char* sql, const auto&... values) {
    Rows rows(*this, prepared(sql));
    int place = 0;
    (rows.bind(++place, values), ...);
    return rows;
  }
  void run(const char* sql, const auto&... values) { query(sql, values...).next(); }
  /// The first column of the first row. 0 if there is none, or if it is null.
  int64_t integer(const char* sql, const auto&... values) {
    Rows rows = query(sql, values...);
    return rows.next() ? rows.integer(0) : 0;
  }

  /// Commits what `work` does, or rolls it back if anything throws.
  void transaction(auto&& work) {
    run("BEGIN IMMEDIATE");
    try {
      work();
      run("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }
  void roll_back();

  /// Moves all of the write-ahead log into the file, durably, and empties it. False if a reader, such as a
  /// backup, is in the way: `PRAGMA wal_checkpoint` takes that for no error.
  bool try_checkpoint();
  /// Tries for 10 s, and then throws. `turn` guards this connection, and is given up between the tries.
  void checkpoint(std::unique_lock<std::mutex>& turn);

  /// SQLite checks its own structure but not its content, so large values are stored with a checksum.
  static int64_t checksum(std::string_view bytes);
  std::string_view verified(std::string_view bytes, int64_t sum) const;
  [[noreturn]] void damaged(std::string_view cause) const;

 private:
  friend class Rows;

  sqlite3_stmt* prepared(const char* sql);
  void execute(const std::string& script);
  void check(int status) const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace skua::sqlite
