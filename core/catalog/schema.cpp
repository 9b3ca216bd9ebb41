#include "core/catalog/schema.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"

namespace skua {
namespace {

constexpr FindSettings searched(double weight) { return {.searchable = true, .weight = weight}; }
constexpr FindSettings kStored{};
constexpr FindSettings kFiltered{.filterable = true};
constexpr FindSettings kFaceted{.filterable = true, .facetable = true};
constexpr FindSettings kRanged{.filterable = true, .facetable = true, .sortable = true};
constexpr FindSettings kCode{.searchable = true, .filterable = true, .sortable = true};
constexpr FindSettings kTitle{.searchable = true, .weight = 3, .sortable = true};
constexpr FindSettings kLabel{.searchable = true, .weight = 2, .filterable = true, .facetable = true};

struct Builtin {
  PropertyNo number;
  Tag type = Tag::String;
  FindSettings find = kStored;
  Origin origin = Origin::Canonical;
};

std::vector<Builtin> builtins(ItemType type) {
  switch (type) {
    case ItemType::Product:
      return {{prop::kDescription, Tag::String, searched(1)},
              {prop::kBrand, Tag::String, kLabel},
              {prop::kPrice, Tag::Decimal, kRanged},
              {prop::kSalePrice, Tag::Decimal, kRanged},
              {prop::kSaleStart, Tag::Datetime},
              {prop::kSaleEnd, Tag::Datetime},
              {prop::kCurrency},
              {prop::kStock, Tag::Integer, kRanged},
              {prop::kAvailable, Tag::Boolean, kRanged},
              {prop::kHidden, Tag::Boolean},
              {prop::kCategories, Tag::String, kFaceted},
              {prop::kGtin, Tag::String, kCode},
              {prop::kImageUrl},
              {prop::kLinkUrl},
              {prop::kEffectivePrice, Tag::Decimal, kRanged, Origin::Derived},
              {prop::kOnSale, Tag::Boolean, kRanged, Origin::Derived},
              {prop::kMinPrice, Tag::Decimal, kRanged, Origin::Derived},
              {prop::kMaxPrice, Tag::Decimal, kRanged, Origin::Derived},
              {prop::kCategoryPaths, Tag::String, kFaceted, Origin::Derived}};
    case ItemType::Category:
      return {{prop::kParentId, Tag::String, kFiltered},
              {prop::kPath, Tag::String, kStored, Origin::Derived}};
    case ItemType::Content:
      return {{prop::kDescription, Tag::String, searched(1)},
              {prop::kTags, Tag::String, kLabel},
              {prop::kHidden, Tag::Boolean},
              {prop::kImageUrl},
              {prop::kLinkUrl}};
    case ItemType::Region:
      return {{prop::kCurrencyCode, Tag::String, kFaceted},
              {prop::kLanguage, Tag::String, kFaceted},
              {prop::kLocation, Tag::Geo, {.filterable = true, .sortable = true}}};
  }
  return {};
}

Property define(const Builtin& builtin) {
  const PropertyNo number = builtin.number;
  return {.name = std::string(prop::kNames[number]),
          .number = number,
          .origin = builtin.origin,
          .type = builtin.type,
          .list = number == prop::kCategories || number == prop::kCategoryPaths || number == prop::kTags,
          .required = number == prop::kId,
          .is_public = true,
          .default_value = {},
          .find = builtin.find};
}

}  // namespace

ItemType parse_item_type(std::string_view name) {
  for (const ItemType type : kItemTypes) {
    if (name_of(type) == name) return type;
  }
  throw invalid("itemType",
                fmt::format("{} is not an item type: {}", quoted(name), fmt::join(kItemTypeNames, ", ")));
}

Schema::Schema(ItemType type) : type_(type) {
  put(define({prop::kId, Tag::String, kCode}));
  put(define({prop::kName, Tag::String, kTitle}));
  for (const Builtin& builtin : builtins(type)) put(define(builtin));
}

void Schema::put(Property property) {
  remove(property.name);
  const auto added = std::make_shared<const Property>(std::move(property));
  if (by_number_.size() <= added->number) by_number_.resize(added->number + 1);
  by_number_[added->number] = added;
  by_name_.emplace(added->name, added.get());
  if (added->number != prop::kId && (added->required || added->default_value.view())) {
    with_rules_.push_back(added.get());
  }
}

void Schema::remove(std::string_view name) {
  const Property* old = find(name);
  if (old == nullptr) return;
  by_name_.erase(as_absl(name));
  std::erase(with_rules_, old);
  by_number_[old->number] = nullptr;
}

}  // namespace skua
