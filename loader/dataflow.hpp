#pragma once

#include <stop_token>

#include "config/live.hpp"
#include "loader/api.hpp"
#include "protocol/site.hpp"

namespace skua::loader {

/// What a dataflow needs of the server that it runs in.
struct Host {
  struct Reply {
    unsigned status = 0;
    std::string body;
  };

  const config::Settings& settings;
  const config::LiveSettings& live;
  Clock clock;
  protocol::Registry& registry;
  /// Answers one request, as the administrator's.
  std::function<Reply(const Request&)> answer;
};

/// One run of the dataflow that has that job. It blocks. A file that cannot be read fails alone. If it throws
/// or is stopped, a later run goes on where it was, and applies no batch twice.
JobResult run_dataflow(const Host& host, protocol::Site& site, std::string_view job,
                       const std::stop_token& stop);

}  // namespace skua::loader
