#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

namespace skua::find {

/// Finds a segment's docs by their items' ids. It is built when first used. Thread-safe.
class IdTable {
 public:
  /// Like a term, an id is known by its hash alone, so a lookup reads no text.
  using Docs = absl::flat_hash_map<uint64_t, uint16_t>;
  static uint64_t hash(std::string_view id) { return std::hash<std::string_view>()(id); }

  /// `fill` is called once. Docs that die afterwards stay.
  const Docs& docs(absl::FunctionRef<void(Docs&)> fill) {
    std::call_once(once_, [&] {
      fill(docs_);
      is_built_ = true;
    });
    return docs_;
  }
  bool is_built() const { return is_built_; }

 private:
  std::once_flag once_;
  std::atomic<bool> is_built_ = false;
  Docs docs_;
};

}  // namespace skua::find
