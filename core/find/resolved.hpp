#pragma once

#include <array>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/catalog/pricing.hpp"

namespace skua::find {

/// Where, in which language and by whom items are looked at.
struct Lens {
  ItemType type = ItemType::Product;
  std::optional<RegionNo> region;
  /// `de-CH` also takes the overrides of `de`.
  std::string_view language;
  bool outsider = false;
};

/// How well an override's language serves the one asked for: 2 if it is the same, 1 if it is that without its
/// country, and 0 otherwise.
int language_fit(std::string_view override_language, std::string_view asked);

/// Whether a property is one of those that Pricing resolves, or is derived from them.
inline bool is_pricing(ItemType type, PropertyNo property) {
  const auto within = [&](PropertyNo first, PropertyNo last) {
    return property >= first && property <= last;
  };
  return type == ItemType::Product &&
         (within(prop::kPrice, prop::kSaleEnd) || within(prop::kStock, prop::kAvailable) ||
          within(prop::kEffectivePrice, prop::kMaxPrice));
}

/// One item through a lens. A value resolves in the order item, language, variant, region, region and
/// variant. Variants go by their place in the item; any other number, such as kOwn, is the item itself.
class Resolved {
 public:
  static constexpr size_t kOwn = std::numeric_limits<size_t>::max();

  /// The item must outlive its use here. Reuse one Resolved to avoid allocation.
  void open(const Item& item, const Lens& lens);

  const Item& item() const { return *item_; }
  size_t variants() const { return variants_.size(); }
  /// A search has a row for each variant, or one for an item that has none.
  size_t rows() const { return std::max<size_t>(1, variants_.size()); }
  std::string_view sku(size_t variant) const { return variants_[variant].sku; }
  /// Whether some variant sets a property that satisfies `is_wanted(PropertyNo)`, as far as the lens shows.
  bool varies(auto&& is_wanted) const;

  Pricing pricing(size_t variant) const;
  bool is_hidden(size_t variant) const { return get(variant, prop::kHidden).is_true(); }
  /// Any property but those that come from the category tree.
  Value get(size_t variant, PropertyNo property) const;
  /// The same for as many properties from `first` on as `values` holds. Pricing is not among them.
  void get_run(size_t variant, PropertyNo first, std::span<Value> values) const;
  /// Gives each property that has a value, in rising order, without the id.
  void collect(size_t variant, std::vector<std::pair<PropertyNo, Value>>& values) const;

 private:
  struct Variant {
    std::string_view sku;
    Layer own;
    Layer in_region;
  };

  /// From the weakest to the strongest.
  std::array<Layer, 6> layers(size_t variant) const;
  Value priced(const Pricing& pricing, PropertyNo property) const;
  /// Whether the property is part of a sale that the lens must not show, not even by naming the variant.
  bool is_secret(size_t variant, PropertyNo property) const;

  const Item* item_ = nullptr;
  Lens lens_;
  Layer base_;
  std::array<Layer, 2> languages_;
  Layer region_;
  std::vector<Variant> variants_;
  mutable std::optional<PriceRange> range_;
};

bool Resolved::varies(auto&& is_wanted) const {
  bool found = false;
  for (size_t i = 0; i < variants_.size() && !found; ++i) {
    const auto look = [&](PropertyNo property, const Value&) {
      found = found || (is_wanted(property) && !is_secret(i, property));
    };
    variants_[i].own.for_each(look);
    variants_[i].in_region.for_each(look);
  }
  return found;
}

}  // namespace skua::find
