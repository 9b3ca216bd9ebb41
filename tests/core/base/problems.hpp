#pragma once

#include <functional>
#include <stdexcept>

#include "core/base/problem.hpp"

namespace skua {

/// The Problem that the action throws. Fails the test if it throws none.
inline Problem problem_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Problem& problem) {
    return problem;
  }
  throw std::logic_error("no Problem was thrown");
}

}  // namespace skua
