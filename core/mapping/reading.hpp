#pragma once

#include <vector>

#include "core/mapping/program.hpp"

namespace skua::mapping {

/// What one pass over a record finds: the value at each place, and what the rules read.
class Reading {
 public:
  enum class Use : uint8_t {
    /// It passes through whole.
    None,
    /// Rules read something inside it.
    Partly,
    /// Rules read it, or write in its stead.
    Wholly,
  };

  explicit Reading(const Program& program) : program_(program) {}

  /// Throws a Problem if a member that rules use is given twice.
  void read(const Json& record);

  /// For a place with no `[*]` above it. Below a null, all is null.
  Value at(uint32_t place) const { return found_[place]; }
  void assume(uint32_t place, Value value) { found_[place] = value; }

  /// Of a part of the record.
  Use& use(const Json& part) { return uses_[&part - record_]; }

 private:
  void visit(const Json& value, uint32_t number, bool is_single);
  void visit_members(const Json& object, const Place& place, bool is_single);
  void visit_elements(const Json& array, const Place& place, bool is_single);
  void spread_null(const Json& null, const Place& place);

  const Program& program_;
  const Json* record_ = nullptr;
  std::vector<Value> found_;
  std::vector<Use> uses_;
};

}  // namespace skua::mapping
