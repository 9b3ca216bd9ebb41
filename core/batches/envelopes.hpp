#pragma once

#include "core/batches/part.hpp"
#include "core/catalog/splitter.hpp"
#include "core/mapping/mapping.hpp"

namespace skua {

struct Slice;

/// A lone `{"header": {...}, "body": {...}}` has the shape of items keyed by id. Says whether these records
/// are members of one object, and at least half of their keys are words that envelopes use.
bool is_named_like_envelope(std::span<const RawRecord> records);
/// Whether each prepared record is an item, if only one with a fault: it has a property that is defined, and
/// no id other than its key.
bool holds_only_items(const Slice& slice);

/// Ingest fails each member of an envelope with other keys, unless a mapping reads one of them. Gives the
/// part with each such member showing the whole object again, as this mapping would have had it at ingest.
FailedRecords with_envelopes_joined(FailedRecords part, const mapping::Mapping& mapping);

}  // namespace skua
