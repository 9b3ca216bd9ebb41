#pragma once

#include <absl/container/inlined_vector.h>

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/time.hpp"
#include "core/catalog/key.hpp"
#include "core/catalog/layer.hpp"

namespace skua {

/// Reads (key, body) pairs in key order: the layers of a chunk, or the steps of an edit.
class PairReader {
 public:
  explicit PairReader(std::string_view bytes) : in_(bytes) { ++*this; }

  explicit operator bool() const { return valid_; }
  std::string_view key() const { return key_; }
  std::string_view body() const { return body_; }
  Layer layer() const { return Layer::decode(body_); }

  [[gnu::always_inline]] void operator++() {
    valid_ = !in_.done();
    if (!valid_) return;
    key_ = in_.text();
    body_ = in_.text();
  }

 private:
  ByteReader in_;
  std::string_view key_;
  std::string_view body_;
  bool valid_ = false;
};

inline void put_pair(std::string& out, std::string_view key, std::string_view body) {
  put_text(out, key);
  put_text(out, body);
}

/// An immutable run of layers, shared between the versions of an item that did not change it.
class Chunk {
 public:
  Chunk() = default;
  /// `has_sale` says whether any layer has a sale price or bound.
  Chunk(std::string_view pairs, bool has_sale);

  std::string_view bytes() const { return {bytes_.get(), size_}; }
  bool has_sale() const { return has_sale_; }
  /// Only for a chunk of offers.
  RegionNo first_region() const { return first_region_; }
  /// Whether both are the same memory, which proves that nothing in it changed.
  bool same_as(const Chunk& other) const { return bytes_ == other.bytes_; }

 private:
  // NOLINTNEXTLINE(*-avoid-c-arrays): one allocation for the count and the bytes.
  std::shared_ptr<const char[]> bytes_;
  uint32_t size_ = 0;
  RegionNo first_region_ : 24 = 0;
  bool has_sale_ : 1 = false;
};

/// One immutable version of an item, or the tombstone of a deleted one. Safe to read from any thread.
/// Layers and values are views into it.
struct Item {
  std::string id;
  /// The time at which its sales were last looked at. Derived prices use this, not the wall clock.
  Micros clock = 0;
  /// The last write that named it, and the last that changed it, where its history starts.
  Tick written = 0;
  Tick changed : 63 = 0;
  /// A bit, so that an item and its reference counts fit in 128 bytes.
  bool exists : 1 = false;
  /// Every layer outside a region.
  Chunk head;
  /// The layers of regions, in order. A region is never split, so one store's price rewrites one small chunk.
  absl::InlinedVector<Chunk, 1> offers;

  Layer base() const { return layer(key::kBase); }
  Layer sku(std::string_view name) const { return layer(key::named(key::kSku, name)); }
  Layer lang(std::string_view name) const { return layer(key::named(key::kLang, name)); }
  Layer layer(std::string_view key) const;

  /// Calls `visit(name, Layer)` for each variant, or each language.
  void for_each_sku(auto&& visit) const { for_each_named(key::kSku, visit); }
  void for_each_lang(auto&& visit) const { for_each_named(key::kLang, visit); }

  /// Calls `visit(RegionNo, sku, Layer)` for each offer in a chunk. A region's own layer has an empty sku,
  /// and comes before those of its variants.
  static void for_each_offer(const Chunk& chunk, auto&& visit) {
    for (PairReader pair(chunk.bytes()); pair; ++pair) {
      const Layer layer = pair.layer();
      if (layer.exists()) visit(key::number_in(pair.key()), key::name_in(pair.key()), layer);
    }
  }

  /// Calls `visit(sku, Layer)` in the same way, for one region.
  void for_each_offer_in(RegionNo region, auto&& visit) const {
    for (PairReader pair(chunk_of(region)); pair && key::number_in(pair.key()) <= region; ++pair) {
      if (key::number_in(pair.key()) != region) continue;
      const Layer layer = pair.layer();
      if (layer.exists()) visit(key::name_in(pair.key()), layer);
    }
  }

  /// The bytes of the chunk where a region's layers are, if it has any.
  std::string_view chunk_of(RegionNo region) const;

 private:
  void for_each_named(std::string_view group, auto&& visit) const {
    for (PairReader pair(head.bytes()); pair; ++pair) {
      if (!pair.key().starts_with(group)) continue;
      const Layer layer = pair.layer();
      if (layer.exists()) visit(key::name_in(pair.key()), layer);
    }
  }
};

using ItemPtr = std::shared_ptr<const Item>;

/// Whether there is an item, and not nothing or a tombstone.
inline bool exists(const ItemPtr& item) { return item != nullptr && item->exists; }

}  // namespace skua
