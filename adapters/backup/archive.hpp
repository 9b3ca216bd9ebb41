#pragma once

#include "adapters/backup/capture.hpp"

// A backup is a tar file compressed with zstd: skua-backup.json, the files of a data folder, and SHA256SUMS.

namespace skua::backup {

/// Returns what gives a backup's bytes in parts, and then an empty one.
std::function<std::string()> pack(Capture captured);

/// What a backup says of itself.
struct Summary {
  std::string time;
  std::vector<std::string> sites;
  /// See kInDataFolder.
  std::string objects;
  uint64_t files = 0;
  uint64_t bytes = 0;
};

/// Reads a whole backup, where `-` is standard input, and checks each file's sum. Unless `into` is empty, it
/// writes the files below that. Throws a Problem that says what is wrong with the backup called `name`.
Summary unpack(const std::string& file, const std::string& name, const std::filesystem::path& into = {});

}  // namespace skua::backup
