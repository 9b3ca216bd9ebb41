#include <algorithm>
#include <cmath>

#include "core/base/json_scan.hpp"
#include "core/catalog/pricing.hpp"
#include "core/feeds/lines.hpp"

namespace skua::feeds {
namespace {

constexpr std::string_view kIdStart = R"({"id":)";
constexpr std::string_view kKeyEnd = R"(,"price":)";
/// So that no sum overflows.
constexpr double kMostPrice = 1e8;

void add_text(std::string& out, std::string_view text) {
  if (json_scan::needs_escapes(text)) {
    out += JsonWriter().value(text).take();
  } else {
    out += '"';
    out += text;
    out += '"';
  }
}

void add_value(std::string& out, const Value& value) {
  if (value.tag == Tag::String) return add_text(out, value.bytes);
  out += value ? value.number().to_string() : "null";
}

/// What a price line says, resolved through the layers so far.
struct Offer {
  Pricing pricing;
  Value currency;
  bool is_hidden = false;

  Offer with(const Layer& layer) const {
    Offer next = *this;
    next.pricing.overlay(layer);
    for (CellReader cell(layer.cells); cell && cell->property <= prop::kHidden; ++cell) {
      if (cell->value && cell->property == prop::kCurrency) next.currency = cell->value;
      if (cell->value && cell->property == prop::kHidden) next.is_hidden = cell->value.is_true();
    }
    return next;
  }
};

struct Variant {
  /// Empty for a product that has none.
  std::string_view sku;
  Offer offer;
};

bool sets_anything(const Layer& layer) {
  bool any = false;
  layer.for_each([&](PropertyNo /*property*/, const Value& /*value*/) { any = true; });
  return any;
}

class PriceWriter {
 public:
  PriceWriter(std::string& out, const Item& product, Figures* figures)
      : out_(out), product_(product), figures_(figures), own_(Offer().with(product.base())) {
    add_text(start_, product.id);
    product.for_each_sku(
        [&](std::string_view sku, const Layer& layer) { variants_.push_back({sku, own_.with(layer)}); });
    if (variants_.empty()) variants_.push_back({{}, own_});
    std::ranges::sort(variants_, {}, &Variant::sku);
  }

  void write_general() {
    for (const Variant& variant : variants_) write_general(variant);
  }

  /// Takes a region's layers, its own first. `finish_region` writes their lines.
  void note(std::string_view sku, const Layer& layer) {
    if (sku.empty()) {
      region_layer_ = layer;
    } else {
      region_variants_.emplace_back(sku, layer);
    }
  }

  /// With `fills`, a variant that the region does not override gets its general line.
  void finish_region(std::string_view region, bool fills) {
    std::ranges::sort(region_variants_, {}, &Named::first);
    const bool overrides_all = sets_anything(region_layer_);
    for (size_t i = 0; (overrides_all || fills) && i < variants_.size(); ++i) {
      const Variant& variant = variants_[i];
      if (std::ranges::binary_search(region_variants_, variant.sku, {}, &Named::first)) continue;
      overrides_all ? write_local(variant, true, region, {}) : write_general(variant);
    }
    for (const auto& [sku, layer] : region_variants_) {
      const auto found = std::ranges::lower_bound(variants_, sku, {}, &Variant::sku);
      const bool is_general = found != variants_.end() && found->sku == sku;
      write_local(is_general ? *found : Variant{sku, own_}, is_general, region, layer);
    }
    region_layer_ = {};
    region_variants_.clear();
  }

 private:
  using Named = std::pair<std::string_view, Layer>;

  void write_general(const Variant& variant) {
    if (!variant.offer.is_hidden) write(variant.sku, {}, variant.offer);
  }

  void write_local(const Variant& variant, bool is_general, std::string_view region, const Layer& layer) {
    Offer offer = variant.offer.with(region_layer_);
    if (!layer.cells.empty()) offer = offer.with(layer);
    if (offer.is_hidden) {
      if (!is_general || variant.offer.is_hidden) return;
      // With no line, the general one would hold there.
      offer = {};
      offer.pricing.available = Value::of(false);
    }
    write(variant.sku, region, offer);
  }

