#include "support/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/base/json_merge.hpp"
#include "core/base/json_writer.hpp"

namespace skua::test {
namespace {

constexpr std::array<const char*, 8> kProperties{"name",     "price", "sale_price", "sale_start",
                                                 "sale_end", "stock", "available",  "categories"};
constexpr std::array<std::string_view, 5> kDerived{"effective_price", "on_sale", "min_price", "max_price",
                                                   "category_paths"};
constexpr std::string_view kMark = "/properties";

std::vector<std::string> skus() { return {"a", "b"}; }
std::vector<std::string> languages() { return {"de", "fr"}; }

bool is_within(const std::string& path, const std::string& parent) {
  return path == parent || path.starts_with(parent + "/");
}

std::string owner_of(const std::string& mark) { return mark.substr(0, mark.size() - kMark.size()); }

/// Writes the members whose paths start with the prefix, and moves past them.
void write_members(JsonWriter& out, const std::string& prefix, Leaves::const_iterator& leaf,
                   const Leaves& leaves) {
  out.begin_object();
  while (leaf != leaves.end() && leaf->first.starts_with(prefix)) {
    const std::string path = leaf->first.substr(0, leaf->first.find('/', prefix.size()));
    const std::string json = leaf->first == path ? (leaf++)->second : "";
    out.key(path.substr(prefix.size()));
    if (leaf != leaves.end() && is_within(leaf->first, path)) {
      write_members(out, path + "/", leaf, leaves);
    } else {
      out.raw(json);
    }
  }
  out.end_object();
}

std::string nest(const Leaves& leaves) {
  JsonWriter out;
  auto leaf = leaves.begin();
  write_members(out, "", leaf, leaves);
  return out.take();
}

void write_without_derived(JsonWriter& out, const Json& json) {
  if (!json.is_object()) {
    out.value(json);
    return;
  }
  out.begin_object();
  for (const Json& member : json) {
    if (std::ranges::count(kDerived, member.key) == 0) write_without_derived(out.key(member.key), member);
  }
  out.end_object();
}

}  // namespace

std::string Record::json() const {
  Leaves all = leaves;
  all["id"] = json_string(id);
  if (version) all["_version"] = std::to_string(*version);
  if (deletes) all["_delete"] = "true";
  return nest(all);
}

std::string Batch::body() const {
  std::string body;
  for (const Record& record : records) body.append(record.json()).append("\n");
  return body;
}

Batch RandomWrites::next() {
  if (!last_.records.empty() && one_in(6)) return last_;
  last_ = {.is_put = one_in(2), .fields = {}, .records = {}};
  if (last_.is_put && one_in(3)) last_.fields = {"price", one_in(2) ? "name" : "stock"};
  for (size_t left = 1 + below(4); left > 0; --left) last_.records.push_back(record(last_.is_put));
  return last_;
}

Record RandomWrites::record(bool is_put) {
  Record record;
  record.id = fmt::format("p{}", below(universe_.products));
  // Versions drift upwards, so that late records stay a part of the mix and never become all of it.
  if (!one_in(3)) record.version = static_cast<int64_t>(drawn_++ / universe_.products + below(8));
  record.deletes = one_in(10);
  if (record.deletes) return record;
  add_properties("", is_put, record.leaves);
  if (!is_put && one_in(20)) {
    record.leaves["overrides"] = "null";
    return record;
  }
  add_group("overrides/sku", skus(), is_put, record.leaves);
  add_group("overrides/lang", languages(), is_put, record.leaves);
  add_group("overrides/region", universe_.regions, is_put, record.leaves);
  return record;
}

std::string RandomWrites::value(std::string_view property) {
  if (property == "name") return json_string(std::string(1 + 200 * below(3), 'n'));
  if (property == "available") return one_in(2) ? "true" : "false";
  if (property == "categories") return fmt::format(R"(["c{}"])", below(4));
  if (property == "sale_start" || property == "sale_end")
    return json_string(universe_.datetimes[below(universe_.datetimes.size())]);
  return std::to_string(below(4));
}

void RandomWrites::add_properties(const std::string& prefix, bool is_put, Leaves& leaves) {
  for (const char* property : kProperties) {
    if (one_in(is_put ? 2 : 5)) leaves[prefix + property] = !is_put && one_in(3) ? "null" : value(property);
  }
}

void RandomWrites::add_override(const std::string& path, bool is_put, Leaves& leaves) {
  if (!is_put && one_in(4)) {
    leaves[path] = "null";
    return;
  }
  const size_t before = leaves.size();
  if (!is_put && one_in(8)) {
    leaves[path + "/properties"] = "null";
  } else {
    add_properties(path + "/properties/", is_put, leaves);
  }
  if (std::ranges::count(path, '/') == 2 && path.starts_with("overrides/region"))
    add_group(path + "/sku", skus(), is_put, leaves);
  if (leaves.size() == before) leaves[path] = "{}";
}

void RandomWrites::add_group(const std::string& path, const std::vector<std::string>& names, bool is_put,
                             Leaves& leaves) {
  if (one_in(2)) return;
  if (one_in(8)) {
    leaves[path] = is_put ? "{}" : "null";
    return;
  }
  const size_t sparseness = 1 + below(names.size());
  for (const std::string& name : names) {
    if (one_in(sparseness)) add_override(fmt::format("{}/{}", path, name), is_put, leaves);
  }
}

// The cell `id` says that the product exists, and the cell `.../properties` that an override does.
Model::Model(const Universe& universe) {
  const auto add_layer = [&](const std::string& mark, const std::string& prefix) {
    blank_[mark];
    for (const char* property : kProperties) blank_[prefix + property];
  };
  const auto add_group = [&](const std::string& group, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const std::string mark = fmt::format("overrides/{}/{}{}", group, name, kMark);
      add_layer(mark, mark + "/");
    }
  };
  add_layer("id", "");
  add_group("sku", skus());
  add_group("lang", languages());
  add_group("region", universe.regions);
  for (const std::string& region : universe.regions) add_group("region/" + region + "/sku", skus());
}

