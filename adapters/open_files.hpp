#pragma once

#include "config/settings.hpp"

namespace skua {

/// Throws a Problem (Invalid) unless the process may open the files and sockets of one more site than it has.
/// A server with more sites than it can open could not start again.
void check_room_for_site(const config::Settings& settings, size_t sites);

}  // namespace skua
