#include <fmt/format.h>

#include <cstdlib>
#include <mutex>

#include "adapters/sqlite/database.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/base/cores.hpp"
#include "core/base/directory.hpp"
#include "core/base/give_way.hpp"
#include "core/base/problem.hpp"

namespace skua::sqlite {
namespace {

namespace fs = std::filesystem;

// A rollback journal writes a new page once, where a write-ahead log would write it twice.
constexpr Format kCheckpointFormat{.id = 0x534b4350,
                                   .version = 1,
                                   .page_bytes = 32768,
                                   .pragmas = "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA",
                                   .tables = R"(
      CREATE TABLE checkpoint (sequence INTEGER, books BLOB);
      INSERT INTO checkpoint VALUES (0, x'');
      CREATE TABLE blocks (type INTEGER, block INTEGER, part INTEGER, sum INTEGER, slots BLOB,
                           PRIMARY KEY (type, block, part)))"};

/// A block of products with many offers is cut into parts of about this size.
constexpr size_t kPartBytes = size_t{4} << 20;
constexpr std::string_view kFilePrefix = "snapshot-";

std::string file_name_of(SnapshotNo snapshot) { return fmt::format("{}{}.db", kFilePrefix, snapshot); }

void write_image(Database& database, const Image& image) {
  database.transaction([&] {
    database.run("UPDATE checkpoint SET sequence = ?, books = ?", image.sequence, encode(image.books));
    std::string bytes;
    for (const SlotBlock& block : image.blocks) {
      const auto type = static_cast<int>(block.type);
      database.run("DELETE FROM blocks WHERE type = ? AND block = ?", type, block.index);
      int part = 0;
      for (const Slot& slot : block.slots) {
        give_way(&slot - block.slots.data(), kBlockSlots);
        put_slot(bytes, slot);
        if (bytes.size() < kPartBytes && &slot != &block.slots.back()) continue;
        database.run("INSERT INTO blocks VALUES (?, ?, ?, ?, ?)", type, block.index, part++,
                     Database::checksum(bytes), bytes);
        bytes.clear();
      }
    }
  });
}

/// Reads one core's share of the blocks.
void read_blocks(const fs::path& file, size_t share, const std::function<void(SlotBlock)>& take) {
  Database database(file, kCheckpointFormat, Database::Open::Existing);
  SlotBlock block;
  for (Rows row = database.query(
           "SELECT type, block, part, sum, slots FROM blocks WHERE block % ? = ? ORDER BY 1, 2, 3",
           usable_cores(), share);
       row.next();) {
    if (row.integer(2) == 0) {
      if (!block.slots.empty()) take(std::move(block));
      block = {static_cast<ItemType>(row.integer(0)), static_cast<uint32_t>(row.integer(1)), {}};
    }
    for (ByteReader in(database.verified(row.bytes(4), row.integer(3))); !in.done();)
      block.slots.push_back(read_slot(in));
  }
  if (!block.slots.empty()) take(std::move(block));
}

class SqliteCheckpoints final : public Checkpoints {
 public:
  explicit SqliteCheckpoints(fs::path folder) : folder_(std::move(folder)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      const std::optional<SnapshotNo> snapshot = snapshot_in(entry.path());
      if (!snapshot) continue;
      // A kill may have cut its creation short; then no snapshot has the number, and it is removed.
      Database database(entry.path(), kCheckpointFormat, Database::Open::Create);
      files_.put(*snapshot, std::make_shared<File>(database.integer("SELECT sequence FROM checkpoint")));
    }
  }

  void create(SnapshotNo snapshot, const Image& image) override {
    remove(snapshot);
    files_.put(snapshot, std::make_shared<File>(image.sequence));
    Database database(path_of(snapshot), kCheckpointFormat, Database::Open::Create);
    write_image(database, image);
  }

  void save(SnapshotNo snapshot, const Image& image) override {
    const std::shared_ptr<File> file = file_of(snapshot);
    const std::lock_guard lock(file->mutex);
    if (image.sequence < file->sequence) return;
    Database database(path_of(snapshot), kCheckpointFormat, Database::Open::Existing);
    write_image(database, image);
    file->sequence = image.sequence;
  }

  void load(SnapshotNo snapshot, const std::function<void(Image)>& restore) override {
    const std::shared_ptr<File> file = file_of(snapshot);
    const std::lock_guard lock(file->mutex);
    Database database(path_of(snapshot), kCheckpointFormat, Database::Open::Existing);
    Rows header = database.query("SELECT sequence, books FROM checkpoint");
    if (!header.next() || header.bytes(1).empty()) database.damaged("it holds no checkpoint");
    const Image empty{static_cast<Sequence>(header.integer(0)), decode<Bookkeeping>(header.bytes(1)), {}};
    restore(empty);
    std::mutex restoring;
    in_parallel(usable_cores(), [&](size_t share) {
      read_blocks(path_of(snapshot), share, [&](SlotBlock block) {
        Image part = empty;
        part.blocks.push_back(std::move(block));
        const std::lock_guard turn(restoring);
        restore(std::move(part));
      });
    });
  }

  Sequence sequence(SnapshotNo snapshot) override {
    const auto file = files_.find(snapshot);
    return file ? (*file)->sequence.load() : 0;
  }

  void keep_only(const std::set<SnapshotNo>& snapshots, SnapshotNo below) override {
    for (const auto& [snapshot, file] : files_.all()) {
      if (snapshot < below && !snapshots.contains(snapshot)) remove(snapshot);
    }
  }

 private:
  struct File {
    explicit File(Sequence saved) : sequence(saved) {}
    std::mutex mutex;
    std::atomic<Sequence> sequence;
  };

  fs::path path_of(SnapshotNo snapshot) const { return folder_ / file_name_of(snapshot); }

  std::shared_ptr<File> file_of(SnapshotNo snapshot) const {
    if (const auto file = files_.find(snapshot)) return *file;
    throw Problem(Fault::Damaged, "damaged", fmt::format("{} is missing", path_of(snapshot).string()));
  }

  void remove(SnapshotNo snapshot) {
    files_.erase(snapshot);
    fs::remove(path_of(snapshot) += "-journal");
    fs::remove(path_of(snapshot));
  }

  fs::path folder_;
  Directory<SnapshotNo, std::shared_ptr<File>> files_;
};

}  // namespace

std::optional<SnapshotNo> snapshot_in(const fs::path& file) {
  const std::string name = file.filename();
  if (!name.starts_with(kFilePrefix)) return std::nullopt;
  const auto snapshot = static_cast<SnapshotNo>(std::strtoul(&name[kFilePrefix.size()], nullptr, 10));
  return name == file_name_of(snapshot) ? std::optional(snapshot) : std::nullopt;
}

std::shared_ptr<Checkpoints> open_checkpoints(const fs::path& folder) {
  return std::make_shared<SqliteCheckpoints>(folder);
}

}  // namespace skua::sqlite
