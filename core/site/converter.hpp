#pragma once

#include "core/base/json_writer.hpp"
#include "core/catalog/schema.hpp"

namespace skua {

/// Takes values from one collection's definitions to another's. For one thread.
class Converter {
 public:
  /// The schemas must outlive it.
  Converter(const Schema& from, const Schema& to);

  bool changes_nothing() const { return differing_.empty(); }
  /// The value under its new definition, until the next call. Absent if the property is gone.
  /// Throws a Problem if it does not fit.
  Value convert(PropertyNo number, const Value& value);

 private:
  /// The new definition, or nullptr if it is gone.
  absl::flat_hash_map<PropertyNo, const Property*> differing_;
  JsonWriter writer_;
  JsonDocument document_;
  std::string bytes_;
};

}  // namespace skua
