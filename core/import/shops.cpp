#include "core/import/shops.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/json_writer.hpp"

/// The layouts of Shopify's and WooCommerce's exports.
namespace skua::importing {
namespace {

/// From the old and the new headers to one set of names.
constexpr auto kShopifyNames = std::to_array<Rename>({
    {"handle", "id"},
    {"url_handle", "id"},
    {"id", "shopify_id"},
    {"title", "name"},
    {"body_html", "description"},
    {"published_on_online_store", "published"},
    {"variant_sku", "sku"},
    {"variant_price", "price"},
    {"variant_compare_at_price", "compare_at_price"},
    {"variant_inventory_qty", "stock"},
    {"inventory_quantity", "stock"},
    {"variant_inventory_tracker", "inventory_tracker"},
    {"variant_inventory_policy", "inventory_policy"},
    {"continue_selling_when_out_of_stock", "inventory_policy"},
    {"variant_barcode", "gtin"},
    {"variant_barcodes", "gtin"},
    {"barcode", "gtin"},
    {"barcodes", "gtin"},
    {"variant_grams", "grams"},
    {"weight_value_grams", "grams"},
    {"variant_weight_unit", "weight_unit"},
    {"weight_unit_for_display", "weight_unit"},
    {"variant_taxable", "taxable"},
    {"charge_tax", "taxable"},
    {"variant_tax_code", "tax_code"},
    {"variant_requires_shipping", "requires_shipping"},
    {"variant_fulfillment_service", "fulfillment_service"},
    {"product_image_url", "image_src"},
    {"variant_image_url", "variant_image"},
    {"standardized_product_type", "product_category"},
    {"custom_product_type", "type"},
});

class Shopify : public Layout {
 public:
  std::string group_of(const Json& row) const override {
    return std::string(cell_of(row, row.find("handle") != nullptr ? "handle" : "url_handle"));
  }

  std::string assemble(Rows rows) override {
    Fields item;
    std::vector<std::vector<Json>> named;
    std::vector<std::string> images;
    for (const Json* row : rows) {
      const Json& cells = named.emplace_back(with_usual_names(*row))[0];
      if (const auto image = cell_of(cells, "image_src"); !image.empty()) images.emplace_back(image);
      for (const Json& cell : cells) {
        if (!is_of_variant(cell.key) && !is_consumed(cell.key) && item.text(cell.key).empty())
          item.set(cell.key, cell);
      }
    }
    const Json& first = named[0][0];
    if (first.find("image_src") != nullptr) {
      item.set_text("image_url", images.empty() ? "" : images[0]);
      item.set_list("images", images);
    }
    finish_product(item);

    std::vector<Variant> variants = variants_of(named);
    for (const Variant& variant : variants) {
      // The item has a column for whatever a variant has, so that what it had as a lone variant is cleared.
      for (const auto& entry : variant.fields.values) item.values.try_emplace(entry.first);
    }
    if (first.find("sku") != nullptr) item.set_text("sku", "");
    // A file with no options, such as one that only sets titles, says nothing about the variants.
    const bool has_options = first.find("option1_value") != nullptr;
    if (variants.size() == 1 && variants[0].options.empty()) {
      for (auto& [name, value] : variants[0].fields.values) {
        if (!value.is_null()) item.values[name] = std::move(value);
      }
      if (!variants[0].sku.empty()) item.set_text("sku", variants[0].sku);
      variants.clear();
    }
    return variants.empty() && !has_options ? write_item(item)
                                            : write_item(std::move(item), variants, numbers());
  }

  std::string_view summary() const override {
    return "a Shopify export: handle -> id, title -> name, variant rows -> sku overrides, image rows -> "
           "images, "
           "a higher compare-at price -> price, and the variant's price then -> sale_price";
  }

 private:
  static std::vector<Json> with_usual_names(const Json& row) {
    std::vector<Json> nodes(&row, &row + row.extent);
    for (Json& node : nodes) {
      node.key = renamed(node.key, kShopifyNames);
      // Shopify puts an apostrophe before a code, for spreadsheets.
      if ((node.key == "sku" || node.key == "gtin") && node.text.starts_with('\''))
        node.text.remove_prefix(1);
    }
    return nodes;
  }

