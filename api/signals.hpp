#pragma once

#include "api/call.hpp"

namespace skua::api {

/// Whether a parameter of Find's is for the record of the search, and not for the search itself.
bool describes_shopper(std::string_view parameter);

/// Records the search that gave this reply, unless it is one to leave out, and adds its `queryId`.
void record_search(const Call& call, std::string& reply);

/// Status, if the call's `trackingId` is that of signals that were all accepted.
std::optional<Response> signal_status(const Call& call);

}  // namespace skua::api
