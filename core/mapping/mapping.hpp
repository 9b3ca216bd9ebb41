#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/base/json.hpp"
#include "core/base/time.hpp"

namespace skua::mapping {

struct Program;

/// Rules that reshape a record, compiled. Immutable, so any thread may use one.
class Mapping {
 public:
  /// From `{mappings: [...], passThrough?}`. Throws a Problem (Invalid) that names the rule and the column.
  explicit Mapping(const Json& definition, std::string reference = {});
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  /// `NAME@VERSION`, which finds this very version again. Empty if it is not stored.
  const std::string& reference() const { return reference_; }
  /// Of its name, version and rules.
  uint64_t fingerprint() const { return fingerprint_; }
  /// Whether the same record always gives the same result, which `now()` and `uuid()` prevent.
  bool is_repeatable() const;
  /// Whether a body starts with an object that has a member which a rule reads. Such an object is a record,
  /// though it may look like one that is keyed by id.
  bool reads_top_of(std::string_view body) const;

  const Program& program() const { return *program_; }

 private:
  std::string reference_;
  uint64_t fingerprint_;
  std::unique_ptr<const Program> program_;
};

using MappingPtr = std::shared_ptr<const Mapping>;

/// Applies a mapping to one record after another. Reuses its memory, so one serves one thread.
///
/// A result is valid until the next call, and no longer than the record that it was made from. A record that
/// cannot be mapped throws a Problem (Invalid) with the code `mapping_failed` or `mapping_limit`, whose field
/// is the rule's destination.
class Mapper {
 public:
  /// `now` is what `now()` gives: the time at which the records were received.
  Mapper(MappingPtr mapping, const Limits& limits, Micros now);
  Mapper(const Mapper&) = delete;
  Mapper& operator=(const Mapper&) = delete;
  ~Mapper();

  /// `record` is an object. No text is written or parsed, so this is the fast way.
  const Json& map(const Json& record);
  /// For a catalog item, which keeps its `id` unless a rule gives it another. `key` is its key in a body that
  /// is keyed by id, or empty. With its `position` in the batch, `uuid()` gives the same when it is mapped
  /// again.
  const Json& map_item(const Json& record, std::string_view key, uint64_t position = 0);
  /// What map_item would give as `id`, though other rules fail. nullptr if there is none.
  const Json* map_id(const Json& record, std::string_view key, uint64_t position = 0);
  /// Also throws for text that is not a JSON object.
  std::string map_text(std::string_view record);

 private:
  class Run;
  std::unique_ptr<Run> run_;
};

}  // namespace skua::mapping
