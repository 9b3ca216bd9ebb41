#pragma once

#include "core/batches/part.hpp"
#include "core/mapping/mapping.hpp"

namespace skua {

/// Ingest takes a lone `{"header": {...}, "body": {...}}` for items keyed by id, and fails each member,
/// unless a mapping reads one of them. Gives the part with each such member showing the whole object again,
/// as this mapping would have had it at ingest.
FailedRecords with_envelopes_joined(FailedRecords part, const mapping::Mapping& mapping);

}  // namespace skua
