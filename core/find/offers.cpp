#include "core/find/offers.hpp"

#include <cstring>
#include <utility>

namespace skua::find {
namespace {

constexpr RegionNo kNoRegion = std::numeric_limits<RegionNo>::max();

/// In whole blocks, so it may fall a little short.
size_t common_prefix(std::string_view left, std::string_view right) {
  constexpr size_t kBlock = 32;
  const size_t most = std::min(left.size(), right.size());
  size_t same = 0;
  while (same + kBlock <= most && std::memcmp(&left[same], &right[same], kBlock) == 0) same += kBlock;
  return same;
}

/// Reads an item's offers a region at a time.
class RegionReader {
 public:
  explicit RegionReader(const Item* item) {
    if (item != nullptr) chunks_ = {item->offers.data(), item->offers.size()};
  }

  /// kNoRegion at the end.
  RegionNo region() const {
    if (!rest_.empty()) return key::number_in(ByteReader(rest_).text());
    return chunks_.empty() ? kNoRegion : chunks_.front().first_region();
  }

  /// The layers of the next region.
  std::string_view take() {
    const RegionNo wanted = region();
    open_chunk();
    const std::string_view from = rest_;
    for (ByteReader in(rest_); !in.done() && key::number_in(in.text()) == wanted; rest_ = in.rest())
      in.text();
    return from.substr(0, from.size() - rest_.size());
  }

  /// Moves both past the chunks that they share, and then past the regions that have the same bytes.
  void skip_shared_with(RegionReader& other) {
    if (rest_ != other.rest_) return;
    rest_ = other.rest_ = {};
    const auto shared = std::ranges::mismatch(chunks_, other.chunks_, &Chunk::same_as);
    chunks_ = {shared.in1, chunks_.end()};
    other.chunks_ = {shared.in2, other.chunks_.end()};
    if (chunks_.empty() || other.chunks_.empty()) return;
    open_chunk();
    other.open_chunk();
    // A region is the same in both if all is the same up to the key of the next.
    const size_t same = common_prefix(rest_, other.rest_);
    size_t skipped = 0;
    RegionNo current = kNoRegion;
    for (ByteReader in(rest_); !in.done(); in.text()) {
      const size_t start = rest_.size() - in.rest().size();
      const RegionNo next = key::number_in(in.text());
      if (rest_.size() - in.rest().size() > same) break;
      if (std::exchange(current, next) != next) skipped = start;
    }
    rest_.remove_prefix(skipped);
    other.rest_.remove_prefix(skipped);
  }

 private:
  void open_chunk() {
    if (!rest_.empty()) return;
    rest_ = chunks_.front().bytes();
    chunks_ = chunks_.subspan(1);
  }

  std::span<const Chunk> chunks_;
  std::string_view rest_;
};

void set_pricing(Offer& offer, PropertyNo property, const Value& value) {
  const Key key = Key::of(value);
  if (property == prop::kPrice && !key.exact) {
    offer.price = key.number;
  } else if (property == prop::kStock && std::abs(key.number) <= std::numeric_limits<int32_t>::max()) {
    offer.stock = static_cast<int32_t>(key.number);
    offer.sets_stock = true;
  } else if (property == prop::kAvailable) {
    offer.available = value.is_true();
    offer.sets_available = true;
  } else {
    offer.is_intricate = true;
  }
}

std::optional<Offer> read_offer(ItemType type, std::string_view layers,
                                absl::flat_hash_set<PropertyNo>& others) {
  std::optional<Offer> offer;
  for (PairReader pair(layers); pair; ++pair) {
    const bool of_variant = !key::name_in(pair.key()).empty();
    pair.layer().for_each([&](PropertyNo property, const Value& value) {
      if (!offer) offer.emplace();
      if (!is_pricing(type, property)) {
        offer->sets_others = true;
        others.insert(property);
      } else if (of_variant) {
        offer->is_intricate = true;
      } else {
        set_pricing(*offer, property, value);
      }
    });
  }
  return offer;
}

/// Bytes that are equal where the searched values of some layers are.
std::string text_in(const Schema& schema, std::string_view layers) {
  std::string text;
  for (PairReader pair(layers); pair; ++pair) {
    pair.layer().for_each([&](PropertyNo property, const Value& value) {
      if (!is_searched(*schema.find(property))) return;
      put_text(text, pair.key());
      CellWriter(text).put(property, value);
    });
  }
  return text;
}

}  // namespace

Quote Quote::of(const Pricing& pricing, Micros clock) {
  const Key price = Key::of(pricing.price);
  const Key sale_price = Key::of(pricing.sale_price);
  const Key stock = Key::of(pricing.stock);
  return {.price = price.number,
          .sale_price = sale_price.number,
          .stock = stock.number,
          .on_sale = pricing.on_sale(clock),
          .sale_is_ahead = pricing.sale_is_ahead(clock),
          .available = pricing.is_available(),
          .available_is_set = static_cast<bool>(pricing.available),
          .rounded = price.exact || sale_price.exact || stock.exact};
}

bool OfferChanges::add(const Schema& schema, const OfferTable& table, ItemNo number, const Item* before,
                       const Item* after) {
  bool text_differs = false;
  RegionReader old(before);
  RegionReader now(after);
  for (;;) {
    old.skip_shared_with(now);
    const RegionNo region = std::min(old.region(), now.region());
    if (region == kNoRegion) return text_differs;
    const std::string_view old_layers = old.region() == region ? old.take() : "";
    const std::string_view layers = now.region() == region ? now.take() : "";
    if (layers == old_layers) continue;
    changes.push_back({region, number, read_offer(schema.item_type(), layers, properties)});
    const std::optional<Offer>& offer = changes.back().offer;
    if (!table.has_text() && !(offer && offer->sets_others)) continue;
    const std::string text = text_in(schema, layers);
    has_text |= !text.empty();
    text_differs = text_differs || text != text_in(schema, old_layers);
  }
}

OfferTable::Reader::Reader(const OfferTable& table, RegionNo region) {
  if (region < table.regions_.size()) blocks_ = table.regions_[region];
}

void OfferTable::apply(const OfferChanges& changes) {
  properties_.insert(changes.properties.begin(), changes.properties.end());
  has_text_ |= changes.has_text;
  for (const auto& [region, item, offer] : changes.changes) {
    if (regions_.size() <= region) regions_.resize(region + 1);
    std::vector<Block>& blocks = regions_[region];
    if (blocks.size() <= item / kBlockItems) blocks.resize(item / kBlockItems + 1);
    Block& block = blocks[item / kBlockItems];
    // Doubling would leave a third of the table's memory unused.
    if (offer && block.size() == block.capacity()) block.reserve(block.size() + block.size() / 4 + 4);
    const auto place = static_cast<uint16_t>(item % kBlockItems);
    const bool is_last = block.empty() || block.back().place < place;
    auto at = is_last ? block.end() : std::ranges::lower_bound(block, place, {}, &Offer::place);
    const bool present = at != block.end() && at->place == place;
    if (offer) {
      if (!present) at = block.emplace(at);
      *at = *offer;
      at->place = place;
    } else if (present) {
      block.erase(at);
      if (block.empty()) block = Block();
    }
  }
}

}  // namespace skua::find
