#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/json.hpp"
#include "core/catalog/regions.hpp"
#include "core/catalog/schema.hpp"
#include "core/catalog/splitter.hpp"
#include "core/engine/edit.hpp"
#include "core/mapping/mapping.hpp"

namespace skua {

/// The properties that a PUT is limited to.
struct FieldSet {
  FieldSetNo number = 0;
  std::string_view bitmap;
};

/// All that decides what a record's bytes mean.
struct ParseRules {
  Method method = Method::Put;
  SchemaPtr schema;
  RegionsPtr regions;
  std::optional<FieldSet> only;
  Limits limits;
  /// Applied to each record before it is validated. nullptr for none.
  mapping::MappingPtr mapping = nullptr;
  /// When the records were received, for the mapping.
  Micros arrived = 0;
};

/// Validates JSON records and turns them into edits. Reuses its buffers, so one serves one thread.
class RecordParser {
 public:
  explicit RecordParser(const ParseRules& rules) : rules_(rules) {}

  /// The edit is valid until the next call. Throws a Problem for a record that must be rejected.
  /// `creating` says that the item is new, so that `fields=` must not keep defaults from it.
  Edit parse(const RawRecord& raw, bool creating = false);

  /// The id of the last record. Empty if it had no readable one.
  std::string_view id() const { return id_; }

 private:
  struct Range {
    size_t start = 0;
    size_t size = 0;
  };
  struct PendingCell {
    PropertyNo property;
    Tag tag;
    Range bytes;
  };
  struct PendingStep {
    std::string key;
    bool clears;
    Range cells;
  };

  bool is_put() const { return rules_.method == Method::Put; }
  bool replaces(PropertyNo property) const;
  const Json& read_record(const RawRecord& raw);
  const Json& map_record(const Json& record, std::string_view key, uint64_t position);
  void read_id(const Json& record, std::string_view key);
  void read_base(const Json& record, bool creating, Edit& edit);
  void apply_rules(bool creating);
  const Property& definition(const Json& member) const;
  void add_cell(const Property& property, const Json& value);
  void read_overrides(const Json& overrides);
  bool read_group(const std::string& group, const Json& members);
  bool read_override(const std::string& key, const Json& content);
  void read_regions(const Json& regions);
  void add_clear(std::string_view key);
  void add_layer(std::string_view key, bool clears, bool creates);
  std::string_view encode_steps();

  const ParseRules& rules_;
  JsonDocument document_;
  /// Made at the first record that needs it.
  std::shared_ptr<mapping::Mapper> mapper_;
  std::string id_;
  std::vector<PendingCell> cells_;
  std::string values_;
  std::vector<PendingStep> steps_;
  std::string step_cells_;
  std::string encoded_;
};

}  // namespace skua
