#pragma once

#include "actors/runtime.hpp"

namespace skua::actors {

/// Adds signals.aggregate, and the kind of job that runs a site's own SQL. They need Registry::analyst.
void add_learning_jobs(Environment& environment);

}  // namespace skua::actors
