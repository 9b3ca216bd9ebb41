#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/catalog/ids.hpp"

/// What a column's name says about it.
namespace skua::importing {

/// Lower-case words joined by `_`: "Image Link", "imageLink" and "image-link" all give `image_link`.
std::string plain_name(std::string_view name);

/// The name of a table's column, which is the same in any letter case: "Ship Weight" gives `ship_weight`.
std::string column_name(std::string_view header);

/// Categories for `category_id`, `parent_id` and `name`, regions for `region_id` and `name` with no product.
std::optional<ItemType> type_of_table(const std::vector<std::string>& columns);

/// A canonical property that a column's name usually stands for.
struct Meaning {
  std::string_view property;
  /// Of two columns with one meaning, the lower rank wins. 0 is the property's own name.
  size_t rank = 0;
};

/// The meaning of a plain name. Empty if it has none for this item type.
std::optional<Meaning> usual_meaning(std::string_view plain, ItemType type);

/// Whether the plain name is that of a code, such as a sku or a postcode, which is text even if all digits.
bool names_code(std::string_view plain);
/// Whether the plain name is that of a code that shoppers search for, such as a barcode or a part number.
bool names_product_code(std::string_view plain);
/// Whether the plain name is that of something for the merchant's eyes, such as a cost or a note.
bool names_back_office(std::string_view plain);

/// Whether the plain name is that of a date.
bool names_date(std::string_view plain);

/// Whether the plain name is that of something that variants usually differ in, such as a size.
bool names_option(std::string_view plain);

/// Whether the plain name is that of a category's list of ancestors.
bool names_ancestors(std::string_view plain);

/// The nearest name that a custom property may have.
std::string legal_name(std::string_view name);

/// A member by which a layout says that a record replaces other properties than its file has columns for:
/// `{"sale_price": true, "stock": false}`.
inline constexpr std::string_view kReplaces = "_skua_replaces";

/// Whether a file of that name is a picture or a document that came along with the data.
bool is_attachment(std::string_view name);

/// Whether a member belongs to Skua's own record shape, and is no column.
bool is_envelope(std::string_view key);

/// Whether it is the member in which a failed record says why it failed.
bool is_error_list(std::string_view key);

}  // namespace skua::importing
