#pragma once

#include <algorithm>
#include <string_view>

// GCC drops the call of a function that does nothing but prefetch, so each such function must be inlined.
// That goes for Abseil's `prefetch` too, whose callers are marked `flatten`.

namespace skua {

/// Starts to load the first few hundred bytes into the processor's cache.
[[gnu::always_inline]] inline void prefetch_bytes(std::string_view bytes) {
  constexpr size_t kLineBytes = 64;
  for (size_t at = 0; at < std::min(bytes.size(), 12 * kLineBytes); at += kLineBytes)
    __builtin_prefetch(&bytes[at]);
}

/// A null pointer does no harm.
[[gnu::always_inline]] inline void prefetch_object(const auto* object) {
  __builtin_prefetch(object);
  __builtin_prefetch(reinterpret_cast<const char*>(object) + (object == nullptr ? 0 : sizeof(*object) - 1));
}

}  // namespace skua
