#pragma once

#include "core/batches/failures.hpp"

namespace skua {

struct ArchiveRules {
  /// What the objects' keys start with.
  std::string prefix;
  /// Batches that came before this move, and then the oldest until the rest fit in `local_bytes`.
  Micros before = 0;
  uint64_t local_bytes = 0;
};

/// Moves old failed records to object storage, removes the objects whose records are all settled, and gives
/// the space back. Ends early if told to stop. Says what it did.
std::string archive_failures(Failures& failures, ObjectStore& objects, const ArchiveRules& rules,
                             const std::function<bool()>& should_stop);

}  // namespace skua
