#pragma once

#include <random>

#include "core/base/problems.hpp"
#include "e2e/minio_server.hpp"

namespace skua::e2e {

inline constexpr size_t kMiB = size_t{1} << 20;

inline std::string noise(size_t size) {
  std::mt19937_64 random(size);
  std::vector<uint64_t> words(size / 8 + 1);
  for (uint64_t& word : words) word = random();
  return {reinterpret_cast<const char*>(words.data()), size};
}

inline std::vector<std::string> keys_in(ObjectStore& store, const std::string& prefix,
                                        const std::string& after = {}) {
  std::vector<std::string> keys;
  store.list(prefix, after, [&](const ObjectInfo& object) {
    keys.push_back(object.key);
    return true;
  });
  return keys;
}

}  // namespace skua::e2e
