#pragma once

#include "api/call.hpp"
#include "core/batches/failures.hpp"

// What the routes about batches, their failed records and replays share.

namespace skua::api {

inline Failures& failures_of(const Call& call) { return call.site->storage.ledger->failures(); }

/// The body of a request whose members are all optional, so that none counts as `{}`.
const Json& options_of(Call& call);

/// Throws a Problem (NotFound) if there is no such batch.
Receipt batch_named(const Call& call, std::string_view id, std::string_view field = "trackingId");

/// Writes a batch's members: what it was, and what has become of its rejected records.
void write_batch(JsonWriter& out, const Call& call, const Receipt& receipt);
void write_error_members(JsonWriter& out, const Rejection& error);
void write_reasons(JsonWriter& out, std::span<const Receipt::Reason> reasons);

}  // namespace skua::api
