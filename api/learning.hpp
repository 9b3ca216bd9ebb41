#pragma once

#include "api/routes.hpp"

namespace skua::api {

/// SQL, a site's SQL jobs, its settings for learning, and reports.
Routes learning_routes();

/// For the end of an erasure. Once it returns, nothing that was learned stems from signals that are gone.
void forget_learned(Call& call);

}  // namespace skua::api
