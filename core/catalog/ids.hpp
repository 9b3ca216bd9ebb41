#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace skua {

enum class ItemType : uint8_t { Product, Category, Content, Region };

inline constexpr std::array kItemTypes{ItemType::Product, ItemType::Category, ItemType::Content,
                                       ItemType::Region};
/// Each type comes before those that refer to it.
inline constexpr std::array kTypesByDependence{ItemType::Region, ItemType::Category, ItemType::Product,
                                               ItemType::Content};
inline constexpr std::array<std::string_view, 4> kItemTypeNames{"product", "category", "content", "region"};

inline std::string_view name_of(ItemType type) { return kItemTypeNames[static_cast<size_t>(type)]; }

/// Throws a Problem (Invalid) that lists the item types.
ItemType parse_item_type(std::string_view name);

/// One T for each item type.
template <class T>
struct ByType {
  std::array<T, kItemTypes.size()> values{};
  T& operator[](ItemType type) { return values[static_cast<size_t>(type)]; }
  const T& operator[](ItemType type) const { return values[static_cast<size_t>(type)]; }
};

/// An item's dense number among those of its type in one snapshot. Reused once its tombstone expires.
using ItemNo = uint32_t;
/// Dense numbers for names, the same in all of a site's collections and snapshots (see Names).
using PropertyNo = uint32_t;
using RegionNo = uint32_t;
using FieldSetNo = uint32_t;

/// A position in a site's log. The first record is 1.
using Sequence = uint64_t;
/// A site's logical clock: each record of each batch gets a later tick than those decided before it.
using Tick = uint64_t;
/// Snapshots and collections are numbered from 1 in each site, and a number is never used again.
using SnapshotNo = uint32_t;
using CollectionNo = uint32_t;

/// The numbers of the canonical and derived properties. They are stored, so they never change.
/// A custom property of another item type may share a name, and so a number, but not the type.
namespace prop {
enum : uint8_t {
  /// In a layer, this cell says that the layer exists. The id itself is Item::id.
  kId,
  kName,
  kDescription,
  kBrand,
  kPrice,
  kSalePrice,
  kSaleStart,
  kSaleEnd,
  kCurrency,
  kStock,
  kAvailable,
  kHidden,
  kCategories,
  kGtin,
  kImageUrl,
  kLinkUrl,
  kEffectivePrice,
  kOnSale,
  kMinPrice,
  kMaxPrice,
  kCategoryPaths,
  kParentId,
  kPath,
  kCurrencyCode,
  kLanguage,
  kLocation,
  kTags,
};

inline constexpr std::array<std::string_view, kTags + 1> kNames{
    "id",        "name",     "description",     "brand",     "price",     "sale_price", "sale_start",
    "sale_end",  "currency", "stock",           "available", "hidden",    "categories", "gtin",
    "image_url", "link_url", "effective_price", "on_sale",   "min_price", "max_price",  "category_paths",
    "parent_id", "path",     "currency_code",   "language",  "location",  "tags"};
}  // namespace prop

}  // namespace skua
