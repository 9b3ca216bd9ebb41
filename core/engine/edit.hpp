#pragma once

#include <string>
#include <string_view>

#include "core/catalog/item.hpp"

namespace skua {

enum class Method : uint8_t { Put, Patch, Delete };

/// What a write does to one layer or group. Steps are (key, body) pairs in key order.
struct Step {
  /// The write replaces all that is at or under the key, so it also stamps what it leaves absent.
  bool clears = false;
  /// Unstamped cells. One without a value removes the property.
  std::string_view cells;

  static Step decode(std::string_view body) { return {body.starts_with('\1'), body.substr(1)}; }
};

inline void put_step(std::string& out, std::string_view key, const Step& step) {
  put_text(out, key);
  put_varint(out, step.cells.size() + 1);
  out.push_back(step.clears ? '\1' : '\0');
  out.append(step.cells);
}

/// No property has this number. In a layer, the stamp of its empty cell says when an activation last dropped
/// that layer.
inline constexpr PropertyNo kDropMark = ~PropertyNo{0};

/// A valid record: what its sender asks for, before it is compared with the item.
struct Edit {
  Method method = Method::Put;
  /// It carries derived properties, so it was read from View, where `available` always shows.
  bool echoes_view = false;
  int64_t version = kUnversioned;
  std::string_view id;
  std::string_view steps;
  /// In a carry-over or a replay, the tick that its values count as written at. Otherwise 0.
  Tick written = 0;
  /// It yields to all that was written after that.
  bool is_late = false;
  /// It is late, and would not be in this snapshot had it come in time. It creates no layer dropped since.
  bool is_passed_by = false;
  /// In a carry-over, the tick of the live write that it repeats.
  Tick carried = 0;

  static void fields(auto& self, auto& archive) {
    archive(self.method, self.echoes_view, self.version, self.id, self.steps);
  }
};

/// The edit that deletes an item.
inline Edit deletion(std::string_view id, int64_t version = kUnversioned) {
  static constexpr std::string_view kClearAll{"\0\1\1", 3};
  return {.method = Method::Delete, .version = version, .id = id, .steps = kClearAll};
}

}  // namespace skua
