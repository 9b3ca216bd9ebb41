#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/engine/planner.hpp"
#include "core/engine/render.hpp"

namespace skua::test {

/// The engine without actors or files: one snapshot that holds all four item types, and commits at once.
class Catalog {
 public:
  Catalog() {
    for (const ItemType type : kItemTypes) schemas[type] = std::make_shared<Schema>(type);
  }

  /// Adds a custom property. Its number is filled in.
  void define(Property property, ItemType type = ItemType::Product) {
    property.number = names->intern(NameKind::Property, property.name);
    auto schema = std::make_shared<Schema>(*schemas[type]);
    schema->put(std::move(property));
    schemas[type] = schema;
  }

  /// The plan's `replaced` lists the items to fetch from `store` for a sink.
  Plan put(const std::string& body, ItemType type = ItemType::Product) {
    return write(slice(Method::Put, body, type));
  }
  Plan patch(const std::string& body, ItemType type = ItemType::Product) {
    return write(slice(Method::Patch, body, type));
  }

  Slice slice(Method method, const std::string& body, ItemType type = ItemType::Product,
              const std::vector<std::string>& fields = {}) {
    Slice slice;
    slice.body = std::make_shared<std::string>(body);
    slice.batch.live = true;
    slice.rules = {method, schemas[type], store.regions(), {}, {}};
    if (!fields.empty()) {
      std::string bitmap;
      for (const std::string& field : fields) field_set_add(bitmap, schemas[type]->find(field)->number);
      const FieldSetNo number = names->intern(NameKind::FieldSet, bitmap);
      slice.rules.only = FieldSet{number, names->name(NameKind::FieldSet, number)};
      slice.batch.field_set = number + 1;
    }
    std::vector<RawRecord> records;
    for (Splitter splitter(*slice.body); const auto record = splitter.next();) records.push_back(*record);
    prepare(slice, records, store);
    return slice;
  }

  Plan write(const Slice& slice) { return commit(plan_write(bench, slice, now)); }

  /// Runs a sweep to its end. `now += ...; run(sweep_sales())` starts and ends sales.
  std::vector<Plan> run(const Sweep& sweep) {
    std::vector<Plan> plans;
    for (bool done = false; !done;) {
      SweepStep step = sweep(bench, now);
      if (step.plan) plans.push_back(commit(std::move(*step.plan)));
      done = step.done;
    }
    return plans;
  }

  Plan commit(Plan plan) {
    log.push_back({log.size() + 1, RecordKind::Write, 1, plan.time, encode(plan.head), plan.body});
    bench.overlay.seal();
    bench.overlay.commit(log.size());
    return plan;
  }

  /// The item as View shows it, or "null".
  std::string view(std::string_view id, ItemType type = ItemType::Product) const {
    const ItemPtr item = store.find(type, id);
    if (!exists(item)) return "null";
    JsonWriter out;
    write_item(out, *item, type, *store.categories(), *store.regions(), *names);
    return out.take();
  }

  /// 2027-01-01T00:00:00Z.
  Micros now = 1'798'761'600 * kSecond;
  std::shared_ptr<Names> names = std::make_shared<Names>();
  Schemas schemas;
  Store store{names};
  Ticks ticks;
  Workbench bench{store, ticks, {}};
  std::vector<LogRecord> log;
};

}  // namespace skua::test
