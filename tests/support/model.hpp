#pragma once

// Random writes of products, and plain models to check their outcome against.

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "support/doc.hpp"

namespace skua::test {

/// JSON texts by their path in an item, such as `overrides/sku/a/properties/price`.
using Leaves = std::map<std::string, std::string>;

struct Record {
  std::string id;
  std::optional<int64_t> version;
  bool deletes = false;
  Leaves leaves;

  std::string json() const;
};

struct Batch {
  bool is_put = true;
  /// Of `fields=`.
  std::vector<std::string> fields;
  std::vector<Record> records;

  /// JSON Lines.
  std::string body() const;
};

/// What the random writes choose from.
struct Universe {
  size_t products = 4;
  std::vector<std::string> regions{"north", "south"};
  /// For the bounds of sales.
  std::vector<std::string> datetimes{"2001-01-01T00:00:00Z", "2999-01-01T00:00:00Z"};
};

class RandomWrites {
 public:
  RandomWrites(uint32_t seed, Universe universe) : random_(seed), universe_(std::move(universe)) {}

  size_t below(size_t bound) { return random_() % bound; }
  bool one_in(size_t chances) { return below(chances) == 0; }
  /// A few records. Sometimes it is the last batch again.
  Batch next();

 private:
  Record record(bool is_put);
  std::string value(std::string_view property);
  void add_properties(const std::string& prefix, bool is_put, Leaves& leaves);
  void add_override(const std::string& path, bool is_put, Leaves& leaves);
  void add_group(const std::string& path, const std::vector<std::string>& names, bool is_put, Leaves& leaves);

  std::mt19937 random_;
  Universe universe_;
  Batch last_;
  size_t drawn_ = 0;
};

/// The rules of ingest, kept as simply as can be: every value that a product could have, with its version.
class Model {
 public:
  explicit Model(const Universe& universe);

  /// Returns how many records changed something.
  size_t apply(const Batch& batch);
  /// Each product by id, as `without_derived` leaves it.
  std::map<std::string, Doc> products() const;

 private:
  struct Cell {
    std::string json = "null";
    std::optional<int64_t> version;
  };
  using Cells = std::map<std::string, Cell>;

  static Leaves removals(const Cells& cells, const Batch& batch, const Record& record);
  static Leaves assignments(const Cells& cells, const Batch& batch, const Record& record);
  static bool apply(Cells& cells, const Batch& batch, const Record& record);

  Cells blank_;
  std::map<std::string, Cells> products_;
};

/// A viewed product with no derived property at any level.
Doc without_derived(const Doc& product);

/// The merge patch from the expected items to those found. Empty if they are equal.
std::string difference(const std::map<std::string, Doc>& found, const std::map<std::string, Doc>& expected);

/// A reader's copy of the items, built from deltas alone.
class Replica {
 public:
  /// Throws if the delta deletes an item that the replica lacks.
  void apply(const Doc& delta);
  /// Each item by id, as View should show it.
  std::map<std::string, Doc> items(const std::string& item_type) const;

 private:
  std::map<std::string, std::map<std::string, std::string>> by_type_;
};

}  // namespace skua::test
