#pragma once

#include "cli/pull/listing.hpp"
#include "core/ports/object_store.hpp"

namespace skua::cli {

/// Writes one feed's snapshot with its deltas applied, as JSON Lines, and gives the number of lines. The
/// listed files are in `files`, as gzip JSON Lines. Memory follows the number of keys that have changed.
int64_t merge_feed(std::string_view feed, const Listing& listing, ObjectStore& files, ObjectWriter& out);

}  // namespace skua::cli
