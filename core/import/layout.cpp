#include "core/import/layout.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"
#include "core/import/table.hpp"

namespace skua::importing {
namespace {

/// Good enough to compare two prices. NaN if it is no number.
double rough_amount(std::string_view text, Convention numbers) {
  const Readings readings = read_amount(trimmed(text));
  double amount = 0;
  return absl::SimpleAtod(readings.under(numbers), &amount) ? amount : std::nan("");
}

void write_members(JsonWriter& out, const Fields& fields) {
  for (const auto& [name, value] : fields.values) out.key(name).raw(value.json);
}

void take_cheapest_price(Fields& item, const std::vector<Variant>& variants, Convention numbers) {
  if (!item.text("price").empty()) return;
  const Fields* cheapest = nullptr;
  double lowest = HUGE_VAL;
  for (const Variant& variant : variants) {
    const double price = rough_amount(variant.fields.text("price"), numbers);
    const double paid = std::fmin(price, rough_amount(variant.fields.text("sale_price"), numbers));
    if (std::isnan(price) || paid >= lowest) continue;
    lowest = paid;
    cheapest = &variant.fields;
  }
  if (cheapest == nullptr) return;
  item.values["price"] = cheapest->values.at("price");
  // The item's sale was that of a variant, and goes with it even if the file has no column for sales.
  if (!cheapest->values.contains("sale_price") && !item.values.contains("sale_price"))
    item.values[std::string(kReplaces)] = {R"({"sale_price":true,"sale_start":true,"sale_end":true})"};
  // Variants would inherit the dates of a sale, and so a sale that has dates stays with its own.
  if (cheapest->text("sale_price").empty() || !cheapest->text("sale_start").empty() ||
      !cheapest->text("sale_end").empty()) {
    return;
  }
  item.values["sale_price"] = cheapest->values.at("sale_price");
}

/// Variants inherit what they do not set, so the item gets only a value that each of them sets.
void sum_up_stock(Fields& item, const std::vector<Variant>& variants) {
  int64_t stock = 0;
  size_t counted = 0;
  size_t flagged = 0;
  bool any_available = false;
  for (const Variant& variant : variants) {
    int count = 0;
    // Where a number has two readings, the column's other values have yet to decide.
    const Readings readings = read_amount(variant.fields.text("stock"));
    const bool is_clear =
        readings.american.empty() || readings.european.empty() || readings.american == readings.european;
    counted +=
        is_clear && absl::SimpleAtoi(absl::StripSuffix(readings.under(Convention::Unknown), ".0"), &count);
    stock += std::max(count, 0);
    const std::optional<bool> flag = read_flag(variant.fields.text("available"));
    flagged += flag.has_value();
    any_available |= flag.value_or(false);
  }
  if (flagged == variants.size()) {
    item.set_flag("available", any_available);
  } else if (any_available && stock == 0) {
    return;
  }
  if (counted == variants.size() && item.text("stock").empty()) item.set_text("stock", std::to_string(stock));
}

/// Rows of `product_id|attr_name|attr_value`, or of `product_id|category_id`.
class Pairs : public Layout {
 public:
  /// With no `name` column, every value is a category.
  Pairs(std::string id, std::string name, std::string value)
      : id_(std::move(id)), name_(std::move(name)), value_(std::move(value)) {}

  std::string group_of(const Json& row) const override { return std::string(cell_of(row, id_)); }

  std::string assemble(std::span<const Json* const> rows) override {
    std::map<std::string, std::vector<std::string>> lists;
    for (const Json* row : rows) {
      const std::string name = name_.empty() ? "category_ids" : column_name(cell_of(*row, name_));
      if (name.empty() || name == "id")
        throw Problem(Fault::Invalid, "bad_attribute", "an attribute has no name, or is named 'id'", name_);
      std::vector<std::string>& list = lists[name];
      if (const std::string_view value = cell_of(*row, value_); !value.empty()) list.emplace_back(value);
    }
    Fields item;
    for (const auto& [name, list] : lists)
      list.size() == 1 && !name_.empty() ? item.set_text(name, list[0]) : item.set_list(name, list);
    item.set_text("id", cell_of(*rows[0], id_));
    return write_item(item);
  }

