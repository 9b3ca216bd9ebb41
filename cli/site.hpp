#pragma once

#include "cli/client.hpp"
#include "loader/site.hpp"

namespace skua::cli {

using loader::Collections;
using loader::snapshot_type;
using loader::SnapshotFacts;
using loader::Target;

class Site : public loader::Site {
 public:
  using loader::Site::Site;

  /// Changes a published definition: copies the active snapshot's collection with the change, copies the
  /// snapshot onto that, and activates the copy. Returns the new definition.
  JsonDocument redefine(ItemType type, const std::string& name, std::string_view definition);
};

}  // namespace skua::cli
