#pragma once

#include <string_view>

// A restored log gives its sequences and ticks out a second time, so it has a new id, under which no position
// from before is taken for one of its own. The new id begins as the first did: what a site keeps outside is
// still known as the site's, and is mended rather than made again.

namespace skua {

/// The id that a log had before any restore.
inline std::string_view first_log_id(std::string_view id) { return id.substr(0, 12); }

inline bool is_restored_log(std::string_view id) { return first_log_id(id) != id; }

inline bool are_related_logs(std::string_view one, std::string_view other) {
  return first_log_id(one) == first_log_id(other);
}

}  // namespace skua
