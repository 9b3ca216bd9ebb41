#pragma once

#include "core/mapping/reading.hpp"

namespace skua::mapping {

/// What rules write, as a tree laid over what passes through.
class Result {
 public:
  /// A part of the result that a rule has written, or has written into. The root is 0.
  using PartNo = uint32_t;

  Result(const Program& program, Reading& reading, Workspace& work)
      : program_(program), reading_(reading), work_(work) {}

  void reset(const Json& record);

  // Each finds a part, or adds it. They fail where that would drop a value which passes through.

  PartNo top(uint32_t place, std::string_view name);
  PartNo member(PartNo parent, std::string_view name);
  PartNo element(PartNo parent, uint32_t index);

  /// Makes the part an array, and gives one more than its highest index.
  uint32_t open_array(PartNo number);
  /// As open_array, for one that is written even if it stays empty.
  void open_list(PartNo number);
  void set(PartNo number, const Json& value);
  /// What a part holds so far. Null also stands for nothing, and for an object with no members.
  Json::Kind kind_of(PartNo number) const;

  /// Valid until the next reset. Throws a Problem if it is past the limits of a record.
  const Json& finish();

 private:
  struct Part {
    /// An array or an object once it has been written into, and otherwise null.
    Json::Kind shape = Json::Kind::Null;
    /// It stays though it has no elements.
    bool is_list = false;
    /// It is written where the record had a member of its name, and not at the end.
    bool keeps_place = false;
    std::string_view name = {};
    uint32_t index = 0;
    /// What a rule wrote here.
    Value value = nullptr;
    /// What the record has here.
    Value original = nullptr;
    /// Its children are a list, in which elements are in the order of their indexes.
    PartNo first = 0;
    PartNo next = 0;
    /// The child that was used last, at which the next search starts.
    PartNo recent = 0;
  };

  /// What passes through of a part of the record, which from now on is the result's to write.
  Value claim(Value original);
  void open_object(PartNo number);
  PartNo insert(PartNo parent, PartNo after, const Part& child);
  PartNo insert_member(PartNo parent, PartNo after, std::string_view name, Value original);

  void emit(const Part& part, size_t depth);
  void emit_original(const Json& original, std::string_view name);
  void emit_whole(const Json& value, std::string_view name);
  void close(size_t container, bool keeps_empty);

  const Program& program_;
  Reading& reading_;
  Workspace& work_;
  std::vector<Part> parts_;
  /// By place, for the members of the root.
  std::vector<PartNo> tops_;
  /// By node of the record, the part that keeps its place.
  std::vector<PartNo> stand_ins_;
  std::vector<Json> nodes_;
};

}  // namespace skua::mapping
