#pragma once

#include <functional>
#include <string>

#include "core/ports/log.hpp"

namespace skua {

/// A Log whose records can still be changed, so that a user can be erased from it before it is trimmed.
class Redactable {
 public:
  virtual ~Redactable() = default;

  /// Gives `edit` the head of each record of that kind, and stores those for which it returns true. Once this
  /// returns, their old bytes are overwritten.
  virtual void redact(RecordKind kind, const std::function<bool(std::string& head)>& edit) = 0;
};

}  // namespace skua