size_t Model::apply(const Batch& batch) {
  return std::ranges::count_if(batch.records, [&](const Record& record) {
    return apply(products_.try_emplace(record.id, blank_).first->second, batch, record);
  });
}

/// A null for each cell that the record replaces as part of something larger.
Leaves Model::removals(const Cells& cells, const Batch& batch, const Record& record) {
  Leaves removed;
  const auto remove = [&](const std::string& parent) {
    for (auto cell = cells.lower_bound(parent); cell != cells.end() && is_within(cell->first, parent); ++cell)
      removed[cell->first] = "null";
  };
  if (record.deletes) {
    remove("id");
    remove("overrides");
  }
  if (record.deletes || (batch.is_put && batch.fields.empty())) std::ranges::for_each(kProperties, remove);
  std::ranges::for_each(batch.fields, remove);
  for (const auto& [path, json] : record.leaves) {
    if (!path.starts_with("overrides")) continue;
    if (batch.is_put) remove(path.substr(0, path.find('/', path.find('/') + 1)));
    if (json == "null" && (!cells.contains(path) || path.ends_with(kMark))) remove(path);
  }
  return removed;
}

/// The cells that the record names, with the marks of the overrides that it brings into being.
Leaves Model::assignments(const Cells& cells, const Batch& batch, const Record& record) {
  Leaves assigned;
  if (!record.deletes) assigned["id"] = json_string(record.id);
  for (const auto& [path, json] : record.leaves) {
    const bool is_own = !path.starts_with("overrides");
    if (is_own && !batch.fields.empty() && std::ranges::count(batch.fields, path) == 0) continue;
    if (cells.contains(path)) assigned[path] = json;
    if (json == "null" && !path.ends_with(kMark)) continue;
    for (size_t end = 0; end != std::string::npos;) {
      end = path.find('/', end + 1);
      const std::string mark = path.substr(0, end).append(kMark);
      if (cells.contains(mark)) assigned[mark] = "{}";
    }
  }
  return assigned;
}

