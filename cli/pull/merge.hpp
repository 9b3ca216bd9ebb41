#pragma once

#include <filesystem>
#include <vector>

#include "cli/pull/listing.hpp"
#include "core/ports/object_store.hpp"

namespace skua::cli {

/// Writes one feed's snapshot with its deltas applied, as JSON Lines, and gives the number of lines. The
/// files are gzip JSON Lines under `folder`. Memory follows the number of keys that have changed.
int64_t merge_feed(std::string_view feed, const Listing& listing, const std::filesystem::path& folder,
                   ObjectWriter& out);

}  // namespace skua::cli
