#include "adapters/disk.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

namespace skua {

namespace fs = std::filesystem;

namespace {

/// As open(2). Each part is opened from the folder above it, which no rename can then swap.
int open_without_links(const fs::path& path, int flags) {
  int above = AT_FDCWD;
  for (auto part = path.begin(); part != path.end() && above != -1; ++part) {
    const int wanted = std::next(part) == path.end() ? flags : O_PATH | O_DIRECTORY;
    const int opened = openat(above, part->c_str(), wanted | O_NOFOLLOW | O_CLOEXEC, 0666);
    const int error = errno;
    if (above != AT_FDCWD) close(above);
    errno = error;
    above = opened;
  }
  return above;
}

}  // namespace

Problem disk_problem(const fs::path& path, int error, std::string_view verb) {
  const Fault fault = error == ENOSPC || error == EDQUOT  ? Fault::DiskFull
                      : error == ENOENT && verb == "read" ? Fault::NotFound
                                                          : Fault::Unavailable;
  return {fault, "storage",
          fmt::format("cannot {} {}: {}", verb, path.string(), std::generic_category().message(error))};
}

void sync_path(const fs::path& path) { Descriptor(path, O_RDONLY).sync(); }

void make_folders(const fs::path& path) {
  std::error_code error;
  if (path.empty() || fs::is_directory(path, error)) return;
  make_folders(path.parent_path());
  fs::create_directory(path, error);
  if (error) throw disk_problem(path, error.value());
  sync_path(path / "..");
}

Descriptor::Descriptor(const fs::path& path, int flags, Links links)
    : path_(path),
      number_(links == Links::Follow ? open(path.c_str(), flags | O_CLOEXEC, 0666)
                                     : open_without_links(path, flags)) {
  if (number_ < 0) throw disk_problem(path_, errno, (flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
}

Descriptor::~Descriptor() { close(number_); }

void Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0) throw disk_problem(path_, errno);
    bytes.remove_prefix(written);
  }
}

void Descriptor::sync() const {
  if (fsync(number_) != 0) throw disk_problem(path_, errno);
}

bool Descriptor::try_lock() const { return flock(number_, LOCK_EX | LOCK_NB) == 0; }

}  // namespace skua
