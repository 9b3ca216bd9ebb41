#include <mutex>

#include "adapters/sqlite/database.hpp"
#include "adapters/sqlite/storage.hpp"

namespace skua::sqlite {
namespace {

constexpr Format kNotebookFormat{
    .id = 0x534b4e42,
    .version = 1,
    .page_bytes = 4096,
    .pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 64",
    .tables = "CREATE TABLE notes (key BLOB PRIMARY KEY, sum INTEGER, note BLOB)"};

class SqliteNotebook final : public Notebook {
 public:
  explicit SqliteNotebook(const std::filesystem::path& file)
      : database_(file, kNotebookFormat, Database::Open::Create) {
    // So that damage stops the start, and not the actor that should report such things.
    for (Rows row = database_.query("SELECT note, sum FROM notes"); row.next();)
      database_.verified(row.bytes(0), row.integer(1));
  }

  std::string read(std::string_view key) override {
    const std::lock_guard lock(mutex_);
    Rows row = database_.query("SELECT note, sum FROM notes WHERE key = ?", key);
    return std::string(row.next() ? database_.verified(row.bytes(0), row.integer(1)) : "");
  }

  void write(std::string_view key, std::string_view note) override {
    const std::lock_guard lock(mutex_);
    database_.run("REPLACE INTO notes VALUES (?, ?, ?)", key, Database::checksum(note), note);
  }

  std::vector<std::pair<std::string, std::string>> list(std::string_view prefix, std::string_view from,
                                                        size_t count) override {
    const std::string first = std::string(prefix).append(from);
    const std::string end = end_of(prefix);
    std::vector<std::pair<std::string, std::string>> notes;
    const std::lock_guard lock(mutex_);
    for (Rows row = database_.query(
             "SELECT key, note, sum FROM notes WHERE key >= ? AND key < ? ORDER BY key", first, end);
         notes.size() < count && row.next();) {
      notes.emplace_back(row.bytes(0).substr(prefix.size()),
                         database_.verified(row.bytes(1), row.integer(2)));
    }
    return notes;
  }

  void erase(std::string_view prefix) override {
    const std::lock_guard lock(mutex_);
    database_.run("DELETE FROM notes WHERE key >= ? AND key < ?", prefix, end_of(prefix));
  }

 private:
  /// The first key after all that start with the prefix.
  static std::string end_of(std::string_view prefix) {
    std::string end(prefix);
    ++end.back();
    return end;
  }

  std::mutex mutex_;
  Database database_;
};

}  // namespace

std::shared_ptr<Notebook> open_notebook(const std::filesystem::path& file) {
  return std::make_shared<SqliteNotebook>(file);
}

}  // namespace skua::sqlite
