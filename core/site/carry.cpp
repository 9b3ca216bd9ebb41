#include "core/site/carry.hpp"

#include <fmt/format.h>

#include <map>

#include "core/engine/render.hpp"
#include "core/engine/slice.hpp"
#include "core/engine/walk.hpp"
#include "core/site/converter.hpp"

namespace skua {
namespace {

/// The steps of one write, as they are found. Values are views into the item.
class Remains {
 public:
  void clear(std::string_view key) {
    steps_[std::string(key)].clears = true;
    // A field set's values are in the item's own layer, which is looked at only if it has a step.
    if (key.starts_with(key::kFieldSet)) steps_.try_emplace(std::string(key::kBase));
  }

  void set(std::string_view key, PropertyNo property, const Value& value) {
    steps_[std::string(key)].cells[property] = value;
    if (!value) return;
    // A later write has taken over the cells which say that this layer, and those it is part of, exist.
    const auto exists = [&](std::string_view layer) {
      steps_[std::string(layer)].cells[prop::kId] = Value::of(true);
    };
    exists(key);
    exists(key::kBase);
    if (key::in_region(key)) exists(std::string(key.substr(0, key::kNumberedSize)).append(key::kBase));
  }

  void for_each_layer(auto&& visit) const {
    for (const auto& [key, step] : steps_) {
      if (const auto mark = step.cells.find(prop::kId); mark != step.cells.end() && mark->second) visit(key);
    }
  }

  /// `convert(key, property, value)` gives the value to write, or nothing to leave the cell out.
  std::string encode(auto&& convert) const {
    std::string encoded;
    std::string cells;
    for (const auto& [key, step] : steps_) {
      cells.clear();
      CellWriter out(cells);
      for (const auto& [property, value] : step.cells) {
        if (const std::optional<Value> converted = convert(key, property, value))
          out.put(property, *converted);
      }
      put_step(encoded, key, {step.clears, cells});
    }
    return encoded;
  }

  std::string encode() const {
    return encode([](std::string_view, PropertyNo, const Value& value) { return std::optional(value); });
  }

 private:
  struct Parts {
    bool clears = false;
    std::map<PropertyNo, Value> cells;
  };
  std::map<std::string, Parts> steps_;
};

/// Sorts an item's values and floors by the live write that left them.
class LiveWrites {
 public:
  LiveWrites(const Item& item, TickRange ticks, const Names& names)
      : ticks_(ticks), names_(names), floors_(names) {
    look_through(item, item.head);
    for (const Chunk& chunk : item.offers) look_through(item, chunk);
  }

  /// By live tick, version and last write, which is the order in which to apply them.
  std::map<std::tuple<Tick, int64_t, Tick>, Remains> writes;
  /// A live PUT or delete has been since the range began, so the item need not be in the other snapshot.
  bool stand_alone = false;

  std::map<std::string, int64_t> layers_of(const Remains& write, int64_t version) const {
    std::map<std::string, int64_t> layers;
    if (version == kUnversioned) return layers;
    write.for_each_layer([&](const std::string& key) { layers[key] = existence_.at(key); });
    if (std::ranges::all_of(layers, [&](const auto& layer) { return layer.second == version; }))
      layers.clear();
    return layers;
  }

 private:
  Remains& write_of(const Stamp& stamp) { return writes[{stamp.live, stamp.version, stamp.written}]; }

  void look_through(const Item& item, const Chunk& chunk) {
    for (PairReader pair(chunk.bytes()); pair; ++pair) {
      const std::string_view key = pair.key();
      const Layer layer = pair.layer();
      const Stamp floor = floors_.move_to(key).join(layer.floor);
      floors_.add(key, layer.floor, false);
      stand_alone |= key <= key::kBase && layer.floor.live >= ticks_.first;
      const bool is_field_set = key.starts_with(key::kFieldSet);
      if (is_field_set) sets_.emplace_back(key::number_in(key), floor);
      if (layer.floor && ticks_.has(floor.live)) {
        write_of(floor).clear(key);
        if (layer.exists() || (is_field_set && item.exists))
          write_of(floor).set(is_field_set ? key::kBase : key, prop::kId, Value::of(true));
      }
      if (key == key::kBase) add_absent_in_sets(layer);
      for (CellReader cell(layer.cells); cell && cell->property != kDropMark; ++cell) {
        const Stamp stamp = cell->stamp.join(floors_.over(cell->property));
        if (cell->property == prop::kId) existence_[key] = stamp.version;
        if (ticks_.has(stamp.live)) write_of(stamp).set(key, cell->property, cell->value);
      }
    }
  }

