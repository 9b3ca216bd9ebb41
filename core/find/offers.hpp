#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "core/catalog/schema.hpp"
#include "core/find/key.hpp"
#include "core/find/resolved.hpp"

/// Prices and stock as plain numbers, changed in place and apart from all text.
namespace skua::find {

/// Whether a property's values are matched against queries. Prices and stock never are.
inline bool is_searched(const Property& property) {
  return property.find.searchable &&
         (property.origin == Origin::Custom || !is_pricing(ItemType::Product, property.number));
}

/// The Pricing of one row.
struct Quote {
  double price = kNoNumber;
  double sale_price = kNoNumber;
  double stock = kNoNumber;
  bool on_sale = false;
  bool sale_is_ahead = false;
  bool available = true;
  /// Whether `available` was set, so that stock has no say.
  bool available_is_set = false;
  /// Whether some number here has more digits than a double tells apart.
  bool rounded = false;

  static Quote of(const Pricing& pricing, Micros clock);
  double effective_price() const { return on_sale ? sale_price : price; }
};

/// What one region sets for one item. It does not depend on the item's own values, so a change to those
/// touches no offer.
struct Offer {
  double price = kNoNumber;
  int32_t stock = 0;
  /// The item's place in its block.
  uint16_t place = 0;
  bool sets_stock : 1 = false;
  bool sets_available : 1 = false;
  bool available : 1 = false;
  /// Its pricing does not fit here, and is read from the item: it has a sale, variants or long numbers.
  bool is_intricate : 1 = false;
  /// It sets some property that is not pricing.
  bool sets_others : 1 = false;

  /// Pricing::overlay, for an offer that is not intricate.
  void overlay(Quote& quote) const;
};

struct OfferChange {
  RegionNo region = 0;
  ItemNo item = 0;
  /// Empty if the offer is gone.
  std::optional<Offer> offer;
};

class OfferTable;

/// The changes to a table, worked out before its lock is taken.
struct OfferChanges {
  std::vector<OfferChange> changes;
  /// The properties other than pricing that these offers set.
  absl::flat_hash_set<PropertyNo> properties;
  /// Whether any of those is searched.
  bool has_text = false;

  /// Adds the difference between two versions of an item, either of which may be nullptr. Reads only the
  /// chunks that they do not share. Gives whether the text in their offers differs.
  bool add(const Schema& schema, const OfferTable& table, ItemNo number, const Item* before,
           const Item* after);
};

/// Every offer, by region and then by item.
class OfferTable {
  using Block = std::vector<Offer>;
  static constexpr ItemNo kBlockItems = 1024;

 public:
  /// Looks up one region's offers, fastest in rising order of item.
  class Reader {
   public:
    Reader(const OfferTable& table, RegionNo region);
    bool empty() const { return blocks_.empty(); }
    /// nullptr if the region sets nothing for the item.
    const Offer* find(ItemNo item);

   private:
    std::span<const Block> blocks_;
    ItemNo last_item_ = std::numeric_limits<ItemNo>::max();
    const Offer* next_ = nullptr;
  };

  void apply(const OfferChanges& changes);
  /// Calls `visit(ItemNo)` for each item from `first` to `last` that has an offer in the region, in rising
  /// order.
  void for_each_item(RegionNo region, ItemNo first, ItemNo last, auto&& visit) const {
    if (region >= regions_.size()) return;
    const std::vector<Block>& blocks = regions_[region];
    for (ItemNo at = first / kBlockItems; at <= last / kBlockItems && at < blocks.size(); ++at) {
      // Each block is an allocation of its own, which no search may have read for long.
      constexpr size_t kAhead = 4;
      constexpr size_t kOffersInLine = 4;
      for (size_t next = 0; at + kAhead < blocks.size() && next < blocks[at + kAhead].size();
           next += kOffersInLine)
        __builtin_prefetch(&blocks[at + kAhead][next]);
      for (const Offer& offer : blocks[at]) {
        const ItemNo item = at * kBlockItems + offer.place;
        if (item >= first && item <= last) visit(item);
      }
    }
  }
  /// Whether any region has ever set this property, which is not pricing.
  bool overrides(PropertyNo property) const { return properties_.contains(property); }
  /// Whether any has ever set a property that is searched.
  bool has_text() const { return has_text_; }

 private:
  std::vector<std::vector<Block>> regions_;
  absl::flat_hash_set<PropertyNo> properties_;
  bool has_text_ = false;
};

inline void Offer::overlay(Quote& quote) const {
  if (!std::isnan(price)) {
    quote.price = price;
    quote.sale_price = kNoNumber;
    quote.on_sale = false;
  }
  if (sets_stock) quote.stock = stock;
  if (sets_stock && !quote.available_is_set) quote.available = stock > 0;
  if (sets_available) quote.available = available;
}

inline const Offer* OfferTable::Reader::find(ItemNo item) {
  if (item / kBlockItems >= blocks_.size()) return nullptr;
  const Block& block = blocks_[item / kBlockItems];
  const Offer* end = block.data() + block.size();
  const ItemNo place = item % kBlockItems;
  constexpr ptrdiff_t kNear = 4;
  const bool is_ahead = item >= last_item_ && item - last_item_ <= place;
  if (!is_ahead || (end - next_ > kNear && next_[kNear].place < place)) {
    next_ = std::ranges::lower_bound(block.data(), end, place, {}, &Offer::place);
  }
  last_item_ = item;
  while (next_ != end && next_->place < place) ++next_;
  return next_ != end && next_->place == place ? next_ : nullptr;
}

}  // namespace skua::find
