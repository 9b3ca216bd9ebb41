#pragma once

#include <string>
#include <string_view>

namespace skua {

/// That many unguessable bytes, in hexadecimal.
std::string random_hex(size_t bytes);

/// SHA-256 and HMAC-SHA-256, in hexadecimal.
std::string sha256_hex(std::string_view text);
std::string hmac_hex(std::string_view key, std::string_view text);

/// Compares in a time that does not tell where the two differ.
bool same_secret(std::string_view one, std::string_view other);

}  // namespace skua
