#include "core/catalog/pricing.hpp"
#include "core/feeds/lines.hpp"

namespace skua::feeds {
namespace {

bool is_of_sale(PropertyNo property) { return property >= prop::kSalePrice && property <= prop::kSaleEnd; }

/// Whether a store's value of it is in the price lines, so that a change there resends no product.
bool is_of_offer(PropertyNo property) { return property >= prop::kPrice && property <= prop::kHidden; }

class ProductWriter {
 public:
  ProductWriter(Lens& lens, const Item& product) : lens_(lens), product_(product), own_{product.base()} {}

  std::string write() {
    out_.begin_object().member("id", product_.id);
    write_values(product_.base(), own_);
    write_derived(own_);
    write_range();
    const Placement& placement = lens_.place(product_);
    if (!placement.categories.empty()) out_.key("categories").array(placement.categories);
    if (!placement.paths.empty()) out_.key("category_paths").array(placement.paths);
    product_.for_each_lang([&](std::string_view lang, const Layer& layer) {
      enter({"overrides", "lang", lang, "properties"});
      write_values(layer, resolved(layer));
    });
    product_.for_each_sku([&](std::string_view sku, const Layer& layer) {
      if (layer.get(prop::kHidden).is_true()) return;
      enter({"overrides", "sku", sku, "properties"});
      write_values(layer, resolved(layer));
      write_derived(resolved(layer));
    });
    for (const Chunk& chunk : product_.offers) {
      Item::for_each_offer(chunk, [&](RegionNo number, std::string_view sku, const Layer& layer) {
        write_local(number, sku, layer);
      });
    }
    enter({});
    return out_.end_object().take();
  }

 private:
  using Path = absl::InlinedVector<std::string_view, 6>;

  Pricing resolved(const Layer& layer) const {
    Pricing pricing = own_;
    pricing.overlay(layer);
    return pricing;
  }

  /// `categories` are filtered, and `available` is derived.
  void write_values(const Layer& layer, const Pricing& pricing) {
    const bool hides_sale = pricing.sale_is_ahead(product_.clock);
    layer.for_each([&](PropertyNo property, const Value& value) {
      if (property == prop::kCategories || property == prop::kAvailable) return;
      if (!(hides_sale && is_of_sale(property))) write(property, value);
    });
  }

  void write_derived(const Pricing& pricing) {
    write(prop::kAvailable, Value::of(pricing.is_available()));
    write(prop::kEffectivePrice, pricing.effective_price(product_.clock));
    write(prop::kOnSale, Value::of(pricing.on_sale(product_.clock)));
  }

  /// Unlike View's, it leaves hidden variants out.
  void write_range() {
    PriceRange range;
    bool has_variants = false;
    product_.for_each_sku([&](std::string_view /*sku*/, const Layer& layer) {
      has_variants = true;
      if (!layer.get(prop::kHidden).is_true()) range.include(resolved(layer).effective_price(product_.clock));
    });
    if (!has_variants) range.include(own_.effective_price(product_.clock));
    write(prop::kMinPrice, range.min);
    write(prop::kMaxPrice, range.max);
  }

  void write_local(RegionNo number, std::string_view sku, const Layer& layer) {
    layer.for_each([&](PropertyNo property, const Value& value) {
      if (is_of_offer(property) || property == prop::kCategories || lens_.name_of(property).empty()) return;
      const Item* region = lens_.region(number);
      if (region == nullptr || is_hidden(number, sku, layer)) return;
      sku.empty() ? enter({"overrides", "region", region->id, "properties"})
                  : enter({"overrides", "region", region->id, "sku", sku, "properties"});
      write(property, value);
    });
  }

  bool is_hidden(RegionNo number, std::string_view sku, const Layer& layer) const {
    if (const Value hidden = layer.get(prop::kHidden); hidden || sku.empty()) return hidden.is_true();
    const Value in_region = product_.layer(key::region(number).append(key::kBase)).get(prop::kHidden);
    return (in_region ? in_region : product_.sku(sku).get(prop::kHidden)).is_true();
  }

  void write(PropertyNo property, const Value& value) {
    const std::string_view name = lens_.name_of(property);
    if (value && !name.empty()) write_value(out_.key(name), value);
  }

  /// Closes and opens objects, until the writer is at this path.
  void enter(const Path& path) {
    const size_t common = std::ranges::mismatch(open_, path).in1 - open_.begin();
    for (; open_.size() > common; open_.pop_back()) out_.end_object();
    while (open_.size() < path.size()) out_.key(open_.emplace_back(path[open_.size()])).begin_object();
  }

  Lens& lens_;
  const Item& product_;
  Pricing own_;
  JsonWriter out_;
  Path open_;
};

}  // namespace

void add_product_line(std::string& out, Lens& lens, const Item& product) {
  out += ProductWriter(lens, product).write();
  out += '\n';
}

}  // namespace skua::feeds