  /// An absent property may have its version from one floor and its last write from another.
  void add_absent_in_sets(const Layer& base) {
    for (const auto& [number, floor] : sets_) {
      const std::string_view bitmap = names_.name(NameKind::FieldSet, number);
      for (PropertyNo property = 1; property < bitmap.size() * 8; ++property) {
        if (!field_set_has(bitmap, property)) continue;
        const Stamp stamp = floors_.over(property);
        if (stamp != floor && stamp.version != kUnversioned && ticks_.has(stamp.live) && !base.get(property))
          write_of(stamp).set(key::kBase, property, {});
      }
    }
  }

  TickRange ticks_;
  const Names& names_;
  Floors floors_;
  absl::flat_hash_map<std::string_view, int64_t> existence_;
  std::vector<std::pair<FieldSetNo, Stamp>> sets_;
};

/// A failed record that, sent as a PATCH, does what the steps do.
Rejection rejection_of(const CarriedWrite& write, std::string_view steps, const Problem& problem,
                       const Names& names) {
  JsonWriter out;
  write_changes(out, write.id, steps, {}, names);
  std::string text = out.take();
  if (write.version != kUnversioned) text.insert(1, fmt::format(R"("_version":{},)", write.version));
  Rejection rejection = make_rejection({.text = text, .key = {}}, write.id, problem);
  if (write.is_late) rejection.received = write.written;
  return rejection;
}

std::string creation_of(std::string_view key) {
  std::string mark;
  CellWriter(mark).put(prop::kId, Value::of(true));
  std::string steps;
  put_step(steps, key, {false, mark});
  return steps;
}

class Gatherer {
 public:
  Gatherer(const Schema& from, const SchemaPtr& to, const Names& names)
      : to_(to), names_(names), converter_(from, to ? *to : from) {
    carriage_.type = from.item_type();
  }

  void add(const Item& item, TickRange ticks) {
    const LiveWrites live(item, ticks, names_);
    for (const auto& [stamp, remains] : live.writes) {
      const auto [tick, version, written] = stamp;
      CarriedWrite write{item.id, version,
                         tick,    live.stand_alone,
                         {},      live.layers_of(remains, version),
                         written, written < ticks.late_before};
      carriage_.end = ticks.end;
      if (to_) {
        convert(remains, write);
        bytes_ += write.steps.size();
        carriage_.writes.push_back(std::move(write));
      } else if (item.exists) {
        const Problem problem(Fault::Conflict, "no_collection",
                              "the new snapshot does not hold this item type");
        carriage_.misfits.push_back(rejection_of(write, remains.encode(), problem, names_));
      }
    }
  }

  size_t size() const { return carriage_.writes.size() + carriage_.misfits.size(); }
  bool is_full() const { return size() >= Slice::kMaxRecords || bytes_ >= Slice::kMaxBytes; }

  Carriage take() {
    bytes_ = 0;
    return std::exchange(carriage_, {carriage_.type, {}, {}});
  }

 private:
  /// The values that fit are carried even if others do not, so that no price is lost over another property.
  void convert(const Remains& remains, CarriedWrite& write) {
    Remains misfits;
    std::optional<Problem> cause;
    write.steps = remains.encode([&](std::string_view key, PropertyNo number, const Value& value) {
      // The write must not raise the version at which its layer exists.
      const auto layer =
          number == prop::kId && value ? write.layers.find(std::string(key)) : write.layers.end();
      if (layer != write.layers.end() && layer->second < write.version) return std::optional<Value>();
      try {
        return fit(number, value);
      } catch (const Problem& problem) {
        misfits.set(key, number, value);
        if (!cause) cause = problem;
        return std::optional<Value>();
      }
    });
    if (cause) carriage_.misfits.push_back(rejection_of(write, misfits.encode(), *cause, names_));
  }

