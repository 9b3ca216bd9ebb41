#pragma once

#include "api/call.hpp"

namespace skua::api {

/// What came of a batch.
struct Sent {
  Receipt receipt;
  /// Where its last slice went, and the last record that it caused there.
  LiveSnapshotPtr live;
  Sequence through = 0;
};

/// Parses a body on the caller's thread and writes it, a slice at a time: each is parsed while the one before
/// is logged, and other batches get their turn in between. Blocks until all of it is durable.
/// `before` is what an earlier attempt at the same batch got done. Those records are skipped.
Sent send_batch(Call& call, const BatchInfo& batch, const std::shared_ptr<const std::string>& body,
                Receipt before);

}  // namespace skua::api