  void write(std::string_view sku, std::string_view region, const Offer& offer) {
    const Value effective = offer.pricing.effective_price(product_.clock);
    const bool is_available = offer.pricing.is_available();
    out_ += start_;
    if (!sku.empty()) add_text(out_ += R"(,"sku":)", sku);
    if (!region.empty()) add_text(out_ += R"(,"region":)", region);
    add_value(out_ += kKeyEnd, offer.pricing.price);
    add_value(out_ += R"(,"effective_price":)", effective);
    add_value(out_ += R"(,"stock":)", offer.pricing.stock);
    out_ += is_available ? R"(,"available":true,"currency":)" : R"(,"available":false,"currency":)";
    add_value(out_, offer.currency);
    out_ += "}\n";
    if (figures_ == nullptr) return;
    const double price = effective ? std::clamp(effective.number().to_double(), -kMostPrice, kMostPrice) : 0;
    *figures_ += {is_available ? 1U : 0U, effective ? 1U : 0U, std::llround(price * 100)};
  }

  std::string& out_;
  const Item& product_;
  Figures* figures_;
  std::string start_{kIdStart};
  Offer own_;
  absl::InlinedVector<Variant, 4> variants_;
  Layer region_layer_;
  absl::InlinedVector<Named, 4> region_variants_;
};

/// The id of a line as JSON, with its quotes.
std::string_view quoted_id_in(std::string_view line) {
  line.remove_prefix(std::min(kIdStart.size(), line.size()));
  size_t end = 1;
  while (end < line.size() && line[end] != '"') end += line[end] == '\\' ? 2 : 1;
  return line.substr(0, end + 1);
}

}  // namespace

Figures& Figures::operator+=(const Figures& other) {
  available += other.available;
  priced += other.priced;
  price_total += other.price_total;
  return *this;
}

void add_price_lines(std::string& out, const Lens& lens, const Item& product, const PriceOptions& options) {
  PriceWriter writer(out, product, options.figures);
  const Item* except = options.except;
  if (except == nullptr) writer.write_general();
  for (const Chunk& chunk : product.offers) {
    if (except != nullptr && except->chunk_of(chunk.first_region()) == chunk.bytes()) continue;
    std::optional<RegionNo> current;
    const Item* region = nullptr;
    Item::for_each_offer(chunk, [&](RegionNo number, std::string_view sku, const Layer& layer) {
      if (std::exchange(current, number) != number) {
        if (region != nullptr) writer.finish_region(region->id, false);
        region = lens.region(number);
      }
      if (region != nullptr) writer.note(sku, layer);
    });
    if (region != nullptr) writer.finish_region(region->id, false);
  }
}

void add_price_lines_in(std::string& out, const Lens& lens, const Item& product, std::string_view region) {
  PriceWriter writer(out, product, nullptr);
  if (const auto number = lens.frame().regions->find(region); number && lens.region(*number) != nullptr)
    product.for_each_offer_in(*number,
                              [&](std::string_view sku, const Layer& layer) { writer.note(sku, layer); });
  writer.finish_region(region, true);
}

void add_lines(std::string& out, Stream stream, Lens& lens, const Item& product) {
  stream == Stream::Products ? add_product_line(out, lens, product) : add_price_lines(out, lens, product);
}

std::string_view key_of(Stream stream, std::string_view line) {
  if (stream == Stream::Products) return line.substr(0, kIdStart.size() + quoted_id_in(line).size());
  // No JSON string holds these bytes. A removal has nothing but its key.
  return line.substr(0, std::min(line.find(kKeyEnd), line.size() - 1));
}

std::string id_in(std::string_view line) {
  const std::string_view id = quoted_id_in(line);
  if (id.size() < 2 || id.find('\\') != std::string_view::npos)
    return std::string(JsonDocument(id).root().text);
  return std::string(id.substr(1, id.size() - 2));
}

}  // namespace skua::feeds
