#include "adapters/backup/capture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "adapters/disk.hpp"
#include "adapters/objects/folder.hpp"
#include "adapters/sqlite/instant.hpp"
#include "config/defaults.hpp"

namespace skua::backup {
namespace {

namespace fs = std::filesystem;

/// The server's own writes go on while the copies take up its disk.
constexpr uint64_t kRoomLeftForWrites = uint64_t{64} << 20;

/// The SQLite files of the data folder and of its sites.
std::set<fs::path> databases_in(const fs::path& data) {
  std::vector<fs::path> folders{data};
  for (const fs::directory_entry& site : fs::directory_iterator(data / "sites")) {
    if (site.is_directory()) folders.push_back(site);
  }
  std::set<fs::path> files;
  for (const fs::path& folder : folders) {
    for (const fs::path& file : fs::directory_iterator(folder)) {
      if (file.extension() == ".db") files.insert(file);
    }
  }
  return files;
}

/// With its write-ahead log.
uint64_t stored_bytes(const fs::path& database) {
  uint64_t total = 0;
  for (const char* ending : {"", "-wal"}) {
    std::error_code missing;
    const uint64_t bytes = fs::file_size(fs::path(database) += ending, missing);
    if (!missing) total += bytes;
  }
  return total;
}

class Capturer {
 public:
  Capturer(const fs::path& data, ObjectStore& objects)
      : data_(fs::absolute(data)), objects_(objects), staging_(objects.scratch_file("backup")) {
    fs::create_directory(*staging_);
    made_.holders.push_back(staging_);
  }

  /// Nothing if a snapshot or a site came or went while the files were being opened.
  std::optional<Capture> run(const Clock& clock) {
    const std::set<fs::path> databases = databases_in(data_);
    // The small ones first, which lets most of them go soon.
    std::multimap<uint64_t, fs::path> by_size;
    for (const fs::path& file : databases) by_size.emplace(stored_bytes(file), file);
    check_room(by_size);

    std::optional<sqlite::Instant> instant;
    try {
      instant.emplace(databases);
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::NotFound) throw;
      return std::nullopt;
    }
    {
      const std::optional<objects::HeldFolder> held = objects::hold_folder(objects_);
      if (databases_in(data_) != databases) return std::nullopt;
      made_.time = clock();
      instant->let_writers_go();
      made_.objects = !held ? kInBucket : held->root == data_ / "storage" ? kInDataFolder : kInOtherFolder;
      if (held) link_objects(*held);
    }
    for (const auto& [bytes, file] : by_size) {
      instant->copy(file, add(file));
      if (file.filename() == "log.db") made_.sites.push_back(file.parent_path().filename());
    }
    std::ranges::sort(made_.sites);
    link_other_files();
    return std::move(made_);
  }

 private:
  void check_room(const std::multimap<uint64_t, fs::path>& databases) const {
    uint64_t needed = kRoomLeftForWrites;
    for (const auto& [bytes, file] : databases) needed += bytes;
    const uint64_t room = fs::space(data_).available;
    if (needed <= room) return;
    throw Problem(
        Fault::DiskFull, "disk_full",
        fmt::format("a backup needs {} MiB on the data folder's disk while it runs, and {} MiB are free",
                    needed >> 20, room >> 20));
  }

  /// Returns where a file of the data folder is to be kept.
  const fs::path& add(const fs::path& file) {
    return made_.files
        .emplace_back(file.lexically_relative(data_), *staging_ / std::to_string(made_.files.size()))
        .second;
  }

  void link_objects(const objects::HeldFolder& folder) {
    made_.holders.push_back(folder.drafts);
    objects_.list("", "", [&](const ObjectInfo& object) {
      const fs::path link = *folder.drafts / std::to_string(made_.files.size());
      fs::create_hard_link(folder.root / object.key, link);
      made_.files.emplace_back("storage/" + object.key, link);
      return true;
    });
  }

  /// The secrets, and what was learned. The learner's working memory changes in place, and stays behind:
  /// without it, the next lesson starts afresh.
  void link_other_files() {
    std::vector<fs::path> files{data_ / config::kTokenFile, data_ / config::kSigningKeyFile};
    std::error_code gone;
    for (fs::recursive_directory_iterator entry(data_ / "learning", gone), end; entry != end;
         entry.increment(gone)) {
      const fs::path name = entry->path().filename();
      if (name.native().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file(gone) && name != "draft" &&
                 !name.native().starts_with("memory.duckdb")) {
        files.push_back(*entry);
      }
    }
    for (const fs::path& file : files) {
      std::error_code error;
      fs::copy(file, add(file),
               fs::is_symlink(file) ? fs::copy_options::none : fs::copy_options::create_hard_links, error);
      if (error && fs::exists(file)) throw disk_problem(file, error.value(), "copy");
      if (error) made_.files.pop_back();
    }
  }

  fs::path data_;
  ObjectStore& objects_;
  LocalFile staging_;
  Capture made_;
};

}  // namespace

Capture capture(const fs::path& data_folder, ObjectStore& objects, const Clock& clock) {
  for (int tries = 0; tries < 20; ++tries) {
    if (std::optional<Capture> made = Capturer(data_folder, objects).run(clock)) return std::move(*made);
  }
  throw Problem(Fault::Unavailable, "busy", "snapshots keep coming and going; try again");
}

}  // namespace skua::backup
