#pragma once

#include <initializer_list>

#include "core/catalog/item.hpp"

namespace skua {

/// A product's price and stock, resolved through its layers. The values are views into the item.
struct Pricing {
  Value price;
  Value sale_price;
  Value sale_start;
  Value sale_end;
  Value stock;
  /// As it was set. Read `is_available()`.
  Value available;

  Pricing() = default;
  /// Lays the layers over one another. Their order is item, sku, region, region and sku.
  Pricing(std::initializer_list<Layer> layers);
  /// Lays one more layer on top. If it sets a price, the sale price below it is not inherited.
  void overlay(const Layer& layer);

  /// `clock` is the item's (Item::clock).
  bool on_sale(Micros clock) const;
  /// Whether a sale is yet to start. Outsiders must not see it.
  bool sale_is_ahead(Micros clock) const;
  Value effective_price(Micros clock) const { return on_sale(clock) ? sale_price : price; }
  bool is_available() const;
};

/// The least and the greatest of some decimals.
struct PriceRange {
  Value min;
  Value max;

  void include(const Value& price);
};

/// The range of the effective prices of a product's variants, or of the product if it has none.
PriceRange price_range(const Item& product);

/// Whether a layer itself sets a sale price or bound.
bool sets_sale(const Layer& layer);

}  // namespace skua
