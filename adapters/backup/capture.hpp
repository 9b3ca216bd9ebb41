#pragma once

#include "core/ports/object_store.hpp"

namespace skua::backup {

/// Where a server kept its objects. Those in a bucket are in no backup.
inline constexpr std::string_view kInDataFolder = "data";
inline constexpr std::string_view kInOtherFolder = "folder";
inline constexpr std::string_view kInBucket = "bucket";

/// A running server's files as a crash at one instant would have left them. They go with this object.
struct Capture {
  Micros time = 0;
  std::vector<std::string> sites;
  std::string_view objects;
  /// By their path in a data folder.
  std::vector<std::pair<std::string, std::filesystem::path>> files;
  std::vector<std::shared_ptr<const void>> holders;
};

/// Commits wait only while it notes the instant. It then copies the SQLite files into the data folder's
/// scratch, and links the other files, which are only ever replaced. Throws a Problem, such as DiskFull.
Capture capture(const std::filesystem::path& data_folder, ObjectStore& objects, const Clock& clock);

}  // namespace skua::backup
