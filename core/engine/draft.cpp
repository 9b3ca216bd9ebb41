#include "core/engine/draft.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"

namespace skua {
namespace {

uint16_t flags_of(const Edit& edit) {
  uint16_t flags = Entry::kSteps;
  if (edit.written != 0) flags |= Entry::kBackdated;
  if (edit.version != kUnversioned) flags |= Entry::kVersion;
  return flags;
}

/// Whether the edit starts from nothing all the same. A tombstone that has expired still stops a late edit
/// from before it.
bool is_forgotten(const Item& stored, const Edit& edit, const EngineSettings& settings, Micros now) {
  return settings.has_expired(stored, now) && !(edit.is_late && stored.written > edit.written);
}

Verdict verdict_of(bool changed, bool stale) {
  if (changed) return Verdict::Changed;
  return stale ? Verdict::Stale : Verdict::Unchanged;
}

}  // namespace

Workbench::Workbench(Store& store, Ticks& site_ticks, const EngineSettings& engine_settings)
    : overlay(store), ticks(site_ticks), settings(engine_settings) {
  for (ItemNo number = 0; number < store.size(ItemType::Product); ++number) {
    if (const ItemPtr& item = store.slot(ItemType::Product, number).item; exists(item))
      sales.reset(number, *item);
  }
}

Draft::Draft(Workbench& bench, ItemType type, const BatchInfo& batch, Micros now, size_t capacity)
    : bench_(bench) {
  // Any category may also need an entry for its new path.
  if (type == ItemType::Category) capacity += capacity + bench.overlay.size(type);
  if (type == ItemType::Category) categories_.emplace(bench.overlay.categories());
  plan_.time = now;
  plan_.head.type = type;
  plan_.head.batch = batch;
  plan_.head.first_tick = bench.ticks.take(capacity + 1);
}

Verdict Draft::edit(ItemNo number, const Edit& edit, const Digest& digest) {
  static const Item kNothing;
  // To a late edit, a PUT that came again is a later write too, though the stamps may not have it yet.
  const ItemPtr settled = edit.is_late ? slot(number).settled() : nullptr;
  const Item* stored = settled.get();
  if (!edit.is_late && number != kNoItem) stored = slot(number).item.get();
  const bool fresh = stored == nullptr || is_forgotten(*stored, edit, bench_.settings, plan_.time);
  const Item& before = fresh ? kNothing : *stored;
  // The sync would have deleted the item, had the record landed in time.
  const Tick synced = edit.is_late ? bench_.overlay.books().synced[plan_.head.type] : 0;
  if (edit.written < synced && !before.exists && slot(number).named < synced) return Verdict::Stale;

  decide(before, edit, bench_.overlay.names(), change_);
  if (change_.steps.empty()) {
    if (before.exists && plan_.head.batch.sync != 0) keep_in_sync(number);
    return verdict_of(false, change_.stale);
  }
  if (edit.method == Method::Patch && !before.exists) {
    throw Problem(
        Fault::NotFound, "unknown_id",
        fmt::format("there is no {} with the id {} to patch", name_of(plan_.head.type), quoted(edit.id)),
        "id");
  }

  Entry entry{.flags = flags_of(edit),
              .number = number == kNoItem ? bench_.overlay.next_number(plan_.head.type) : number,
              .id = edit.id,
              .version = edit.version,
              .steps = change_.steps,
              .written = edit.written,
              .carried = edit.carried,
              .previous = before.changed};
  if (fresh) entry.flags |= Entry::kFresh;
  if (edit.method == Method::Put || plan_.head.batch.sync != 0) entry.flags |= Entry::kNamed;
  if (change_.changed) entry.flags |= Entry::kDelta;
  if (change_.changed || !before.exists) entry.flags |= Entry::kClock;
  // A repeat is counted as unchanged, so a stale record must be decided again.
  if (edit.method == Method::Put && !change_.stale && edit.written == 0) {
    entry.flags |= Entry::kDigest;
    entry.digest = digest;
  }

  Slot next = advanced(entry);
  std::string former_categories;
  if (change_.changed) {
    const Item& after = *next.item;
    check(before, after);
    if (categories_) categories_->put(next.item);
    if (!before.exists) entry.flags |= Entry::kCreates;
    if (!after.exists) entry.flags |= Entry::kDeletes;
    show_derived(entry.number, before, after);
    // While a move is still being announced, readers may have the product elsewhere than this tree has.
    if (plan_.head.type == ItemType::Product && before.exists && (change_.categories || !after.exists) &&
        bench_.overlay.books().moved_categories.empty()) {
      note_former_categories(before, *bench_.overlay.categories(), former_categories, entry);
    }
  }
  add(entry, std::move(next));
  return verdict_of(change_.changed, change_.stale);
}

void Draft::keep_in_sync(std::string_view id) {
  add({.flags = Entry::kNamed | Entry::kFresh | Entry::kSteps | Entry::kClock,
       .number = bench_.overlay.next_number(plan_.head.type),
       .id = id});
}

Tick Draft::hold_tick() {
  const Entry nothing;
  Encoder{plan_.body}(nothing);
  return plan_.head.first_tick + plan_.head.entries++;
}

void Draft::check(const Item& before, const Item& after) const {
  const ItemType type = plan_.head.type;
  if (type == ItemType::Region && !before.exists &&
      bench_.overlay.count(type) >= bench_.settings.max_regions) {
    throw Problem(Fault::TooLarge, "too_many_regions",
                  fmt::format("a snapshot holds at most {} regions", bench_.settings.max_regions));
  }
  if (categories_ && after.exists && (change_.parent || !before.exists)) categories_->check(after);
}

void Draft::show_derived(ItemNo number, const Item& before, const Item& after) {
  const ItemType type = plan_.head.type;
  if (type == ItemType::Category) show_path(before, after);
  if (type == ItemType::Region) bench_.overlay.names().intern(NameKind::Region, after.id);
  if (!after.exists) {
    if (type == ItemType::Product) bench_.sales.remove(number);
    return;
  }
  std::ranges::move(change_.patches, std::back_inserter(shown_));
  if (change_.removes_override) show_emptied_groups(before, after, change_.steps, shown_);
  if (type != ItemType::Product) return;

  const bool due = bench_.sales.is_due(number, after.clock);
  show_price_changes(before, after, due || change_.pricing ? Reach::Everything : Reach::ChangedOffers,
                     change_.available, shown_);
  if (due) {
    bench_.sales.reset(number, after);
  } else if (change_.sale_bounds) {
    bench_.sales.note(number, change_.steps, after.clock);
  }
  if (!change_.categories) return;
  const CategoryTree& tree = *bench_.overlay.categories();
  OwnedValue paths = tree.paths_of(after.base().get(prop::kCategories));
  // While a move is still being announced, the old paths that readers know are not those of this tree.
  const bool unsettled = before.exists && !bench_.overlay.books().moved_categories.empty();
  if (unsettled || paths != tree.paths_of(before.base().get(prop::kCategories))) {
    shown_.push_back({std::string(key::kBase), prop::kCategoryPaths, std::move(paths)});
  }
}

void Draft::show_path(const Item& before, const Item& after) {
  const CategoryTree::Node* known = bench_.overlay.categories()->find(after.id);
  std::string& told = told_paths_.try_emplace(after.id, known != nullptr ? known->path : "").first->second;
  if (!after.exists) return;
  std::string path = categories_->path_of(after);
  if (before.exists && path == told) return;
  told = path;
  shown_.push_back({std::string(key::kBase), prop::kPath, {Tag::String, std::move(path)}});
}

void Draft::refresh_sales(ItemNo number) {
  const ItemPtr before = slot(number).item;
  Item after = *before;
  after.clock = std::max(after.clock, plan_.time);
  show_price_changes(*before, after, Reach::Everything, false, shown_);
  bench_.sales.reset(number, after);
  Entry entry{.flags = Entry::kClock, .number = number, .id = before->id, .previous = before->changed};
  if (!shown_.empty()) entry.flags |= Entry::kDelta;
  add(entry);
}

void Draft::restate(ItemNo number, PropertyNo property, OwnedValue value) {
  const ItemPtr item = slot(number).item;
  shown_.push_back({std::string(key::kBase), property, std::move(value)});
  Entry entry{.flags = Entry::kDelta, .number = number, .id = item->id, .previous = item->changed};
  std::string former_categories;
  if (property == prop::kCategoryPaths && bench_.tree_before_move)
    note_former_categories(*item, *bench_.tree_before_move, former_categories, entry);
  add(entry);
}

Slot Draft::advanced(const Entry& entry) const {
  const WriteHead& head = plan_.head;
  Slot next = slot(entry.number);
  advance(next, entry, head.first_tick + head.entries, head.batch.live, plan_.time, bench_.overlay.names());
  return next;
}

void Draft::add(Entry entry, Slot next) {
  if (entry.has(Entry::kDelta)) {
    sort_shown(shown_);
    encoded_shown_.clear();
    Encoder{encoded_shown_}(shown_);
    entry.shown = encoded_shown_;
    ++plan_.head.deltas;
  }
  shown_.clear();
  Encoder{plan_.body}(entry);
  ++plan_.head.entries;
  if (entry.has(Entry::kSteps | Entry::kDelta | Entry::kClock | Entry::kPurge))
    plan_.replaced.push_back(entry.number);
  bench_.overlay.put(plan_.head.type, entry.number, std::move(next));
}

/// Tells the new path of each category below one that changed, and notes whose products must hear of it.
void Draft::settle_categories() {
  const CategoryTreePtr before = bench_.overlay.categories();
  std::vector<std::string> affected;
  const auto after = std::make_shared<const CategoryTree>(categories_->finish(affected));
  bench_.overlay.set_categories(after);
  std::vector<std::string>& moved = plan_.head.moved_categories;
  for (const std::string& id : affected) {
    const CategoryTree::Node* old = before->find(id);
    const CategoryTree::Node* node = after->find(id);
    const bool has_moved = old != nullptr && node != nullptr ? old->path != node->path : old != node;
    if (has_moved) moved.push_back(id);
    const auto told = told_paths_.find(id);
    if (node != nullptr && (told != told_paths_.end() ? told->second != node->path : has_moved))
      restate(bench_.overlay.number_of(ItemType::Category, id), prop::kPath, {Tag::String, node->path});
  }
  if (bench_.overlay.count(ItemType::Product) == 0) moved.clear();
  if (!moved.empty())
    bench_.tree_before_move = bench_.overlay.books().moved_categories.empty() ? before : nullptr;
}

Plan Draft::finish() {
  if (!told_paths_.empty()) settle_categories();
  Bookkeeping& books = bench_.overlay.books();
  plan_.head.serial = books.serial + 1;
  advance(books, plan_.head, plan_.time);
  return std::move(plan_);
}

}  // namespace skua
