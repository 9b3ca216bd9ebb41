#pragma once

#include <map>
#include <string>
#include <string_view>

namespace skua {

/// All that a site stores besides items, by key: collections, definitions, snapshots, clients and settings.
/// As a change, which is one log record, an empty value erases its key.
using Documents = std::map<std::string, std::string, std::less<>>;

}  // namespace skua
