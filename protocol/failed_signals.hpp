#pragma once

#include "protocol/site.hpp"

// Rejected signals are kept as rejected items are. Both functions block, so no actor but a worker may call
// them.

namespace skua::protocol {

/// Makes a batch's rejections durable. `batch.id` is from Site::ticks, and their positions rise.
void keep_failed_signals(const Site& site, BatchInfo batch, const Counts& counts,
                         std::vector<Rejection> rejections);

/// Discards the failed signals whose text matches, removes their bytes from the log, the ledger and
/// object storage, and says how many they were.
uint64_t erase_failed_signals(const Site& site, ObjectStore& objects, Micros now,
                              const std::function<bool(std::string_view text)>& matches);

}  // namespace skua::protocol
