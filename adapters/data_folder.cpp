#include "adapters/data_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "adapters/sqlite/storage.hpp"
#include "core/base/problem.hpp"
#include "core/base/secrets.hpp"
#include "core/site/site_view.hpp"

namespace skua {
namespace {

namespace fs = std::filesystem;

/// Makes a folder that only its owner can enter.
void make_private_folder(const fs::path& path) {
  make_folders(path);
  std::error_code error;
  fs::permissions(path, fs::perms::owner_all, error);
  if (error) throw disk_problem(path, error.value());
}

/// Gives the path of the lock.
fs::path prepare_data_folder(const fs::path& path) {
  if (std::error_code ignored; fs::exists(path / DataFolder::kRestoring, ignored)) {
    throw Problem(
        Fault::Damaged, "restoring",
        fmt::format(
            "a restore into {} has not finished; if none is running, empty the folder and restore again",
            path.string()));
  }
  make_private_folder(path);
  // Until the first start has got that far, the folder's own entry may not be durable.
  if (!fs::exists(path / "sites") && access((path / "..").c_str(), R_OK) == 0) sync_path(path / "..");
  make_private_folder(path / "sites");
  return path / DataFolder::kLock;
}

}  // namespace

DataFolder::DataFolder(fs::path path)
    : path_(std::move(path)), lock_(prepare_data_folder(path_), O_RDWR | O_CREAT) {
  if (!lock_.try_lock()) {
    throw Problem(Fault::Conflict, "in_use",
                  fmt::format("the data folder {} is in use by another Skua process", path_.string()));
  }
  std::ofstream(path_ / kLock) << getpid() << '\n';
  // A server that was killed may have left a commit that is written and not synced. Recovery takes it for
  // durable, so sinks get it and a retry of it is acknowledged.
  for (const std::string& site : sites()) {
    for (const fs::path& file : fs::directory_iterator(path_ / "sites" / site)) sync_path(file);
  }
  sync_path(path_);
}

uint64_t DataFolder::free_bytes() const {
  std::error_code ignored;
  return fs::space(path_, ignored).available;
}

std::vector<std::string> DataFolder::sites() const {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_ / "sites")) {
    if (entry.is_directory() && is_site_name(entry.path().filename().native()))
      names.push_back(entry.path().filename());
  }
  return names;
}

uint64_t DataFolder::site_bytes(const std::string& name) const {
  uint64_t total = 0;
  std::error_code gone;
  for (const fs::directory_entry& file : fs::directory_iterator(path_ / "sites" / name, gone)) {
    const uint64_t bytes = file.file_size(gone);
    if (!gone) total += bytes;
  }
  return total;
}

SiteStorage DataFolder::open_site(const std::string& name) const {
  const fs::path folder = path_ / "sites" / name;
  make_private_folder(folder);
  SiteStorage storage = sqlite::open_storage(folder);
  // SQLite ignores a failure to sync the entry of a write-ahead log, and an earlier try may have made the
  // folder.
  sync_path(folder);
  sync_path(folder.parent_path());
  return storage;
}

void DataFolder::write(std::string_view name, std::string_view content) const {
  const fs::path draft = (path_ / name) += ".new";
  if (!(std::ofstream(draft) << content << std::flush)) throw disk_problem(draft, errno);
  fs::permissions(draft, fs::perms::owner_read | fs::perms::owner_write);
  sync_path(draft);
  fs::rename(draft, path_ / name);
  sync_path(path_);
}

std::string DataFolder::secret(std::string_view name) const {
  if (!fs::exists(path_ / name)) write(name, random_hex(32) + "\n");
  std::string secret;
  if (std::ifstream(path_ / name) >> secret) return secret;
  throw Problem(
      Fault::Damaged, "damaged",
      fmt::format("{} is empty or unreadable; remove it to get a new one", (path_ / name).string()));
}

}  // namespace skua