  std::optional<Value> fit(PropertyNo number, const Value& value) {
    if (to_->find(number) != nullptr) return value ? converter_.convert(number, value) : value;
    if (!value) return std::nullopt;
    const std::string name(names_.name(NameKind::Property, number));
    throw Problem(Fault::Invalid, "undefined_property",
                  fmt::format("{} is not defined in the new snapshot", quoted(name)), name);
  }

  const SchemaPtr& to_;
  const Names& names_;
  Converter converter_;
  Carriage carriage_;
  size_t bytes_ = 0;
};

}  // namespace

void gather_live_writes(const Store& store, TickRange ticks, const Schemas& from, const Schemas& to,
                        const std::function<void(Carriage)>& take) {
  for (const ItemType type : kTypesByDependence) {
    if (!from[type]) continue;
    Gatherer gatherer(*from[type], to[type], store.names());
    store.for_each_slot(type, [&](const Slot& slot) {
      if (std::max(slot.item->written, slot.repeated) < ticks.first) return;
      gatherer.add(*slot.settled(), ticks);
      if (gatherer.is_full()) take(gatherer.take());
    });
    if (gatherer.size() > 0) take(gatherer.take());
  }
}

Plan plan_carriage(Workbench& bench, const Carriage& carriage, const BatchInfo& batch, Micros now) {
  size_t edits = 2 * carriage.stamps.size();
  for (const CarriedWrite& write : carriage.writes) edits += 1 + write.layers.size();
  Draft draft(bench, carriage.type, batch, now, edits);
  WriteHead& head = draft.head();
  head.rejections = carriage.misfits;
  head.synced = carriage.synced;
  for (const CarriedWrite& write : carriage.writes) {
    const auto number = [&] { return bench.overlay.number_of(carriage.type, write.id); };
    const ItemPtr item = bench.overlay.slot(carriage.type, number()).item;
    try {
      if (!write.stands_alone && !exists(item)) {
        throw Problem(Fault::NotFound, "unknown_id",
                      fmt::format("the new snapshot has no {} with the id {} to patch",
                                  name_of(carriage.type), quoted(write.id)),
                      "id");
      }
      const auto apply = [&](int64_t version, std::string_view steps) {
        return draft.edit(number(),
                          {.version = version,
                           .id = write.id,
                           .steps = steps,
                           .written = write.written,
                           .is_late = write.is_late,
                           .carried = write.live},
                          {});
      };
      for (const auto& [key, version] : write.layers) {
        if (!item || !item->layer(key).exists()) apply(version, creation_of(key));
      }
      count(apply(write.version, write.steps), head.counts);
    } catch (const Problem& problem) {
      if (problem.fault() == Fault::Damaged) throw std::runtime_error(problem.what());
      head.rejections.push_back(rejection_of(write, write.steps, problem, bench.overlay.names()));
    }
  }
  for (const CarriedStamp& stamp : carriage.stamps) {
    const auto number = [&] { return bench.overlay.number_of(carriage.type, stamp.id); };
    if (number() == kNoItem) {
      // A tombstone to hold the stamps, which is itself too old to stop anything.
      Edit edit = deletion(stamp.id);
      edit.written = 1;
      draft.edit(kNoItem, edit, {});
    }
    draft.stamp(number(), stamp.steps, stamp.written);
  }
  for (uint64_t position = 0; Rejection & rejection : head.rejections) {
    rejection.position = ++position;
    if (rejection.received == 0) rejection.received = std::min(carriage.end, head.first_tick + head.entries);
  }
  Counts& counts = head.counts;
  counts.rejected = head.rejections.size();
  counts.received = counts.changed + counts.unchanged + counts.stale + counts.rejected;
  return draft.finish();
}

}  // namespace skua
