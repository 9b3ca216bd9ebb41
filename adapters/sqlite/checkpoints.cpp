#include <fmt/format.h>

#include <atomic>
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
      CREATE TABLE checkpoint (sum INTEGER, header BLOB);
      CREATE TABLE blocks (type INTEGER, block INTEGER, part INTEGER, sum INTEGER, slots BLOB,
                           PRIMARY KEY (type, block, part)))"};

/// A block of products with many offers is cut into parts of about this size.
constexpr size_t kPartBytes = size_t{4} << 20;
constexpr std::string_view kFilePrefix = "snapshot-";

std::string file_name_of(SnapshotNo snapshot) { return fmt::format("{}{}.db", kFilePrefix, snapshot); }

/// Its checksum and `blocks_sum` cover the whole file, so a block that is lost, repeated, moved or left from
/// an earlier save is noticed. Until the first save it is empty.
struct Header {
  Sequence sequence = 0;
  /// Of the checksums of all parts, modulo 2^64.
  uint64_t blocks_sum = 0;
  std::string books;

  static void fields(auto& self, auto& archive) { archive(self.sequence, self.blocks_sum, self.books); }
};

Header read_header(Database& database) {
  Rows row = database.query("SELECT header, sum FROM checkpoint");
  return row.next() ? decode<Header>(database.verified(row.bytes(0), row.integer(1))) : Header();
}

int64_t checksum_of_part(int64_t type, int64_t block, int64_t part, std::string_view slots) {
  return Database::checksum(fmt::format("{} {} {} {}", type, block, part, Database::checksum(slots)));
}

void write_image(Database& database, const Image& image) {
  database.transaction([&] {
    Header header{image.sequence, read_header(database).blocks_sum, encode(image.books)};
    std::string bytes;
    for (const SlotBlock& block : image.blocks) {
      const auto type = static_cast<int>(block.type);
      for (Rows row = database.query("DELETE FROM blocks WHERE type = ? AND block = ? RETURNING sum", type,
                                     block.index);
           row.next();)
        header.blocks_sum -= row.integer(0);
      int part = 0;
      for (const Slot& slot : block.slots) {
        give_way(&slot - block.slots.data(), kBlockSlots);
        put_slot(bytes, slot);
        if (bytes.size() < kPartBytes && &slot != &block.slots.back()) continue;
        const int64_t sum = checksum_of_part(type, block.index, part, bytes);
        database.run("INSERT INTO blocks VALUES (?, ?, ?, ?, ?)", type, block.index, part++, sum, bytes);
        header.blocks_sum += sum;
        bytes.clear();
      }
    }
    bytes = encode(header);
    database.run("REPLACE INTO checkpoint (rowid, sum, header) VALUES (1, ?, ?)", Database::checksum(bytes),
                 bytes);
  });
}

/// Reads one core's share of the blocks, and returns the sum of their checksums.
uint64_t read_blocks(const fs::path& file, size_t share, const std::function<void(SlotBlock)>& take) {
  Database database(file, kCheckpointFormat, Database::Open::Existing);
  uint64_t blocks_sum = 0;
  SlotBlock block;
  for (Rows row = database.query(
           "SELECT type, block, part, sum, slots FROM blocks WHERE block % ? = ? ORDER BY 1, 2, 3",
           usable_cores(), share);
       row.next();) {
    if (checksum_of_part(row.integer(0), row.integer(1), row.integer(2), row.bytes(4)) != row.integer(3))
      database.damaged("a checksum does not match");
    blocks_sum += row.integer(3);
    if (row.integer(2) == 0) {
      if (!block.slots.empty()) take(std::move(block));
      block = {static_cast<ItemType>(row.integer(0)), static_cast<uint32_t>(row.integer(1)), {}};
    }
    for (ByteReader in(row.bytes(4)); !in.done();) block.slots.push_back(read_slot(in));
  }
  if (!block.slots.empty()) take(std::move(block));
  return blocks_sum;
}

class SqliteCheckpoints final : public Checkpoints {
 public:
  explicit SqliteCheckpoints(fs::path folder) : folder_(std::move(folder)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
      const std::optional<SnapshotNo> snapshot = snapshot_in(entry.path());
      if (!snapshot) continue;
      // A kill may have cut its creation short; then no snapshot has the number, and it is removed.
      Database database(entry.path(), kCheckpointFormat, Database::Open::Create);
      files_.put(*snapshot, std::make_shared<File>(read_header(database).sequence));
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
    const Header header = read_header(database);
    if (header.books.empty()) database.damaged("it holds no checkpoint");
    const Image empty{header.sequence, decode<Bookkeeping>(header.books), {}};
    restore(empty);
    std::mutex restoring;
    std::atomic<uint64_t> blocks_sum = 0;
    in_parallel(usable_cores(), [&](size_t share) {
      blocks_sum += read_blocks(path_of(snapshot), share, [&](SlotBlock block) {
        Image part = empty;
        part.blocks.push_back(std::move(block));
        const std::lock_guard turn(restoring);
        restore(std::move(part));
      });
    });
    if (blocks_sum != header.blocks_sum) database.damaged("its blocks are not those that were saved");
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
