#pragma once

#include "core/ports/mirror.hpp"

namespace skua::postgres {

/// Mirrors sites into the database at this URL. Throws a Problem (Invalid) if that is malformed.
ConnectMirror mirror_at(std::string url);

}  // namespace skua::postgres
