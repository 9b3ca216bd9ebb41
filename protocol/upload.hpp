#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/base/parameters.hpp"
#include "protocol/site.hpp"

namespace skua::protocol {

/// A file that the API has received, for the loader to import.
struct Upload {
  struct Reply {
    unsigned status = 0;
    std::string body;
  };

  SitePtr site;
  const Parameters& parameters;
  std::shared_ptr<const std::string> content;
  /// The most that it may expand to.
  size_t most_bytes = 0;
  /// Answers one request, as the sender's.
  std::function<Reply(std::string method, std::string target, std::string body)> answer;
};

}  // namespace skua::protocol
