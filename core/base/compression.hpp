#pragma once

#include <functional>
#include <string_view>

namespace skua {

/// Whether the bytes start as gzip or zstd data does.
bool is_compressed(std::string_view bytes);

/// Expands gzip or zstd data, a piece at a time. `sink` throws to stop it.
/// Throws a Problem (Invalid) if the data is damaged or cut off.
void decompress(std::string_view bytes, const std::function<void(std::string_view)>& sink);

}  // namespace skua
