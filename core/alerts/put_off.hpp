#pragma once

#include <string>
#include <vector>

#include "core/base/problem.hpp"

namespace skua {

/// What a Notifier throws if a mail went to some of its recipients, and the server wants to be asked again
/// for the others.
struct PutOff : Problem {
  explicit PutOff(std::vector<std::string> others)
      : Problem(Fault::Unavailable, "undelivered", "the mail server has put them off"),
        recipients(std::move(others)) {}

  std::vector<std::string> recipients;
};

}  // namespace skua
