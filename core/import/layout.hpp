#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/import/source.hpp"
#include "core/import/spellings.hpp"
#include "core/import/survey.hpp"

/// Files in which several rows make one item.
namespace skua::importing {

/// An object that is being put together.
class Fields {
 public:
  void set(std::string_view name, const Json& value);
  /// Empty text is null.
  void set_text(std::string_view name, std::string_view text);
  void set_flag(std::string_view name, bool flag);
  /// An empty list is null.
  void set_list(std::string_view name, const std::vector<std::string>& texts);
  /// The value's text. Empty if it has none.
  std::string_view text(std::string_view name) const;

  struct Value {
    std::string json = "null";
    std::string text{};
    bool is_null() const { return json == "null"; }
  };
  std::map<std::string, Value, std::less<>> values;
};

struct Variant {
  /// May be empty, or repeat another's.
  std::string sku;
  /// Its options' values, in order.
  std::vector<std::string> options{};
  Fields fields{};
};

/// A record with its variants as `sku` overrides. A variant whose SKU is blank or repeated is keyed by its
/// options. An item with no price or stock of its own gets its cheapest variant's price, and their sum of
/// stock.
std::string write_item(Fields item, const std::vector<Variant>& variants, Convention numbers);
std::string write_item(const Fields& item);

/// Sets `price` and `sale_price` from what is charged, and the price that it is compared with.
void set_prices(Fields& fields, const Json* charged, const Json* compared, Convention numbers);

/// The text of a row's cell, trimmed. Empty if it has none.
std::string_view cell_of(const Json& row, std::string_view column);

/// How the rows of one kind of file make items.
class Layout {
 public:
  virtual ~Layout() = default;

  /// Whether `learn` must see every row before `group_of` sees any.
  virtual bool learns() const { return false; }
  virtual void learn(const Json& /*row*/) {}
  /// Rows that give the same text make one item, wherever they stand. With none, a row stands alone.
  virtual std::string group_of(const Json& row) const = 0;
  /// One record, from a group's rows in the file's order. Throws a Problem if they make none.
  virtual std::string assemble(std::span<const Json* const> rows) = 0;
  /// What it does, for the user.
  virtual std::string_view summary() const = 0;

  /// Sees every row before `assemble` sees any, since to compare two prices takes their decimal mark.
  virtual void see(const Json& row);

  /// The decimal mark that the user named.
  Convention chosen_numbers = Convention::Unknown;
  /// The properties that tell variants apart, as far as `assemble` has come.
  std::set<std::string, std::less<>> options;
  /// How many items it has made hidden.
  uint64_t hidden = 0;
  /// What else the user should hear of, and how many items each concerns.
  std::map<std::string_view, uint64_t> remarks;

 protected:
  /// Notes the option of that name, and gives its property.
  std::string option(std::string_view name);
  Convention numbers() const {
    return chosen_numbers == Convention::Unknown ? prices_.shown() : chosen_numbers;
  }

 private:
  Evidence prices_;
};

/// The property for an option or attribute, which never takes the place of a canonical one.
std::string option_name(std::string_view name);

/// The layout that a file's columns show. nullptr if each row is an item.
std::unique_ptr<Layout> layout_for(const std::vector<std::string>& columns, const Choices& choices);

// For `layout_for`.
std::unique_ptr<Layout> shopify_layout();
std::unique_ptr<Layout> woocommerce_layout(std::string id_column);
std::unique_ptr<Layout> merchant_layout(std::string_view id_column);

/// Rewrites the records that have a `variants` array, the exact column of an export, or a store's latitude
/// and longitude. Others pass as they are.
std::unique_ptr<Source> unfold(std::unique_ptr<Source> source, const Choices& choices);

}  // namespace skua::importing
