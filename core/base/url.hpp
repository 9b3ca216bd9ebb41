#pragma once

#include <string>
#include <string_view>

namespace skua {

/// Encodes all but letters, digits and "-._~".
std::string percent_encode(std::string_view text);
/// The same, but for slashes.
std::string percent_encode_path(std::string_view path);
std::string percent_decode(std::string_view text);

}  // namespace skua