  std::string_view summary() const override {
    return name_.empty() ? "each row puts a product in a category"
                         : "each row gives one attribute of an item";
  }

 private:
  std::string id_;
  std::string name_;
  std::string value_;
};

class Unfolded : public Source {
 public:
  Unfolded(std::unique_ptr<Source> source, const Choices& choices)
      : source_(std::move(source)),
        numbers_(choices.numbers),
        takes_variants_(choices.type == ItemType::Product && choices.rename_of("variants") == nullptr) {
    facts = source_->facts;
    takes_points_ = facts.type.value_or(choices.type) == ItemType::Region;
  }

  void read(const Visitor& visit) override {
    source_->read([&](SourceRecord record) {
      try {
        if (record.columns != nullptr) record.columns = rewrite(*record.columns);
      } catch (const Problem& problem) {
        record.columns = nullptr;
        record.problem = &problem;
        return visit(record);
      }
      visit(record);
    });
    facts.notes = source_->facts.notes;
    if (has_variants_) facts.notes.emplace_back("variants -> sku overrides");
  }

 private:
  const Json* rewrite(const Json& record) {
    if (takes_points_ && record.find(kExactColumn) == nullptr) return with_location(record);
    for (const Json& member : record) {
      if (member.key == kExactColumn) return &document_.parse(with_exact_values(record, member));
      if (member.key == "variants" && holds_variants(record, member))
        return &document_.parse(with_variants(record, member));
    }
    return &record;
  }

  /// Joins a store's two coordinates. No coordinate has thousands, so a comma in one is a decimal mark.
  const Json* with_location(const Json& record) {
    const Json* latitude = nullptr;
    const Json* longitude = nullptr;
    for (const Json& member : record) {
      const std::string plain = plain_name(member.key);
      if (plain == "location") return &record;
      if (plain == "lat" || plain == "latitude") latitude = &member;
      if (plain == "lon" || plain == "lng" || plain == "long" || plain == "longitude") longitude = &member;
    }
    if (latitude == nullptr || longitude == nullptr) return &record;
    JsonWriter out;
    out.begin_object();
    for (const Json& member : record) {
      if (&member != latitude && &member != longitude) out.member(member.key, member);
    }
    const auto degrees = [](const Json* value) {
      return absl::StrReplaceAll(as_absl(value->text), {{",", "."}});
    };
    out.key("location");
    is_blank(*latitude) && is_blank(*longitude) ? out.null()
                                                : out.value(degrees(latitude) + ',' + degrees(longitude));
    return &document_.parse(out.end_object().take());
  }

  static std::string with_exact_values(const Json& record, const Json& cell) {
    const JsonDocument exact(is_blank(cell) ? "{}" : cell.text);
    JsonWriter out;
    out.begin_object();
    for (const Json& member : record) {
      if (&member != &cell && (!member.is_null() || exact.root().find(member.key) == nullptr))
        out.member(member.key, member);
    }
    for (const Json& member : exact.root().as_object()) {
      if (record.optional(member.key) == nullptr) out.member(member.key, member);
    }
    return out.end_object().take();
  }

  /// A record from Skua itself, which has `on_sale` or `overrides`, keeps a property of that name.
  bool holds_variants(const Json& record, const Json& list) const {
    if (!takes_variants_ || !list.is_array() || record.find("overrides") != nullptr) return false;
    if (record.find("on_sale") != nullptr && record.find("effective_price") != nullptr) return false;
    for (const Json& element : list) {
      if (!element.is_object()) return false;
    }
    return true;
  }

  std::string with_variants(const Json& record, const Json& list) {
    Fields item;
    for (const Json& member : record) {
      if (&member != &list) item.set(member.key, member);
    }
    std::vector<Variant> variants;
    for (const Json& element : list) variants.push_back(variant_of(element, record.find("options")));
    has_variants_ = true;
    return write_item(std::move(item), variants, numbers_);
  }

