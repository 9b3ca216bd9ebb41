#pragma once

#include "api/call.hpp"

namespace skua::api {

inline constexpr std::string_view kViaSignal = "signal";

/// Logs the request, runs `answer`, which must not throw, and logs how it ended. No body is ever logged.
/// If the audit log cannot be written, the entry goes to the server's log, and the request goes on: an
/// operator must be able to act on a full disk.
Response audited(const Call& call, const std::function<Response()>& answer);

}  // namespace skua::api
