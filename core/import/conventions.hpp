#pragma once

#include "core/import/plan.hpp"

namespace skua::importing {

/// Decides how each column of numbers or dates is written: as the user said, or as its own values show.
/// Throws a Problem that names the column and the option, if one of its values can be read in two ways.
void settle_conventions(const Survey& survey, Plan& plan);

}  // namespace skua::importing
