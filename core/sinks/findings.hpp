#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/base/reply.hpp"
#include "core/catalog/ids.hpp"

namespace skua {

/// How a sink differs from the store on one item. SetAside: its service refused a row of the item.
enum class Mismatch : uint8_t { Missing, Different, Extra, SetAside };

std::string_view name_of(Mismatch mismatch);

struct Difference {
  SnapshotNo snapshot = 0;
  ItemType type = ItemType::Product;
  std::string id;
  Mismatch mismatch = Mismatch::Different;
};

/// What comparing a sink with the store showed.
struct Findings {
  static constexpr size_t kMostListed = 1000;

  uint64_t compared = 0;
  uint64_t differing = 0;
  /// The first of them.
  std::vector<Difference> differences;

  void add(Difference difference);
};

/// Takes `parts` results, on one thread, and answers with their sum or with the first problem.
std::function<void(Result<Findings>)> summing(const Reply<Findings>& reply, size_t parts);

}  // namespace skua
