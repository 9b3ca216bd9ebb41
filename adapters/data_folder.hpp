#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "adapters/disk.hpp"
#include "core/ports/storage.hpp"

namespace skua {

/// The folder that holds everything a server stores. Only its owner can read it, and one process can use it.
class DataFolder {
 public:
  static constexpr std::string_view kLock = "lock";
  /// A folder that is there only while a backup is being restored.
  static constexpr std::string_view kRestoring = "restoring";

  /// Creates it if need be. Throws a Problem if another process has it. The file `lock` holds the pid.
  explicit DataFolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  /// On its disk. The largest number if that cannot be told.
  uint64_t free_bytes() const;

  std::vector<std::string> sites() const;
  /// Of the files in a site's folder.
  uint64_t site_bytes(const std::string& name) const;
  SiteStorage open_site(const std::string& name) const;

  /// Replaces a file, durably and at once.
  void write(std::string_view name, std::string_view content) const;
  /// The secret in a file. It is generated the first time.
  std::string secret(std::string_view name) const;

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace skua
