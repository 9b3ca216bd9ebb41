#include "core/catalog/pricing.hpp"

namespace skua {

Pricing::Pricing(std::initializer_list<Layer> layers) {
  for (const Layer& layer : layers) overlay(layer);
}

void Pricing::overlay(const Layer& layer) {
  for (CellReader cell(layer.cells); cell && cell->property <= prop::kAvailable; ++cell) {
    if (!cell->value) continue;
    switch (cell->property) {
      case prop::kPrice:
        price = cell->value;
        sale_price = {};
        break;
      case prop::kSalePrice: sale_price = cell->value; break;
      case prop::kSaleStart: sale_start = cell->value; break;
      case prop::kSaleEnd: sale_end = cell->value; break;
      case prop::kStock: stock = cell->value; break;
      case prop::kAvailable: available = cell->value; break;
      default: break;
    }
  }
}

bool Pricing::sale_is_ahead(Micros clock) const {
  return sale_start && clock < to_micros(sale_start.number());
}

bool Pricing::on_sale(Micros clock) const {
  return sale_price && price && sale_price.number() < price.number() && !sale_is_ahead(clock) &&
         (!sale_end || clock < to_micros(sale_end.number()));
}

bool Pricing::is_available() const {
  if (available) return available.is_true();
  return !stock || stock.number().coefficient() > 0;
}

void PriceRange::include(const Value& price) {
  if (!price) return;
  if (!min || price.number() < min.number()) min = price;
  if (!max || price.number() > max.number()) max = price;
}

PriceRange price_range(const Item& product) {
  const Pricing own{product.base()};
  PriceRange range;
  bool has_variants = false;
  product.for_each_sku([&](std::string_view, const Layer& sku) {
    has_variants = true;
    Pricing variant = own;
    variant.overlay(sku);
    range.include(variant.effective_price(product.clock));
  });
  if (!has_variants) range.include(own.effective_price(product.clock));
  return range;
}

bool sets_sale(const Layer& layer) {
  for (CellReader cell(layer.cells); cell && cell->property <= prop::kSaleEnd; ++cell) {
    if (cell->property >= prop::kSalePrice && cell->value) return true;
  }
  return false;
}

}  // namespace skua
