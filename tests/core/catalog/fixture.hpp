#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/catalog.hpp"
#include "support/doc.hpp"

namespace skua::test {

/// A catalog with the regions `north` and `south`, and the custom product properties colour, size and extra.
class EngineFixture : public Catalog {
 public:
  EngineFixture() {
    define(custom("colour", Tag::String));
    define(custom("size", Tag::String));
    define(custom("extra", Tag::Json));
    put(R"([{"id": "north"}, {"id": "south"}])", ItemType::Region);
    deltas();
  }

  static Property custom(std::string name, Tag type) {
    Property property;
    property.name = std::move(name);
    property.type = type;
    return property;
  }

  Doc item(std::string_view id, ItemType type = ItemType::Product) const { return Doc(view(id, type)); }

  /// The deltas since the last call: `[{itemType, id, op, changes}]`.
  Doc deltas() {
    JsonWriter out;
    out.begin_array();
    for (; read_ < log.size(); ++read_) {
      const ItemType type = decode<WriteHead>(log[read_].head).type;
      for_each_entry(log[read_].body, [&](uint32_t, const Entry& entry) {
        if (entry.has(Entry::kDelta)) write_delta(out, type, entry);
        return true;
      });
    }
    return Doc(out.end_array().take());
  }

  Doc changes() { return deltas().pluck("changes"); }

 private:
  void write_delta(JsonWriter& out, ItemType type, const Entry& entry) const {
    const bool deletes = entry.has(Entry::kDeletes);
    out.begin_object().member("itemType", name_of(type)).member("id", entry.id);
    out.member("op", deletes ? "delete" : "upsert");
    if (!deletes) {
      write_changes(out.key("changes"), entry.has(Entry::kCreates) ? entry.id : "", entry.steps,
                    decode<Shown>(entry.shown), *names);
    }
    out.end_object();
  }

  size_t read_ = 0;
};

class EngineTest : public testing::Test, public EngineFixture {};

/// The counts that are not zero, and each rejection: "changed=1 rejected=1 A3/price/wrong_type".
inline std::string outcome(const Plan& plan) {
  const Counts& counts = plan.head.counts;
  std::vector<std::string> parts;
  for (const auto& [name, count] : {std::pair{"changed", counts.changed},
                                    {"unchanged", counts.unchanged},
                                    {"stale", counts.stale},
                                    {"rejected", counts.rejected}}) {
    if (count > 0) parts.push_back(fmt::format("{}={}", name, count));
  }
  for (const Rejection& rejection : plan.head.rejections)
    parts.push_back(fmt::format("{}/{}/{}", rejection.id, rejection.property, rejection.code));
  return fmt::format("{}", fmt::join(parts, " "));
}

}  // namespace skua::test
