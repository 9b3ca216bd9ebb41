#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace skua {

/// A map by text whose copies share their memory, as a trie over the keys' hashes. Copying it is free, and a
/// change copies only the few branches on the way to its key. Other threads may read the map from which a
/// copy was made, provided that it outlasts the changes to the copy.
template <class T>
class SharedMap {
 public:
  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }

  /// nullptr if there is none.
  const T* find(std::string_view key) const {
    const size_t hash = hash_of(key);
    const Branch* branch = root_.get();
    for (size_t level = 0; branch != nullptr && !branch->below.empty(); ++level)
      branch = branch->below[digit(hash, level)].get();
    if (branch == nullptr) return nullptr;
    const auto found = locate(branch->entries, hash, key);
    return found == branch->entries.end() ? nullptr : &found->value;
  }

  /// Adds the key if it is missing. The reference lasts until the map is next changed or copied.
  T& operator[](std::string_view key) {
    const size_t hash = hash_of(key);
    std::vector<Entry>& entries = own_leaf(hash);
    if (const auto found = locate(entries, hash, key); found != entries.end()) return found->value;
    ++size_;
    entries.push_back({hash, std::string(key), T()});
    return entries.back().value;
  }

  void erase(std::string_view key) {
    if (find(key) == nullptr) return;
    const size_t hash = hash_of(key);
    std::vector<Entry>& entries = own_leaf(hash);
    entries.erase(locate(entries, hash, key));
    --size_;
  }

  /// Calls `visit(key, value)`, in no particular order.
  void for_each(auto&& visit) const { visit_below(root_.get(), visit); }

 private:
  static constexpr size_t kDigitBits = 4;
  static constexpr size_t kFanOut = size_t{1} << kDigitBits;
  static constexpr size_t kLevels = sizeof(size_t) * 8 / kDigitBits;
  static constexpr size_t kLeafEntries = 16;

  struct Entry {
    size_t hash;
    std::string key;
    T value;
  };
  /// It has either entries or kFanOut branches below it, of which the empty ones may be nullptr.
  struct Branch {
    std::vector<Entry> entries;
    std::vector<std::shared_ptr<Branch>> below;
  };

  static size_t hash_of(std::string_view key) { return std::hash<std::string_view>()(key); }
  static size_t digit(size_t hash, size_t level) { return (hash >> (level * kDigitBits)) % kFanOut; }

  static auto locate(auto& entries, size_t hash, std::string_view key) {
    return std::ranges::find_if(entries,
                                [&](const Entry& entry) { return entry.hash == hash && entry.key == key; });
  }

  static Branch& own(std::shared_ptr<Branch>& branch) {
    if (branch.use_count() != 1) branch = std::make_shared<Branch>(branch ? *branch : Branch());
    return *branch;
  }

  /// The entries among which a hash belongs, shared with no other map. A full leaf is split first.
  std::vector<Entry>& own_leaf(size_t hash) {
    Branch* branch = &own(root_);
    for (size_t level = 0; level < kLevels; ++level) {
      if (branch->below.empty() && branch->entries.size() < kLeafEntries) break;
      branch->below.resize(kFanOut);
      for (Entry& entry : std::exchange(branch->entries, {}))
        own(branch->below[digit(entry.hash, level)]).entries.push_back(std::move(entry));
      branch = &own(branch->below[digit(hash, level)]);
    }
    return branch->entries;
  }

  static void visit_below(const Branch* branch, auto& visit) {
    if (branch == nullptr) return;
    for (const Entry& entry : branch->entries) visit(entry.key, entry.value);
    for (const std::shared_ptr<Branch>& next : branch->below) visit_below(next.get(), visit);
  }

  std::shared_ptr<Branch> root_;
  size_t size_ = 0;
};

}  // namespace skua
