#include "core/engine/apply.hpp"

#include "core/catalog/pricing.hpp"
#include "core/engine/walk.hpp"

namespace skua {
namespace {

/// Collects the layers of one chunk, and cuts offers into several when they have outgrown it.
class ChunkBuilder {
 public:
  /// A write copies one chunk and the list of chunks. This size balances the two at a few thousand stores.
  static constexpr size_t kOfferBytes = 1536;

  explicit ChunkBuilder(Item& item) : item_(item), pairs_(buffer()) { pairs_.clear(); }

  void add(std::string_view key, std::string_view layer, bool may_have_sale) {
    if (key::in_region(key)) {
      const RegionNo region = key::number_in(key);
      if (region != region_ && pairs_.size() >= kOfferBytes) finish(false);
      region_ = region;
    }
    put_pair(pairs_, key, layer);
    has_sale_ = has_sale_ || (may_have_sale && sets_sale(Layer::decode(layer)));
  }

  /// Whole regions with no sale, which stay together.
  void add_regions(std::string_view pairs) { pairs_.append(pairs); }

  void finish(bool is_head) {
    if (is_head) {
      item_.head = Chunk(pairs_, has_sale_);
    } else if (!pairs_.empty()) {
      add_offers();
    }
    pairs_.clear();
    has_sale_ = false;
  }

 private:
  static std::string& buffer() {
    thread_local std::string pairs;
    return pairs;
  }

  /// A small remainder joins the chunk before it, or each overflow would leave a chunk of one region behind.
  void add_offers() {
    if (pairs_.size() < kOfferBytes / 2 && !item_.offers.empty() &&
        item_.offers.back().bytes().size() < kOfferBytes * 3 / 2) {
      pairs_.insert(0, item_.offers.back().bytes());
      has_sale_ |= item_.offers.back().has_sale();
      item_.offers.pop_back();
    }
    item_.offers.emplace_back(pairs_, has_sale_);
  }

  Item& item_;
  std::string& pairs_;
  RegionNo region_ = 0;
  bool has_sale_ = false;
};

Item without_layers(const Item& item) {
  return {item.id, item.clock, item.written, item.changed, item.exists, {}, {}};
}

/// Encodes a layer after its step. Stamps that the floors cover are left out, and so is a layer with nothing
/// left.
bool encode_layer(std::string_view key, const Layer& old, const Step& step, const Stamp& stamp,
                  Floors& floors, std::string& out) {
  Stamp floor = step.clears ? old.floor.join(stamp) : old.floor;
  if (floors.move_to(key).covers(floor)) floor = {};
  floors.add(key, floor, false);
  out.clear();
  put_stamp(out, floor);
  CellWriter cells(out);
  pair_cells(old.cells, step.cells, [&](const Cell& stored, const Cell* given) {
    const Value& value = given == nullptr || given->touch ? stored.value : given->value;
    Stamp own = given == nullptr ? stored.stamp : stored.stamp.join(stamp);
    if (floors.over(stored.property).covers(own)) own = {};
    if (value || own) cells.put(stored.property, value, own);
  });
  return out.size() > 1;
}

/// Rebuilds a chunk with `edit(Cell&)` applied to every cell and `edit_floor(Stamp&)` to every floor.
Chunk rewrite(const Chunk& chunk, auto&& edit_floor, auto&& edit) {
  std::string pairs;
  std::string body;
  for (PairReader pair(chunk.bytes()); pair; ++pair) {
    Layer layer = pair.layer();
    edit_floor(layer.floor);
    body.clear();
    put_stamp(body, layer.floor);
    CellWriter out(body);
    for (CellReader stored(layer.cells); stored; ++stored) {
      Cell cell = *stored;
      edit(cell);
      if (cell.value || cell.stamp) out.put(cell.property, cell.value, cell.stamp);
    }
    put_pair(pairs, pair.key(), body);
  }
  return pairs == chunk.bytes() ? chunk : Chunk(pairs, chunk.has_sale());
}

}  // namespace

Item apply(const Item& item, std::string_view steps, const Stamp& stamp, const Names& names) {
  Item next = without_layers(item);
  next.written = stamp.written;
  next.offers.reserve(item.offers.size());
  Floors floors(names);
  ChunkBuilder builder(next);
  thread_local std::string layer;
  for (Walk walk(item, steps); walk.next_chunk();) {
    if (!walk.in_head() && !walk.has_step()) {
      next.offers.push_back(walk.chunk());
      continue;
    }
    const bool had_sale = walk.chunk().has_sale();
    const auto each = [&](std::string_view key, std::string_view stored, const Step* step) {
      if (step != nullptr) {
        if (encode_layer(key, layer_in(stored), *step, stamp, floors, layer)) builder.add(key, layer, true);
        return;
      }
      if (const Stamp floor = Layer::decode(stored).floor) {
        floors.move_to(key);
        floors.add(key, floor, false);
      }
      builder.add(key, stored, had_sale);
    };
    if (walk.in_head() || had_sale || walk.chunk().bytes().size() > ChunkBuilder::kOfferBytes * 3 / 2) {
      walk.pair_up(each);
    } else {
      walk.pair_up_by_region(each, [&](std::string_view pairs) { builder.add_regions(pairs); });
    }
    builder.finish(walk.in_head());
  }
  next.exists = next.base().exists();
  return next;
}

Item restamp(const Item& item, Tick tick) {
  const auto move = [&](Stamp& stamp) {
    if (stamp.written != item.written) return;
    if (stamp.live == item.written) stamp.live = tick;
    stamp.written = tick;
  };
  // A PUT stamps offers only through the floor of all regions, which is in the head.
  Item next = item;
  next.written = tick;
  next.head = rewrite(item.head, move, [&](Cell& cell) { move(cell.stamp); });
  return next;
}

Item convert_values(const Item& item, const std::function<Value(PropertyNo, const Value&)>& convert) {
  const auto convert_chunk = [&](const Chunk& chunk) {
    return rewrite(
        chunk, [](Stamp&) {},
        [&](Cell& cell) {
          if (cell.value && cell.property != prop::kId) cell.value = convert(cell.property, cell.value);
        });
  };
  Item next = without_layers(item);
  next.head = convert_chunk(item.head);
  for (const Chunk& chunk : item.offers) next.offers.push_back(convert_chunk(chunk));
  return next;
}

}  // namespace skua
