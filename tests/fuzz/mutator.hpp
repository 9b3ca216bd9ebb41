#pragma once

#include <array>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace skua::fuzz {

/// Damages inputs, in the same way on every machine.
class Mutator {
 public:
  explicit Mutator(std::vector<std::string> seeds) : seeds_(std::move(seeds)) {}

  /// A seed with a few changes.
  std::string next() {
    std::string bytes = any(seeds_);
    for (size_t changes = 1 + below(3); changes > 0; --changes) change(bytes);
    return bytes;
  }

 private:
  static constexpr auto kEdges = std::to_array<std::string_view>({"\"",
                                                                  "\\",
                                                                  "%",
                                                                  "%00",
                                                                  "%ff",
                                                                  "-",
                                                                  ".",
                                                                  ",",
                                                                  "\n",
                                                                  "[",
                                                                  "{",
                                                                  "(",
                                                                  "null",
                                                                  "1e400",
                                                                  "\\ud800",
                                                                  "\xff",
                                                                  "4294967296",
                                                                  "9223372036854775807",
                                                                  "18446744073709551616",
                                                                  "\xff\xff\xff\xff\xff\xff\xff\xff\x7f"});

  size_t below(size_t end) { return random_() % end; }
  template <class List>
  const typename List::value_type& any(const List& list) {
    return list[below(list.size())];
  }

  void change(std::string& bytes) {
    const size_t at = below(bytes.size() + 1);
    const size_t length = 1 + below(16);
    switch (below(6)) {
      case 0: bytes.replace(at, 1, 1, static_cast<char>(below(256))); break;
      case 1: bytes.erase(at, length); break;
      case 2: bytes.resize(at); break;
      case 3: bytes.insert(at, any(kEdges)); break;
      case 4: bytes.insert(at, bytes.substr(at, length)); break;
      default:
        const std::string& other = any(seeds_);
        bytes.replace(at, length, other, below(other.size() + 1), length);
    }
  }

  std::vector<std::string> seeds_;
  std::mt19937_64 random_{1};
};

}  // namespace skua::fuzz
