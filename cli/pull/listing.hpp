#pragma once

#include <array>
#include <string>
#include <vector>

#include "cli/client.hpp"

namespace skua::cli {

inline constexpr std::array<std::string_view, 2> kFeedNames{"products", "price-availability"};
inline constexpr std::string_view kDeltas = "deltas";

struct ListedFile {
  /// One of kFeedNames, or kDeltas.
  std::string_view feed;
  /// In the local copy.
  std::string path;
  std::string url;
  std::string format;
  std::string category;
  int64_t records = 0;
  uint64_t bytes = 0;
  std::string sha256;
};

/// One snapshot and every delta since.
struct Listing {
  std::string snapshot_date;
  std::string deltas_from;
  /// In the order in which to apply them.
  std::vector<ListedFile> files;
};

/// `base` is /feeds/v1/SITE. Throws a Problem, which is Expired if a newer snapshot has overtaken it.
Listing list_feeds(Client& client, const std::string& base, const std::string& category);

}  // namespace skua::cli