  /// `names` is the product's list of options, which Shopify's JSON numbers as `option1` and so on.
  Variant variant_of(const Json& element, const Json* names) {
    Variant variant{std::string(cell_of(element, cell_of(element, "sku").empty() ? "id" : "sku"))};
    const auto add_option = [&](std::string_view name, const Json& value) {
      if (value.text.empty() || value.text == "Default Title") return;
      variant.fields.set_text(*facts.options.insert(option_name(name)).first, value.text);
      variant.options.emplace_back(value.text);
    };
    for (const Json& member : element) {
      const std::string plain = plain_name(member.key);
      if (plain == "options" && member.is_object()) {
        for (const Json& option : member) add_option(option.key, option);
      } else if (plain.size() == 7 && plain.starts_with("option") && plain[6] >= '1' && plain[6] <= '3') {
        add_option(nth_name(names, plain[6] - '1').value_or(plain), member);
      } else if (names_option(plain) && !member.text.empty()) {
        add_option(plain, member);
      } else if (plain == "title" || plain == "id" || plain == "product_id") {
        variant.fields.set("variant_" + plain, member);
      } else if (plain != "sku" && plain != "compare_at_price") {
        variant.fields.set(member.key, member);
      }
    }
    if (const Json* compared = element.find("compare_at_price"))
      set_prices(variant.fields, element.find("price"), compared, numbers_);
    return variant;
  }

  static std::optional<std::string_view> nth_name(const Json* names, int place) {
    if (names == nullptr) return {};
    for (const Json& name : *names) {
      if (place-- == 0) return name.is_object() ? cell_of(name, "name") : name.text;
    }
    return {};
  }