  static bool is_consumed(std::string_view name) {
    return (name.starts_with("option") && name.size() > 7 && name[7] == '_') ||
           is_one_of(name, {"sku", "compare_at_price", "image_src", "image_position", "image_alt_text",
                            "variant_image", "inventory_tracker", "inventory_policy"});
  }

  static bool is_of_variant(std::string_view name) {
    return name.starts_with("price") || name.starts_with("compare_at_price") ||
           name.starts_with("unit_price_") || name.starts_with("variant_") ||
           is_one_of(name, {"stock", "gtin", "grams", "weight_unit", "taxable", "tax_code",
                            "requires_shipping", "fulfillment_service", "cost_per_item"});
  }

  void finish_product(Fields& item) {
    if (item.values.contains("tags")) item.set_list("tags", split_at(item.text("tags"), ','));
    if (item.values.contains("product_category") || item.values.contains("type")) {
      std::string_view category = item.text("product_category");
      if (category.empty() || category == "Uncategorized") category = item.text("type");
      item.set_list("category",
                    category.empty() ? std::vector<std::string>() : std::vector{std::string(category)});
      item.values.erase("product_category");
    }
    if (!item.values.contains("status") && !item.values.contains("published")) return;
    const bool is_hidden = is_one_of(item.text("status"), {"draft", "archived", "unlisted"}) ||
                           read_flag(item.text("published")) == false;
    item.set_flag("hidden", is_hidden);
    item.values.erase("published");
    hidden += is_hidden;
  }

  std::vector<Variant> variants_of(const std::vector<std::vector<Json>>& named) {
    std::array<std::string_view, 3> names;
    for (const auto& nodes : named) {
      for (size_t i = 0; i < names.size(); ++i) {
        if (names[i].empty()) names[i] = cell_of(nodes[0], fmt::format("option{}_name", i + 1));
      }
    }
    std::vector<Variant> variants;
    for (const auto& nodes : named) {
      const Json& row = nodes[0];
      Variant variant{std::string(cell_of(row, "sku"))};
      const bool is_image = variant.sku.empty() && cell_of(row, "option1_value").empty() &&
                            cell_of(row, "price").empty() && (named.size() > 1);
      if (is_image) continue;
      for (const Json& cell : row) {
        if (is_of_variant(cell.key) && !is_consumed(cell.key)) variant.fields.set(cell.key, cell);
      }
      for (size_t i = 0; i < names.size(); ++i) {
        const std::string_view value = cell_of(row, fmt::format("option{}_value", i + 1));
        if (value.empty() || value == "Default Title") continue;
        variant.fields.set_text(option(names[i].empty() ? fmt::format("option{}", i + 1) : names[i]), value);
        variant.options.emplace_back(value);
      }
      set_prices(variant.fields, row.find("price"), row.find("compare_at_price"), numbers());
      if (const auto image = cell_of(row, "variant_image"); !image.empty())
        variant.fields.set_text("image_url", image);
      set_availability(variant.fields, row);
      variants.push_back(std::move(variant));
    }
    return variants;
  }

  /// With no stock, a variant is still sold if its stock is not tracked, or its policy says so.
  static void set_availability(Fields& fields, const Json& row) {
    const bool has_tracker = row.find("inventory_tracker") != nullptr;
    if (!has_tracker && row.find("inventory_policy") == nullptr) return;
    const std::string_view policy = cell_of(row, "inventory_policy");
    const bool is_sold = is_one_of(policy, {"continue"}) || read_flag(policy) == true ||
                         (has_tracker && cell_of(row, "inventory_tracker").empty());
    is_sold ? fields.set_flag("available", true) : fields.set_text("available", "");
  }
};

constexpr auto kWooNames = std::to_array<Rename>({
    {"regular_price", "price"},
    {"date_sale_price_starts", "sale_start"},
    {"external_url", "link_url"},
    {"gtin_upc_ean_or_isbn", "gtin"},
    {"brands", "brand"},
    {"id", "woocommerce_id"},
});

class WooCommerce : public Layout {
 public:
  explicit WooCommerce(std::string id_column) : id_column_(std::move(id_column)) {}

