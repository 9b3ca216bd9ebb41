#include "adapters/backup/restore.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "adapters/data_folder.hpp"
#include "adapters/disk.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/base/secrets.hpp"
#include "core/feeds/start_over.hpp"
#include "core/site/lineage.hpp"

namespace skua::backup {
namespace {

namespace fs = std::filesystem;

void refuse_unless_empty(const fs::path& folder) {
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    const fs::path name = entry.filename();
    if (name == "lost+found" || name == DataFolder::kLock || name == DataFolder::kRestoring) continue;
    throw Problem(Fault::Conflict, "not_empty",
                  fmt::format("{} is not empty, and a restore overwrites nothing: stop its server and move "
                              "it away, or give another folder with --data",
                              folder.string()));
  }
}

/// Parts a site from all that happened to it after the backup.
void branch_off(const fs::path& site) {
  for (const auto& [name, trimmed] : {std::pair(sqlite::kLogFile, sqlite::Trimmed::Left),
                                      std::pair(sqlite::kSignalsFile, sqlite::Trimmed::Wiped)}) {
    if (!fs::exists(site / name)) continue;
    const std::string id = sqlite::open_log(site / name, trimmed)->id();
    sqlite::open_log(site / name, trimmed, fmt::format("{}{}", first_log_id(id), random_hex(4)));
  }
  feeds::start_over(*sqlite::open_notebook(site / sqlite::kNotesFile), system_time());
}

}  // namespace

Summary restore(const std::string& file, const std::string& name, const fs::path& data_folder) {
  const fs::path folder = fs::absolute(data_folder);
  const bool is_new = !fs::exists(folder);
  make_folders(folder);
  refuse_unless_empty(folder);
  const Descriptor lock(folder / DataFolder::kLock, O_RDWR | O_CREAT);
  if (!lock.try_lock())
    throw Problem(Fault::Conflict, "in_use",
                  fmt::format("{} is in use by another Skua process", folder.string()));

  const fs::path draft = folder / DataFolder::kRestoring;
  absl::Cleanup undo = [&] {
    std::error_code ignored;
    fs::remove_all(draft, ignored);
    fs::remove(folder / DataFolder::kLock, ignored);
    if (is_new) fs::remove(folder, ignored);
  };
  fs::remove_all(draft);
  make_folders(draft);
  fs::permissions(draft, fs::perms::owner_all);
  Summary summary = unpack(file, name, draft);
  if (fs::exists(draft / "sites")) {
    for (const fs::path& site : fs::directory_iterator(draft / "sites")) {
      if (fs::exists(site / sqlite::kLogFile)) branch_off(site);
    }
  }
  if (syncfs(lock.number()) != 0) throw disk_problem(folder, errno);
  fs::permissions(folder, fs::perms::owner_all);

  std::move(undo).Cancel();
  const std::vector<fs::path> entries(fs::directory_iterator(draft), {});
  for (const fs::path& entry : entries) fs::rename(entry, folder / entry.filename());
  sync_path(folder);
  fs::remove(draft);
  sync_path(folder);
  return summary;
}

}  // namespace skua::backup
