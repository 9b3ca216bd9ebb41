#pragma once

#include "core/base/time.hpp"
#include "core/ports/notebook.hpp"

namespace skua::feeds {

/// For a restored site, whose partners may hold lines that its files know nothing of. Drops what was
/// published, so that each partner's deltas expire and it gets a new snapshot.
void start_over(Notebook& notebook, Micros now);

}  // namespace skua::feeds
