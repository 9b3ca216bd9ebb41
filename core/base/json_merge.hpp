#pragma once

#include <string>
#include <string_view>

#include "core/base/json.hpp"

namespace skua {

/// One text for each JSON value: sorted keys, the last of a repeated key, no spaces, canonical numbers.
std::string canonical_json(const Json& json);

/// Applies a JSON merge patch (RFC 7386). The result is canonical.
std::string apply_merge_patch(std::string_view target, std::string_view patch);

/// The merge patch that turns `before` into `after`.
std::string make_merge_patch(std::string_view before, std::string_view after);

}  // namespace skua
