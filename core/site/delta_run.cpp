#include "core/site/delta_run.hpp"

#include <fmt/format.h>

#include <bit>

#include "core/base/problem.hpp"

namespace skua {
namespace {

constexpr std::string_view kPageStart = R"({"deltas":[)";

bool names_any(const Json& properties, const DeltaFilter::Words& wanted);

/// `overrides` holds kinds, and each kind its overrides by name. One that is removed may have had any
/// property.
bool overrides_any(const Json& kind, const DeltaFilter::Words& wanted) {
  if (kind.is_null()) return true;
  for (const Json& override : kind) {
    if (override.is_null()) return true;
    for (const Json& part : override) {
      if (part.key == "properties" ? names_any(part, wanted) : overrides_any(part, wanted)) return true;
    }
  }
  return false;
}

bool names_any(const Json& properties, const DeltaFilter::Words& wanted) {
  if (properties.is_null()) return true;
  for (const Json& member : properties) {
    if (member.key != "overrides") {
      if (wanted.contains(member.key)) return true;
      continue;
    }
    if (member.is_null()) return true;
    for (const Json& kind : member) {
      if (overrides_any(kind, wanted)) return true;
    }
  }
  return false;
}

bool is_within(std::string_view id, const DeltaFilter::Words& wanted, const CategoryTree& tree) {
  for (const CategoryTree::Node* node = tree.find(id); node != nullptr; node = node->parent) {
    if (wanted.contains(node->item->id)) return true;
  }
  return wanted.contains(id);
}

const Json& changes_in(const Json& delta) { return *delta.find("changes"); }

}  // namespace

std::vector<std::string_view> categories_named(std::string_view name, const CategoryTree& tree) {
  if (tree.find(name) != nullptr) return {name};
  std::vector<std::string_view> ids;
  for (const CategoryTree::Node* node : tree.at_path(name)) ids.emplace_back(node->item->id);
  return ids;
}

bool is_defined(std::string_view property, const SiteView& view) {
  return std::ranges::any_of(
      view.collections(), [&](const auto& entry) { return entry.second.schema->find(property) != nullptr; });
}

void DeltaFilter::add_category(std::string_view name, const CategoryTree& tree) {
  const std::vector<std::string_view> ids = categories_named(name, tree);
  for (const std::string_view id : ids) categories.emplace(id);
  if (ids.empty()) categories.emplace(name);
}

void DeltaFilter::add_property(std::string_view name, const SiteView& view) {
  if (!is_defined(name, view)) {
    throw Problem(Fault::Invalid, "undefined_property",
                  fmt::format("{} is not a defined property", quoted(name)), "property");
  }
  properties.emplace(name);
  // Where these three only repeat the price, a delta leaves them out.
  if (name == "effective_price" || name == "min_price" || name == "max_price") properties.emplace("price");
}

DeltaCursor oldest_cursor(Log& log, const Names& names, std::optional<SnapshotNo> snapshot) {
  std::optional<DeltaCursor> before;
  DeltaQuery query;
  query.snapshot = snapshot;
  query.limit = 1;
  query.written = [&](const DeltaCursor& after, ItemType /*type*/, const Entry& /*entry*/) {
    before =
        after.entry == 0 ? DeltaCursor{after.sequence - 1, 0} : DeltaCursor{after.sequence, after.entry - 1};
  };
  JsonWriter out;
  const DeltaCursor end = write_deltas(out, log, names, query);
  return before.value_or(end);
}

DeltaRun::DeltaRun(Log& log, const Names& names, DeltaQuery query)
    : start_(query.from.value_or(DeltaCursor())) {
  JsonWriter out;
  query.written = [&](const DeltaCursor& after, ItemType type, const Entry& entry) {
    deltas_.push_back({after, type, entry.has(Entry::kCreates), entry.has(Entry::kDeletes), out.size(), {}});
    if (entry.has(Entry::kRefiles)) deltas_.back().former_categories = decode<Ids>(entry.former_categories);
  };
  end_ = write_deltas(out.begin_object().key("deltas"), log, names, query);
  page_ = out.member("cursor", end_.text(log)).end_object().take();
}

size_t DeltaRun::bytes() const {
  constexpr size_t kBookkeeping = 1024;
  return kBookkeeping + page_.capacity() + deltas_.capacity() * sizeof(Delta) + parsed_bytes_;
}

std::string DeltaRun::Selection::page(const Log& log) const {
  return fmt::format(R"({}{}],"cursor":"{}"}})", kPageStart, deltas, cursor.text(log));
}

const std::vector<const Json*>& DeltaRun::parsed() const {
  std::call_once(parsing_, [this] {
    // A value may be nested as deep as any record can be, and a page holds it a few levels further down.
    for (const Json& delta : document_.parse(page_, 2 * kMaxNesting).at("deltas")) parsed_.push_back(&delta);
    // A copy of the text, the nodes, and each delta's categories.
    parsed_bytes_ = page_.size() + std::bit_ceil(document_.root().extent) * sizeof(Json) +
                    deltas_.size() * (sizeof(Ids) + sizeof(std::string));
  });
  return parsed_;
}

const std::vector<DeltaRun::Ids>& DeltaRun::categories(const Store* products) const {
  std::call_once(placing_, [&] {
    categories_.resize(deltas_.size());
    // Going backwards, a later move in this run says where the product was. Failing that, the store does.
    absl::flat_hash_map<std::string_view, const Ids*> before_move;
    for (size_t index = deltas_.size(); index-- > 0;) {
      const Delta& delta = deltas_[index];
      if (delta.type != ItemType::Product) continue;
      const std::string_view id = parsed()[index]->find("id")->text;
      Ids& ids = categories_[index];
      if (const Json* given = changes_in(*parsed()[index]).find("categories")) {
        for (const Json& category : *given) ids.emplace_back(category.text);
      } else if (delta.creates || delta.deletes) {
        // It has none.
      } else if (const auto later = before_move.find(id); later != before_move.end()) {
        ids = *later->second;
      } else if (const ItemPtr item = products != nullptr ? products->find(delta.type, id) : nullptr) {
        item->base().get(prop::kCategories).for_each([&](const Value& value) {
          ids.emplace_back(value.bytes);
        });
      }
      if (delta.former_categories) before_move[id] = &*delta.former_categories;
    }
  });
  return categories_;
}

DeltaRun::Place DeltaRun::place_of(size_t index, const DeltaFilter& filter, const Store* products,
                                   const CategoryTree& tree) const {
  const Delta& delta = deltas_[index];
  const Json& changes = changes_in(*parsed()[index]);
  const auto within = [&](std::string_view id) { return is_within(id, filter.categories, tree); };
  const bool is_inside = delta.type == ItemType::Product
                             ? std::ranges::any_of(categories(products)[index], within)
                             : !delta.deletes && within(parsed()[index]->find("id")->text);
  const bool may_have_moved =
      !delta.creates &&
      (delta.deletes || changes.find("categories") != nullptr ||
       changes.find(delta.type == ItemType::Product ? "category_paths" : "path") != nullptr);
  const auto is_wanted = [&](const std::string& id) { return filter.categories.contains(id); };
  const bool stayed =
      !may_have_moved ||
      (delta.former_categories && std::ranges::any_of(*delta.former_categories, is_wanted) == is_inside);
  if (stayed) return is_inside ? Place::Inside : Place::Outside;
  return is_inside ? Place::Entered : Place::Left;
}

void DeltaRun::select(const DeltaFilter& filter, const Store* products, size_t limit,
                      Selection& selection) const {
  static const CategoryTreePtr kNoTree = std::make_shared<CategoryTree>();
  const bool by_category = !filter.categories.empty();
  const CategoryTreePtr tree = products != nullptr ? products->categories() : kNoTree;
  const auto first = std::ranges::upper_bound(deltas_, selection.cursor, {}, &Delta::after);
  for (auto index = static_cast<size_t>(first - deltas_.begin()); index < deltas_.size(); ++index) {
    const Delta& delta = deltas_[index];
    const bool is_wanted_type = filter.types.empty() ? !by_category || delta.type == ItemType::Product
                                                     : filter.types.contains(delta.type);
    if (!is_wanted_type) continue;
    const bool is_placed =
        by_category && (delta.type == ItemType::Product || delta.type == ItemType::Category);
    const Place place = is_placed ? place_of(index, filter, products, *tree) : Place::Inside;
    if (place == Place::Outside) continue;
    if (place == Place::Inside && !filter.properties.empty() &&
        !names_any(changes_in(*parsed()[index]), filter.properties)) {
      continue;
    }

    const size_t start = index == 0 ? kPageStart.size() : deltas_[index - 1].end + 1;
    if (selection.count++ > 0) selection.deltas += ',';
    selection.deltas.append(page_, start, delta.end - start);
    if (place != Place::Inside) {
      selection.deltas.insert(selection.deltas.size() - 1,
                              place == Place::Entered ? R"(,"inCategory":true)" : R"(,"inCategory":false)");
    }
    selection.cursor = delta.after;
    if (selection.count == limit) return;
  }
  selection.cursor = std::max(selection.cursor, end_);
}

}  // namespace skua