  bool learns() const override { return true; }

  void learn(const Json& row) override {
    if (is_variation(row)) return;
    const std::string_view id = id_of(row);
    const std::string_view sku = cell_of(row, "sku");
    if (!id.empty() && !sku.empty() && is_variable(row)) id_by_sku_.emplace(sku, id);
  }

  std::string group_of(const Json& row) const override {
    if (!is_variation(row)) {
      if (!id_of(row).empty()) return fmt::format("id:{}", id_of(row));
      if (!cell_of(row, "sku").empty() || cell_of(row, "name").empty())
        return std::string(cell_of(row, "sku"));
      return fmt::format("name:{}", cell_of(row, "name"));
    }
    const std::string_view parent = cell_of(row, "parent");
    const auto found = id_by_sku_.find(as_absl(parent));
    return found == id_by_sku_.end() ? std::string(parent) : "id:" + found->second;
  }

  std::string assemble(Rows rows) override {
    const auto found = std::ranges::find_if(rows, [](const Json* row) { return !is_variation(*row); });
    if (found == rows.end()) {
      throw Problem(
          Fault::Invalid, "no_parent",
          fmt::format("the variation's parent {} is not in the file", quoted(cell_of(*rows[0], "parent"))));
    }
    const Json& parent = **found;
    Fields item = fields_of(parent);
    std::vector<Variant> variants;
    for (const Json* row : rows) {
      if (!is_variation(*row) && row != &parent)
        throw Problem(Fault::Invalid, "repeated_id",
                      fmt::format("two products are {}", quoted(group_of(parent))));
      // A variation that is switched off is not sold. Those of a draft are exported as drafts.
      const bool is_of_draft = cell_of(*row, "published") == "-1" && !is_published(parent);
      if (row != &parent && (is_published(*row) || is_of_draft)) variants.push_back(variant_of(*row));
    }
    for_each_attribute(parent, [&](std::string_view name, std::string_view text) {
      const std::string property = option(name);
      const auto sets_it = [&](const Variant& variant) { return !variant.fields.text(property).empty(); };
      if (!variants.empty() && std::ranges::all_of(variants, sets_it)) return item.set_text(property, "");
      const std::vector<std::string> values =
          split_at(text, text.find(" | ") != std::string_view::npos ? '|' : ',');
      values.size() == 1 ? item.set_text(property, values[0]) : item.set_list(property, values);
    });
    const bool is_hidden =
        !is_published(parent) || is_one_of(cell_of(parent, "visibility_in_catalog"), {"hidden"});
    if (parent.find("published") != nullptr || is_hidden) item.set_flag("hidden", is_hidden);
    hidden += is_hidden;
    set_id(item, parent);
    if (rows.size() > 1 || !is_variable(parent)) return write_item(std::move(item), variants, numbers());
    keep_variants(item);
    return write_item(item);
  }

  std::string_view summary() const override {
    return "a WooCommerce export: ID, or else SKU -> id, variations -> sku overrides, attributes -> facets, "
           "regular price -> price, images -> image_url and images";
  }

 private:
  void set_id(Fields& item, const Json& parent) {
    // Under another name, the user's column is still there for the plan to find.
    if (!id_column_.empty() && id_column_ != "id") return;
    std::string_view id = id_of(parent);
    if (id.empty() && id_column_.empty()) id = cell_of(parent, "sku");
    if (id.empty() && id_column_.empty() && !cell_of(parent, "name").empty()) {
      id = cell_of(parent, "name");
      ++remarks["products with neither an ID nor a SKU, whose name is their id"];
    }
    item.set_text("id", id);
    item.values.erase("woocommerce_id");
  }

  /// A parent that comes alone says nothing about its variations, nor about what the product has from them.
  void keep_variants(Fields& item) {
    ++remarks["variable products with no variation in the file, which keep the variants that they have"];
    JsonWriter kept;
    kept.begin_object();
    for (const char* name : {"price", "sale_price", "sale_start", "sale_end", "stock", "available"}) {
      if (!item.text(name).empty()) continue;
      item.values.erase(name);
      kept.member(name, false);
    }
    item.values[std::string(kReplaces)] = {kept.end_object().take()};
  }

