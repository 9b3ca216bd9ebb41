#pragma once

#include "core/mapping/reading.hpp"

namespace skua::mapping {

/// Evaluates expressions over the record that has been read.
class Evaluator {
 public:
  Evaluator(const Program& program, const Reading& reading, Workspace& work);

  /// Forgets what a record that failed has left.
  void reset();
  Value evaluate(const Node& node);

  /// Calls `body` with each index of the longest array that the loop's paths lead to, while those paths are
  /// at that element. Returns false if none leads to an array; they then read as null.
  bool for_each(const Loop& loop, auto&& body) {
    const size_t start = cursors_.size();
    const bool fits = enter(loop);
    for (uint32_t index = 0; step(loop, start); ++index) body(index);
    cursors_.resize(start);
    return fits;
  }

 private:
  struct Cursor {
    Value next = nullptr;
    Value end = nullptr;
  };

  /// Where a path is after that many `[*]`s and the steps that follow the last of them.
  Value reach(uint32_t path, size_t wildcards) const;
  bool enter(const Loop& loop);
  bool step(const Loop& loop, size_t start);
  Value read(uint32_t path);
  Value call(const Node& node);
  Value decode(const Node& node);
  Value gather(const Node& node);
  void gather_into(Builder& list, const Node& node, size_t loop);

  const Program& program_;
  const Reading& reading_;
  Workspace& work_;
  /// By path, the element that each of its `[*]`s is at.
  std::vector<std::vector<Value>> elements_;
  std::vector<Cursor> cursors_;
  std::vector<Value> arguments_;
};

}  // namespace skua::mapping
