#include "core/engine/render.hpp"

#include <absl/container/inlined_vector.h>

#include <optional>

#include "core/base/problem.hpp"
#include "core/engine/edit.hpp"

namespace skua {
namespace {

/// Turns layers, given in key order, into the nested objects of an item, with the shown values merged in.
class ItemWriter {
 public:
  ItemWriter(JsonWriter& out, const Names& names, const Shown& shown)
      : out_(out), names_(names), shown_(shown.begin()), shown_end_(shown.end()) {
    out_.begin_object();
  }

  /// `patching` writes a cell without a value as null, rather than leave it out.
  void layer(std::string_view key, std::string_view cells, bool patching) {
    show_before(key);
    if (is_skipped(key)) return;
    for (CellReader cell(cells); cell; ++cell) {
      if (cell->touch || (!cell->value && !patching)) continue;
      if (cell->property != prop::kId) {
        if (!show_through(key, cell->property)) write(key, cell->property, cell->value);
      } else if (cell->value) {
        enter(key);
      } else {
        write_null(key::local(key) == key::kBase ? key.substr(0, key::kNumberedSize) : key);
        return;
      }
    }
  }

  /// Leaves out everything from here on whose key starts so.
  void skip(std::string_view prefix) {
    show_before(prefix);
    if (!is_skipped(prefix)) skipped_ = prefix;
  }

  void finish() {
    while (shown_ != shown_end_) show_next();
    descend({});
    out_.end_object();
  }

 private:
  using Path = absl::InlinedVector<std::string_view, 6>;

  bool is_skipped(std::string_view key) const {
    return skipped_ && key.starts_with(*skipped_) && key != key::kBase;
  }

  void show_before(std::string_view key) {
    while (shown_ != shown_end_ && shown_->key < key) show_next();
  }

  /// Writes the shown values up to a property, and says whether that property was among them.
  bool show_through(std::string_view key, PropertyNo property) {
    bool found = false;
    while (shown_ != shown_end_ && shown_->property <= property && shown_->key == key) {
      found = shown_->property == property;
      show_next();
    }
    return found;
  }

  void show_next() {
    const ShownCell& cell = *shown_++;
    if (is_skipped(cell.key)) return;
    if (cell.property == ShownCell::kGroupGone) {
      write_null(cell.key);
    } else {
      write(cell.key, cell.property, cell.value.view());
    }
  }

  void write(std::string_view key, PropertyNo property, const Value& value) {
    enter(key);
    write_value(out_.key(property < prop::kNames.size() ? prop::kNames[property]
                                                        : names_.name(NameKind::Property, property)),
                value);
  }

  void write_null(std::string_view key) {
    Path path = path_of(key);
    const std::string_view last = path.back();
    path.pop_back();
    descend(path);
    out_.key(last).null();
    entered_ = {};
    skipped_ = key;
  }

  void enter(std::string_view key) {
    if (std::exchange(entered_, key) == key) return;
    Path path;
    if (key != key::kBase) {
      path = path_of(key);
      path.emplace_back("properties");
    }
    descend(path);
  }

  Path path_of(std::string_view key) const {
    Path path{"overrides"};
    if (key.starts_with(key::kRegion)) path.emplace_back("region");
    if (key::in_region(key)) path.push_back(names_.name(NameKind::Region, key::number_in(key)));
    if (key::local(key).starts_with(key::kSku)) path.emplace_back("sku");
    if (key.starts_with(key::kLang)) path.emplace_back("lang");
    if (!key::name_in(key).empty()) path.push_back(key::name_in(key));
    return path;
  }

  void descend(const Path& path) {
    const auto common = static_cast<size_t>(std::ranges::mismatch(open_, path).in1 - open_.begin());
    for (size_t depth = open_.size(); depth > common; --depth) out_.end_object();
    for (size_t depth = common; depth < path.size(); ++depth) out_.key(path[depth]).begin_object();
    open_ = path;
  }

  JsonWriter& out_;
  const Names& names_;
  Shown::const_iterator shown_;
  Shown::const_iterator shown_end_;
  Path open_;
  std::string_view entered_;
  std::optional<std::string_view> skipped_;
};

}  // namespace

void write_item(JsonWriter& out, const Item& item, ItemType type, const CategoryTree& categories,
                const Regions& regions, const Names& names) {
  const Shown shown = derive(item, type, categories);
  ItemWriter writer(out, names, shown);
  out.member("id", item.id);
  for (PairReader pair(item.head.bytes()); pair; ++pair) writer.layer(pair.key(), pair.layer().cells, false);
  for (const Chunk& chunk : item.offers) {
    for (PairReader pair(chunk.bytes()); pair; ++pair) {
      if (regions.find(key::number_in(pair.key())) == nullptr)
        writer.skip(pair.key().substr(0, key::kNumberedSize));
      writer.layer(pair.key(), pair.layer().cells, false);
    }
  }
  writer.finish();
}

void write_changes(JsonWriter& out, std::string_view new_id, std::string_view steps, const Shown& shown,
                   const Names& names) {
  ItemWriter writer(out, names, shown);
  if (!new_id.empty()) out.member("id", new_id);
  for (PairReader step(steps); step; ++step) {
    if (step.body().empty()) throw Problem(Fault::Damaged, "damaged", "a stored write has an empty step");
    writer.layer(step.key(), Step::decode(step.body()).cells, true);
  }
  writer.finish();
}

}  // namespace skua