bool Model::apply(Cells& cells, const Batch& batch, const Record& record) {
  const auto is_late = [&](const Cell& cell) { return record.version && record.version < cell.version; };
  const auto stays_removed = [&](const Cell& mark) { return mark.json == "null" && is_late(mark); };
  if (!record.deletes && (batch.is_put ? stays_removed(cells["id"]) : cells["id"].json == "null"))
    return false;

  Leaves wanted = assignments(cells, batch, record);
  for (const auto& [mark, json] : Leaves(wanted)) {
    if (!mark.ends_with(kMark) || !stays_removed(cells[mark])) continue;
    const std::string owner = owner_of(mark);
    std::erase_if(wanted, [&](const auto& leaf) { return is_within(leaf.first, owner); });
  }
  wanted.merge(removals(cells, batch, record));

  bool changed = false;
  for (const auto& [path, json] : wanted) {
    Cell& cell = cells.at(path);
    if (is_late(cell)) continue;
    changed |= cell.json != json;
    cell = {json, std::max(cell.version, record.version)};
  }
  for (const auto& [mark, json] : wanted) {
    if (!mark.ends_with(kMark) || cells[mark].json != "null") continue;
    const std::string owner = owner_of(mark) + "/";
    for (auto cell = cells.lower_bound(owner); cell != cells.end() && cell->first.starts_with(owner); ++cell)
      cell->second.json = "null";
  }
  return changed;
}

std::map<std::string, Doc> Model::products() const {
  std::map<std::string, Doc> products;
  for (const auto& [id, cells] : products_) {
    Leaves leaves;
    for (const auto& [path, cell] : cells) {
      if (cell.json != "null") leaves[path] = cell.json;
    }
    if (!leaves.contains("id")) continue;
    leaves.emplace("available", cells.at("stock").json == "0" ? "false" : "true");
    products.emplace(id, Doc(nest(leaves)));
  }
  return products;
}

Doc without_derived(const Doc& product) {
  JsonWriter out;
  write_without_derived(out, product.node());
  return Doc(out.take());
}

std::string difference(const std::map<std::string, Doc>& found, const std::map<std::string, Doc>& expected) {
  const auto as_object = [](const std::map<std::string, Doc>& items) {
    JsonWriter out;
    out.begin_object();
    for (const auto& [id, item] : items) out.member(id, item.node());
    return out.end_object().take();
  };
  return found == expected ? "" : make_merge_patch(as_object(expected), as_object(found));
}

void Replica::apply(const Doc& delta) {
  auto& items = by_type_[delta["itemType"].str()];
  const std::string id = delta["id"].str();
  if (delta["op"].str() == "upsert") {
    std::string& item = items.try_emplace(id, "{}").first->second;
    item = apply_merge_patch(item, delta["changes"].json());
  } else if (items.erase(id) == 0) {
    throw std::runtime_error("a delta deletes what is not there: " + delta.json());
  }
}

std::map<std::string, Doc> Replica::items(const std::string& item_type) const {
  std::map<std::string, Doc> items;
  if (!by_type_.contains(item_type)) return items;
  for (const auto& [id, json] : by_type_.at(item_type)) {
    Doc item(json);
    const bool has_variants = item.has("overrides") && item["overrides"].has("sku");
    if (item_type == "product" && item.has("price") && !item.has("sale_price") && !has_variants) {
      item = Doc(apply_merge_patch(
          json, fmt::format(R"({{"effective_price": {0}, "min_price": {0}, "max_price": {0}}})",
                            item["price"].json())));
    }
    items.emplace(id, item);
  }
  return items;
}

}  // namespace skua::test