  /// A data frame writes a column of whole numbers with `.0`, if it has a gap.
  static std::string_view id_of(const Json& row) {
    const std::string_view id = cell_of(row, "id");
    return id.ends_with(".0") ? id.substr(0, id.size() - 2) : id;
  }

  static bool is_variation(const Json& row) {
    return absl::StartsWithIgnoreCase(as_absl(cell_of(row, "type")), "variation");
  }
  static bool is_variable(const Json& row) {
    return absl::StrContains(absl::AsciiStrToLower(as_absl(cell_of(row, "type"))), "variable");
  }
  /// 0 is private, and -1 a draft.
  static bool is_published(const Json& row) {
    const std::string_view published = cell_of(row, "published");
    return published.empty() || read_flag(published) == true;
  }

  static void for_each_attribute(const Json& row, const auto& visit) {
    for (const Json& cell : row) {
      if (!cell.key.starts_with("attribute_") || !cell.key.ends_with("_name") || cell.text.empty()) continue;
      const std::string_view stem = cell.key.substr(0, cell.key.size() - 4);
      visit(cell.text, cell_of(row, fmt::format("{}value_s", stem)));
    }
  }

  static Fields fields_of(const Json& row) {
    Fields fields;
    for (const Json& cell : row) {
      const std::string_view name = renamed(cell.key, kWooNames);
      const std::string_view text = trimmed(cell.text);
      if (name.starts_with("attribute_") || name == "parent" || name == "published") continue;
      if (is_one_of(name, {"categories", "tags", "images"})) {
        const std::vector<std::string> values =
            split_at(absl::StrReplaceAll(as_absl(text), {{"&amp;", "&"}}), ',');
        fields.set_list(name == "categories" ? "category" : name, values);
        if (name == "images") fields.set_text("image_url", values.empty() ? "" : values[0]);
      } else if (name.ends_with("description")) {
        // WooCommerce writes a line break as \n, and a real \n as \\n.
        fields.set_text(name, absl::StrReplaceAll(as_absl(text), {{"\\\\n", "\\n"}, {"\\n", "\n"}}));
      } else if (name == "date_sale_price_ends") {
        fields.set_text("sale_end", end_of_sale(text));
      } else if (name == "stock" && text == "parent") {
        fields.set_text(name, "");
      } else if (const auto flag = read_flag(text);
                 flag && is_one_of(name, {"in_stock", "is_featured", "sold_individually",
                                          "allow_customer_reviews"})) {
        fields.set_flag(name == "in_stock" ? "available" : name, *flag);
      } else if (name == "backorders_allowed") {
        // Its third value is "notify".
        text.empty() ? fields.set_text(name, "") : fields.set_flag(name, read_flag(text) != false);
      } else {
        fields.set(name == "in_stock" ? "available" : name, cell);
      }
    }
    return fields;
  }

  Variant variant_of(const Json& row) {
    Variant variant{std::string(cell_of(row, "sku")), {}, fields_of(row)};
    for (const char* name : {"sku", "type", "woocommerce_id", "images", "is_featured",
                             "visibility_in_catalog", "allow_customer_reviews", "sold_individually"}) {
      variant.fields.values.erase(name);
    }
    if (variant.fields.text("tax_class") == "parent") variant.fields.values.erase("tax_class");
    for_each_attribute(row, [&](std::string_view name, std::string_view text) {
      if (text.empty()) return;
      variant.options.push_back(absl::StrReplaceAll(as_absl(text), {{"\\,", ","}}));
      variant.fields.set_text(option(name), variant.options.back());
    });
    return variant;
  }

  std::string id_column_;
  absl::flat_hash_map<std::string, std::string> id_by_sku_;
};

}  // namespace

std::unique_ptr<Layout> shopify_layout() { return std::make_unique<Shopify>(); }

std::unique_ptr<Layout> woocommerce_layout(std::string id_column) {
  return std::make_unique<WooCommerce>(std::move(id_column));
}

}  // namespace skua::importing
