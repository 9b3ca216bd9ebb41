#include "core/find/resolved.hpp"

#include <absl/strings/ascii.h>

#include <ranges>

namespace skua::find {
namespace {

/// The order of layers in an item, where a name ends with a byte above all others.
bool sku_is_before(std::string_view left, std::string_view right) {
  const size_t common = std::min(left.size(), right.size());
  const int order = left.substr(0, common).compare(right.substr(0, common));
  return order != 0 ? order < 0 : left.size() > right.size();
}

}  // namespace

int language_fit(std::string_view override_language, std::string_view asked) {
  const auto plain = [](char letter) { return letter == '_' ? '-' : absl::ascii_tolower(letter); };
  const auto is = [&](std::string_view tag) {
    return std::ranges::equal(override_language, tag, {}, plain, plain);
  };
  if (is(asked)) return 2;
  return is(asked.substr(0, asked.find_first_of("-_"))) ? 1 : 0;
}

void Resolved::open(const Item& item, const Lens& lens) {
  item_ = &item;
  lens_ = lens;
  base_ = region_ = {};
  languages_ = {};
  range_.reset();
  variants_.clear();
  for (PairReader pair(item.head.bytes()); pair; ++pair) {
    if (pair.key() == key::kBase) base_ = pair.layer();
    const std::string_view name = key::name_in(pair.key());
    if (name.empty() || !pair.layer().exists()) continue;
    if (pair.key().starts_with(key::kSku)) {
      variants_.push_back({name, pair.layer(), {}});
    } else if (const int fit = language_fit(name, lens.language); fit > 0) {
      languages_[fit - 1] = pair.layer();
    }
  }
  if (!lens.region) return;
  auto variant = variants_.begin();
  item.for_each_offer_in(*lens.region, [&](std::string_view sku, const Layer& layer) {
    if (sku.empty()) {
      region_ = layer;
      return;
    }
    while (variant != variants_.end() && sku_is_before(variant->sku, sku)) ++variant;
    if (variant != variants_.end() && variant->sku == sku) variant->in_region = layer;
  });
}

std::array<Layer, 6> Resolved::layers(size_t variant) const {
  const Variant chosen = variant < variants_.size() ? variants_[variant] : Variant();
  return {base_, languages_[0], languages_[1], chosen.own, region_, chosen.in_region};
}

Pricing Resolved::pricing(size_t variant) const {
  if (variant >= variants_.size()) return {base_, region_};
  return {base_, variants_[variant].own, region_, variants_[variant].in_region};
}

Value Resolved::priced(const Pricing& pricing, PropertyNo property) const {
  const Micros clock = item_->clock;
  const auto unless_secret = [&](const Value& value) {
    return lens_.outsider && pricing.sale_is_ahead(clock) ? Value() : value;
  };
  switch (property) {
    case prop::kPrice: return pricing.price;
    case prop::kSalePrice: return unless_secret(pricing.sale_price);
    case prop::kSaleStart: return unless_secret(pricing.sale_start);
    case prop::kSaleEnd: return unless_secret(pricing.sale_end);
    case prop::kStock: return pricing.stock;
    case prop::kAvailable: return Value::of(pricing.is_available());
    case prop::kEffectivePrice: return pricing.effective_price(clock);
    case prop::kOnSale: return Value::of(pricing.on_sale(clock));
    default: break;
  }
  if (variants_.empty()) return pricing.effective_price(clock);
  if (!range_) {
    range_.emplace();
    for (size_t i = 0; i < variants_.size(); ++i) {
      if (!is_hidden(i)) range_->include(this->pricing(i).effective_price(clock));
    }
  }
  return property == prop::kMinPrice ? range_->min : range_->max;
}

bool Resolved::is_secret(size_t variant, PropertyNo property) const {
  const bool of_sale =
      lens_.type == ItemType::Product && property >= prop::kSalePrice && property <= prop::kSaleEnd;
  // A variant that is left out of its product's running sale plainly differs from it.
  return of_sale && lens_.outsider && pricing(variant).sale_is_ahead(item_->clock) &&
         !pricing(kOwn).on_sale(item_->clock);
}

Value Resolved::get(size_t variant, PropertyNo property) const {
  if (property == prop::kId) return Value::of_text(item_->id);
  if (is_pricing(lens_.type, property)) return priced(pricing(variant), property);
  const std::array<Layer, 6> all = layers(variant);
  for (const Layer& layer : std::views::reverse(all)) {
    if (const Value value = layer.get(property)) return value;
  }
  return {};
}

void Resolved::get_run(size_t variant, PropertyNo first, std::span<Value> values) const {
  std::ranges::fill(values, Value());
  for (const Layer& layer : layers(variant)) {
    for (CellReader cell(layer.cells); cell && cell->property < first + values.size(); ++cell) {
      if (cell->property >= first && cell->value) values[cell->property - first] = cell->value;
    }
  }
  if (first == prop::kId) values[0] = Value::of_text(item_->id);
}

void Resolved::collect(size_t variant, std::vector<std::pair<PropertyNo, Value>>& values) const {
  using Entry = std::pair<PropertyNo, Value>;
  // Merging keeps the earlier of two entries in front, so the strongest layer goes first.
  const auto merge_from = [&](size_t added) {
    if (added == 0 || added == values.size()) return;
    std::ranges::inplace_merge(values, values.begin() + static_cast<ptrdiff_t>(added), {}, &Entry::first);
    values.erase(std::ranges::unique(values, {}, &Entry::first).begin(), values.end());
  };
  values.clear();
  if (lens_.type == ItemType::Product) {
    const Pricing resolved = pricing(variant);
    for (PropertyNo property = prop::kPrice; property <= prop::kMaxPrice; ++property) {
      if (is_pricing(lens_.type, property)) values.emplace_back(property, priced(resolved, property));
    }
  }
  const std::array<Layer, 6> all = layers(variant);
  for (const Layer& layer : std::views::reverse(all)) {
    const size_t added = values.size();
    layer.for_each([&](PropertyNo property, const Value& value) { values.emplace_back(property, value); });
    merge_from(added);
  }
  std::erase_if(values, [](const Entry& entry) { return !entry.second; });
}

}  // namespace skua::find
