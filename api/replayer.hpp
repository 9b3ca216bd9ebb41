#pragma once

#include <stop_token>

#include "api/call.hpp"
#include "core/batches/replay.hpp"

namespace skua::api {

/// One run of a site's job kReplayJob, which blocks. It takes steps of the replays that are running, in turn
/// and one at a time, so that no record is taken twice. Throws a Problem if they must wait and try again.
JobResult run_replays(const Router& router, Service& service, const SitePtr& site,
                      const std::stop_token& stop);

}  // namespace skua::api
