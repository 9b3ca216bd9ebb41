#pragma once

#include <atomic>
#include <mutex>
#include <set>

#include "core/engine/store.hpp"
#include "core/site/deltas.hpp"
#include "core/site/site_view.hpp"

namespace skua {

/// The ids of the categories with this id, or else with this path.
std::vector<std::string_view> categories_named(std::string_view name, const CategoryTree& tree);
/// Whether any collection of the site has it.
bool is_defined(std::string_view property, const SiteView& view);

/// The place just before a stream's oldest delta. The log's start will not do: it may hold the rest of an
/// activation whose first deltas are gone.
DeltaCursor oldest_cursor(Log& log, const Names& names, std::optional<SnapshotNo> snapshot);

/// Which deltas a reader wants. A delta must pass each part that is not empty, by any one of its values.
struct DeltaFilter {
  using Words = std::set<std::string, std::less<>>;

  std::set<ItemType> types;
  /// Ids. Each includes the categories below it.
  Words categories;
  Words properties;

  bool empty() const { return types.empty() && categories.empty() && properties.empty(); }
  auto operator<=>(const DeltaFilter&) const = default;

  /// Takes a category's id or path. An id that the tree lacks is kept, since its category may yet arrive.
  void add_category(std::string_view name, const CategoryTree& tree);
  /// Throws a Problem (Invalid) if no collection of the site defines it.
  void add_property(std::string_view name, const SiteView& view);
};

/// A run of deltas that is read and rendered once, for any number of readers. Thread-safe.
class DeltaRun {
 public:
  /// Throws as write_deltas does.
  DeltaRun(Log& log, const Names& names, DeltaQuery query);

  const DeltaCursor& start() const { return start_; }
  const DeltaCursor& end() const { return end_; }
  /// All of it, as a page.
  const std::string& page() const { return page_; }
  bool empty() const { return deltas_.empty(); }
  /// About how much memory it holds. The first filter that looks into its deltas multiplies that.
  size_t bytes() const;
  /// Whether it has deltas, and a reader at this cursor has had none of them.
  bool is_all_after(const DeltaCursor& cursor) const { return !empty() && cursor < deltas_.front().after; }

  /// A page in the making.
  struct Selection {
    /// Those up to here have been looked at.
    DeltaCursor cursor;
    size_t count = 0;
    /// The deltas, with commas between them.
    std::string deltas = {};

    std::string page(const Log& log) const;
  };

  /// Adds the deltas after the selection's cursor that pass, until it has `limit`. A filter by category needs
  /// the products' store, at this run's end or later. nullptr stands for an empty one.
  void select(const DeltaFilter& filter, const Store* products, size_t limit, Selection& selection) const;

 private:
  using Ids = std::vector<std::string>;

  struct Delta {
    DeltaCursor after;
    ItemType type = ItemType::Product;
    bool creates = false;
    bool deletes = false;
    /// Where its text ends in the page.
    size_t end = 0;
    /// See Entry::former_categories.
    std::optional<Ids> former_categories;
  };

  enum class Place : uint8_t { Outside, Inside, Entered, Left };

  const std::vector<const Json*>& parsed() const;
  /// Each product's categories just after its delta.
  const std::vector<Ids>& categories(const Store* products) const;
  Place place_of(size_t index, const DeltaFilter& filter, const Store* products,
                 const CategoryTree& tree) const;

  std::vector<Delta> deltas_;
  DeltaCursor start_;
  DeltaCursor end_;
  std::string page_;

  // Made for the first filter that needs them.
  mutable std::once_flag parsing_;
  mutable JsonDocument document_;
  mutable std::vector<const Json*> parsed_;
  mutable std::atomic<size_t> parsed_bytes_ = 0;
  mutable std::once_flag placing_;
  mutable std::vector<Ids> categories_;
};

}  // namespace skua
