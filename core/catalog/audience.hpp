#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "core/catalog/schema.hpp"

namespace skua {

/// Whose eyes a read is for. The default sees everything.
struct Audience {
  /// An outsider sees no private property, and no sale before it starts.
  bool outsider = false;
  /// The private properties that this outsider may see all the same.
  std::span<const std::string> granted;

  bool sees(const Property& property) const {
    return !outsider || property.is_public || std::ranges::find(granted, property.name) != granted.end();
  }
};

}  // namespace skua
