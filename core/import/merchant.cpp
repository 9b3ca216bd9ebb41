#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <array>

#include "core/import/shops.hpp"

/// The layout of Google Merchant's feeds.
namespace skua::importing {
namespace {

constexpr auto kMerchantNames = std::to_array<Rename>({
    {"title", "name"},
    {"link", "link_url"},
    {"image_link", "image_url"},
    {"availability", "available"},
    {"summary", "description"},
});

class Merchant : public Layout {
 public:
  explicit Merchant(bool has_groups) : has_groups_(has_groups) {}

  void see(const Json& row) override {
    Layout::see(row);
    if (std::string group = group_of(row); !group.empty()) groups_.insert(std::move(group));
  }

  std::string group_of(const Json& row) const override {
    if (!has_groups_) return {};
    return std::string(
        cell_of(row, row.find("g_item_group_id") != nullptr ? "g_item_group_id" : "item_group_id"));
  }

  std::string assemble(Rows rows) override {
    const std::string group = group_of(*rows[0]);
    if (group.empty()) return lone_item(*rows[0]);
    std::vector<Variant> variants;
    for (const Json* row : rows) {
      Variant& variant = variants.emplace_back(Variant{{}, {}, fields_of(*row)});
      variant.sku = variant.fields.text("id");
      variant.fields.values.erase("id");
      for (const auto& [name, value] : variant.fields.values) {
        if (names_option(name) && !value.is_null()) variant.options.push_back(value.text);
      }
    }
    Fields item;
    const Fields first = variants[0].fields;
    for (const auto& [name, value] : first.values) {
      const auto agrees = [&, &name = name, &value = value](const Variant& variant) {
        const auto found = variant.fields.values.find(name);
        return found != variant.fields.values.end() && found->second.json == value.json;
      };
      const bool is_own =
          names_option(name) || is_one_of(name, {"price", "sale_price", "sale_start", "sale_end", "available",
                                                 "gtin", "mpn", "stock", "quantity"});
      const bool is_shared = !is_own && std::ranges::all_of(variants, agrees);
      const bool describes = is_one_of(name, {"name", "description", "brand", "image_url", "link_url",
                                              "currency", "product_type", "google_product_category"});
      item.values[name] = is_shared || describes ? value : Fields::Value{};
      if (!is_shared) continue;
      for (Variant& variant : variants) variant.fields.values.erase(name);
    }
    item.set_text("id", group);
    return write_item(std::move(item), variants, numbers());
  }

  std::string_view summary() const override {
    if (!has_groups_) return "a Google Merchant feed, each of whose items is a product";
    return "a Google Merchant feed: title -> name, link -> link_url, image_link -> image_url, availability "
           "-> "
           "available, item_group_id -> id with its items as sku overrides, the price's code -> currency";
  }

 private:
  std::string lone_item(const Json& row) {
    const Fields item = fields_of(row);
    if (groups_.contains(as_absl(item.text("id")))) {
      throw Problem(
          Fault::Invalid, "repeated_id",
          fmt::format(
              "the id {} is also the item_group_id of other items, which become the product of that id. "
              "Change one of the two, or add --id id to make each item a product",
              quoted(item.text("id"))),
          "id");
    }
    return has_groups_ && row.find("item_group_id") != nullptr ? write_item(item, {}, numbers())
                                                               : write_item(item);
  }

  Fields fields_of(const Json& row) {
    Fields fields;
    for (const Json& cell : row) {
      const std::string_view name =
          renamed(cell.key.substr(cell.key.starts_with("g_") ? 2 : 0), kMerchantNames);
      const std::string_view text = trimmed(cell.text);
      if (name == "item_group_id" && has_groups_) continue;
      if (name == "sale_price_effective_date") {
        set_sale_dates(fields, text);
      } else if (name == "additional_image_link" && !cell.is_array()) {
        fields.set_list(name, split_links(text));
      } else if (name == "google_product_category" && read_amount(text).any()) {
        fields.set_text("google_product_category_id", text);
      } else {
        fields.set(names_option(name) ? option(name) : name, cell);
      }
    }
    const std::string_view currency = read_amount(fields.text("price")).currency;
    if (currency.size() == 3 && absl::ascii_isupper(currency[2])) fields.set_text("currency", currency);
    return fields;
  }

  /// A comma that no link follows is part of one, as in `w_200,h_200`.
  static std::vector<std::string> split_links(std::string_view text) {
    return split_at(absl::StrReplaceAll(as_absl(text), {{",http", "\nhttp"}, {", http", "\nhttp"}}), '\n');
  }

  /// Two dates with a slash between them, which is the middle one if the dates have slashes too.
  static void set_sale_dates(Fields& fields, std::string_view text) {
    size_t slash = text.find('/');
    for (auto more = std::ranges::count(text, '/') / 2; more > 0; --more) slash = text.find('/', slash + 1);
    if (!text.empty() && slash == std::string_view::npos) {
      throw Problem(Fault::Invalid, "wrong_type",
                    fmt::format("'sale_price_effective_date' must be START/END, not {}", quoted(text)),
                    "sale_price_effective_date");
    }
    fields.set_text("sale_start", trimmed(text.substr(0, slash)));
    fields.set_text("sale_end", text.empty() ? "" : end_of_sale(trimmed(text.substr(slash + 1))));
  }

  bool has_groups_;
  absl::flat_hash_set<std::string> groups_;
};

}  // namespace

std::unique_ptr<Layout> merchant_layout(std::string_view id_column) {
  return std::make_unique<Merchant>(id_column != "id");
}

}  // namespace skua::importing
