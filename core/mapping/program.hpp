#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/mapping/functions.hpp"

// A mapping in compiled form.

namespace skua::mapping {

inline constexpr size_t kMaxRules = 1000;
inline constexpr size_t kMaxDefinitionBytes = size_t{256} << 10;
inline constexpr size_t kMaxExpressionDepth = 128;
inline constexpr size_t kMaxPathSteps = 64;
inline constexpr size_t kMaxPatterns = 200;

struct Step {
  enum class Kind : uint8_t { Member, Element, Each };

  Kind kind = Kind::Member;
  std::string name = {};
  uint32_t index = 0;
};

using Steps = std::vector<Step>;

size_t count_wildcards(const Steps& steps);

/// A place in a record that rules read or write. Together they are a tree, whose root is the first, so that
/// one pass over a record finds them all.
struct Place {
  absl::flat_hash_map<std::string, uint32_t> members;
  std::map<uint32_t, uint32_t> elements;
  /// 0 if there is none.
  uint32_t each = 0;
  /// A source path ends here; one ends here or leads through.
  bool is_read = false;
  bool is_on_source = false;
};

/// A path in a source.
struct Path {
  Steps steps;
  /// The place just before its first `[*]`, or at its end.
  uint32_t anchor = 0;
  /// The steps after each `[*]`, up to the next.
  std::vector<Steps> legs = {};
};

/// Steps through one `[*]` of some paths together.
struct Loop {
  /// Which `[*]` of each, from 0.
  size_t level = 0;
  std::vector<uint32_t> paths = {};
};

struct Node {
  enum class Op : uint8_t {
    Literal,
    Path,
    Call,
    If,
    Coalesce,
    Decode,
    And,
    Or,
    /// Evaluates its argument in its loops, and gives the results as one array.
    Gather,
  };

  Op op = Op::Literal;
  Value literal = nullptr;
  uint32_t path = 0;
  const Function* function = nullptr;
  std::shared_ptr<const void> prepared = nullptr;
  std::vector<Node> arguments = {};
  std::vector<Loop> loops = {};
};

struct Rule {
  Node source;
  std::string destination_text;
  Steps destination;
  /// The place of the destination's first step.
  uint32_t top = 0;
  /// For the destination's first `[*]`s. Any others spread the value.
  std::vector<Loop> loops;
};

struct Program {
  std::vector<Rule> rules;
  std::vector<Path> paths;
  std::vector<Place> places{1};
  /// Those of `id`, `_version` and `_delete`, which say what an item's record is for.
  std::vector<uint32_t> envelope;
  std::deque<JsonDocument> literals;
  size_t patterns = 0;
  bool pass_through = true;
  bool is_repeatable = true;
};

}  // namespace skua::mapping
