#include <mutex>

#include "adapters/sqlite/database.hpp"
#include "adapters/sqlite/storage.hpp"

namespace skua::sqlite {
namespace {

constexpr Format kFormat{
    .id = 0x534b4e42,
    .version = 1,
    .page_bytes = 4096,
    .pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 64",
    .tables = "CREATE TABLE notes (key BLOB PRIMARY KEY, sum INTEGER, note BLOB)"};

class SqliteNotebook final : public Notebook {
 public:
  explicit SqliteNotebook(const std::filesystem::path& file)
      : database_(file, kFormat, Database::Open::Create) {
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

 private:
  std::mutex mutex_;
  Database database_;
};

}  // namespace

std::shared_ptr<Notebook> open_notebook(const std::filesystem::path& file) {
  return std::make_shared<SqliteNotebook>(file);
}

}  // namespace skua::sqlite
