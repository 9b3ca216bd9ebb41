#pragma once

#include <filesystem>

#include "adapters/curl.hpp"
#include "cli/pull/listing.hpp"

namespace skua::cli {

/// Whether the path is a file with the listed size and checksum.
bool holds(const std::filesystem::path& path, const ListedFile& file);

class Downloader {
 public:
  /// Makes `part` hold the file, going on from the bytes that it has. Throws a Problem: Expired if the URL no
  /// longer works, Unavailable if the transfer broke, and Damaged if the checksum is wrong. Only the last
  /// removes the part.
  void complete(const ListedFile& file, const std::filesystem::path& part);

  /// All the bytes that have come.
  uint64_t received() const { return received_; }

 private:
  void append(const ListedFile& file, const std::filesystem::path& part, uint64_t offset);

  curl::Handle handle_{curl_easy_init(), curl_easy_cleanup};
  uint64_t received_ = 0;
};

}  // namespace skua::cli
