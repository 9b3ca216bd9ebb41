#pragma once

#include <map>
#include <mutex>
#include <optional>

namespace skua {

/// A small map that any thread may read or change. Values come out as copies.
template <class Key, class T>
class Directory {
 public:
  using Map = std::map<Key, T, std::less<>>;

  std::optional<T> find(const auto& key) const {
    const std::lock_guard lock(mutex_);
    const auto found = map_.find(key);
    return found == map_.end() ? std::nullopt : std::optional(found->second);
  }

  Map all() const {
    const std::lock_guard lock(mutex_);
    return map_;
  }

  // What a change displaces may be large, so it is freed outside the lock.

  void put(const Key& key, T value) {
    const std::lock_guard lock(mutex_);
    std::swap(map_[key], value);
  }

  void erase(const Key& key) {
    typename Map::node_type displaced;
    const std::lock_guard lock(mutex_);
    displaced = map_.extract(key);
  }

 private:
  mutable std::mutex mutex_;
  Map map_;
};

}  // namespace skua