  std::unique_ptr<Source> source_;
  Convention numbers_;
  bool takes_variants_;
  bool has_variants_ = false;
  bool takes_points_ = false;
  JsonDocument document_;
};

}  // namespace

void Fields::set(std::string_view name, const Json& value) {
  values[std::string(name)] =
      value.is_null() ? Value{} : Value{JsonWriter().value(value).take(), std::string(value.text)};
}

void Fields::set_text(std::string_view name, std::string_view text) {
  set(name, text.empty() ? Json{} : Json{Json::Kind::String, 1, {}, text});
}

void Fields::set_flag(std::string_view name, bool flag) {
  values[std::string(name)] = {flag ? "true" : "false", flag ? "true" : "false"};
}

void Fields::set_list(std::string_view name, const std::vector<std::string>& texts) {
  values[std::string(name)] = texts.empty() ? Value{} : Value{JsonWriter().array(texts).take()};
}

std::string_view Fields::text(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? std::string_view() : trimmed(found->second.text);
}

std::string write_item(const Fields& item) {
  JsonWriter out;
  write_members(out.begin_object(), item);
  return out.end_object().take();
}

std::string write_item(Fields item, const std::vector<Variant>& variants, Convention numbers) {
  absl::flat_hash_map<std::string, int> uses;
  for (const Variant& variant : variants) ++uses[variant.sku];
  if (!variants.empty()) {
    take_cheapest_price(item, variants, numbers);
    sum_up_stock(item, variants);
  }
  JsonWriter out;
  write_members(out.begin_object(), item);
  out.key("overrides").begin_object().key("sku").begin_object();
  for (const Variant& variant : variants) {
    std::string key = variant.sku;
    const bool is_keyed_by_sku = !key.empty() && uses[key] == 1;
    if (!is_keyed_by_sku) {
      key = fmt::format("{}", fmt::join(variant.options, " / "));
      if (key.empty()) key = variant.sku.empty() ? "variant" : variant.sku;
      // Each key so made counts twice, so that it is never taken for a SKU that stands alone.
      while (uses[key] > 0) key = fmt::format("{} ({})", key, ++uses[key] - 1);
      uses[key] = 2;
    }
    write_members(out.key(key).begin_object().key("properties").begin_object(), variant.fields);
    if (!is_keyed_by_sku && !variant.sku.empty()) out.member("sku", variant.sku);
    out.end_object().end_object();
  }
  return out.end_object().end_object().end_object().take();
}

void set_prices(Fields& fields, const Json* charged, const Json* compared, Convention numbers) {
  if (charged == nullptr) return;
  // A compared price that is no number goes on as the price, to be rejected.
  const bool is_sale = compared != nullptr && !is_blank(*compared) && !is_blank(*charged) &&
                       !(rough_amount(compared->text, numbers) <= rough_amount(charged->text, numbers));
  fields.set("price", is_sale ? *compared : *charged);
  if (compared != nullptr) fields.set("sale_price", is_sale ? *charged : Json{});
}

std::string_view cell_of(const Json& row, std::string_view column) {
  const Json* cell = row.find(column);
  return cell == nullptr ? std::string_view() : trimmed(cell->text);
}

std::string option_name(std::string_view name) {
  const std::string plain = column_name(name);
  const bool is_taken = plain.empty() || usual_meaning(plain, ItemType::Product) || plain == "type" ||
                        plain == "tags" || plain == "status" || is_envelope(plain);
  return is_taken ? "option_" + plain : plain;
}

std::string Layout::option(std::string_view name) { return *options.insert(option_name(name)).first; }

void Layout::see(const Json& row) {
  for (const Json& cell : row) {
    if (cell.key.ends_with("price")) prices_.add(cell.text, read_amount(cell.text));
  }
}

std::unique_ptr<Layout> layout_for(const std::vector<std::string>& columns, const Choices& choices) {
  const auto first_of = [&](std::initializer_list<std::string_view> names) {
    const auto* found = std::ranges::find_first_of(names, columns);
    return found == names.end() ? std::string() : std::string(*found);
  };
  const auto has = [&](std::initializer_list<std::string_view> names) { return !first_of(names).empty(); };
  if (has({kExactColumn}) || !choices.region_column.empty()) return nullptr;

  const std::string id = first_of({"product_id", "content_id", "item_id", "id", "sku"});
  const std::string name = first_of({"attr_name", "attribute_name", "attribute"});
  const std::string value = first_of({"attr_value", "attribute_value", "value"});
  if (columns.size() == 3 && !id.empty() && !name.empty() && !value.empty())
    return std::make_unique<Pairs>(id, name, value);
  if (choices.type != ItemType::Product) return nullptr;
  if (columns.size() == 2 && has({"product_id"}) && has({"category_id"}))
    return std::make_unique<Pairs>("product_id", "", "category_id");

  const std::string chosen = column_name(choices.id_column);
  if (has({"handle", "url_handle"}) && (chosen.empty() || chosen.ends_with("handle")) &&
      has({"option1_value", "variant_price", "variant_sku", "compare_at_price", "image_src",
           "product_image_url"})) {
    if (has({"hs_code"}) && has({"coo"}) && !has({"price", "variant_price"})) {
      throw Problem(
          Fault::Unsupported, "unknown_format",
          "it is Shopify's inventory export, which would replace each product's variants with ones "
          "that have no price. Import the product export, or give each store's stock with --region-column");
    }
    return shopify_layout();
  }
  if (has({"type"}) && has({"regular_price"}) && has({"parent", "visibility_in_catalog", "attribute_1_name"}))
    return woocommerce_layout(chosen);
  const bool is_merchant = has({"item_group_id", "g_item_group_id", "g_id", "sale_price_effective_date"}) ||
                           (has({"title"}) && has({"link"}) && has({"availability", "image_link"}));
  return is_merchant && has({"id", "g_id"}) && (chosen.empty() || chosen == "id") ? merchant_layout(chosen)
                                                                                  : nullptr;
}

std::unique_ptr<Source> unfold(std::unique_ptr<Source> source, const Choices& choices) {
  return std::make_unique<Unfolded>(std::move(source), choices);
}

}  // namespace skua::importing
