#include "core/find/stager.hpp"

#include "core/base/give_way.hpp"
#include "core/base/prefetch.hpp"

namespace skua::find {
namespace {

// A batch holds at most about this much.
constexpr size_t kMaxItems = 2048;
constexpr size_t kMaxOffers = 8192;
constexpr size_t kMaxPostings = 1 << 20;
/// A new segment is worth a longer turn under the lock, as small ones take more merging.
constexpr size_t kMaxOffersWithText = 8 * kMaxOffers;
/// How many items early one is prefetched.
constexpr size_t kAhead = 4;

/// Whether a segment's text or columns depend on a property. kId stands for the layer itself.
bool is_indexed(const Schema& schema, PropertyNo number) {
  if (number == prop::kId || number == prop::kHidden || number == prop::kCategories) return true;
  const FindSettings& find = schema.find(number)->find;
  return !is_pricing(schema.item_type(), number) &&
         (find.searchable || find.filterable || find.facetable || find.sortable);
}

bool same_indexed_cells(const Schema& schema, const Layer& before, const Layer& after) {
  CellReader old(before.cells);
  CellReader now(after.cells);
  for (;; ++old, ++now) {
    while (old && !(old->value && is_indexed(schema, old->property))) ++old;
    while (now && !(now->value && is_indexed(schema, now->property))) ++now;
    if (!old || !now) return !old && !now;
    if (old->property != now->property || old->value != now->value) return false;
  }
}

/// Whether two versions of an item have the same text, attributes and variants.
bool same_doc(const Schema& schema, const Item& before, const Item& after) {
  if (before.id != after.id) return false;
  if (before.head.same_as(after.head)) return true;
  PairReader old(before.head.bytes());
  PairReader now(after.head.bytes());
  for (;; ++old, ++now) {
    while (old && !old.layer().exists()) ++old;
    while (now && !now.layer().exists()) ++now;
    if (!old || !now) return !old && !now;
    if (old.key() != now.key()) return false;
    if (old.body() != now.body() && !same_indexed_cells(schema, old.layer(), now.layer())) return false;
  }
}

}  // namespace

bool is_listed(const Schema& schema, const ItemPtr& item) {
  if (!exists(item)) return false;
  const Property* hidden = schema.find(prop::kHidden);
  return hidden == nullptr || hidden->origin == Origin::Custom || !item->base().get(prop::kHidden).is_true();
}

std::vector<Batch> Stager::stage(const Schema& schema, std::span<const ItemUpdate> updates) {
  std::vector<Batch> batches;
  for (size_t at = 0; at < updates.size();) {
    Batch& batch = batches.emplace_back();
    batch.changes.reserve(std::min(updates.size() - at, kMaxItems));
    while (at < updates.size() && batch.changes.size() < kMaxItems && indexer_.pending() < kMaxPostings &&
           batch.offers.changes.size() < (batch.fresh ? kMaxOffersWithText : kMaxOffers)) {
      give_way(at, 128);
      if (at + 2 * kAhead < updates.size()) {
        prefetch_object(updates[at + 2 * kAhead].item.get());
        if (const ItemPtr& item = updates[at + kAhead].item) prefetch_bytes(item->head.bytes());
      }
      add(schema, updates[at++], batch);
    }
    if (batch.fresh) batch.fresh->text = indexer_.take_postings();
    batch.new_words = indexer_.take_new_words();
  }
  return batches;
}

void Stager::add(const Schema& schema, const ItemUpdate& update, Batch& batch) {
  const Item* before = update.number < shelf_.items.size() ? shelf_.items[update.number].get() : nullptr;
  const Item* after = is_listed(schema, update.item) ? update.item.get() : nullptr;
  if (before == after) return;
  Batch::Change& change = batch.changes.emplace_back(update.number, after != nullptr ? update.item : nullptr);
  const bool offers_reworded = batch.offers.add(schema, shelf_.offers, update.number, before, after);
  if (after == nullptr) return;
  change.stays = before != nullptr && !offers_reworded && same_doc(schema, *before, *after);
  if (!change.stays) {
    add_doc(schema, update, batch);
  } else if (!before->head.same_as(after->head) ||
             (after->head.has_sale() && before->clock != after->clock)) {
    change.first_quote = batch.quotes.size();
    quote(*after, batch.quotes);
    change.quotes = batch.quotes.size() - change.first_quote;
  }
}

void Stager::add_doc(const Schema& schema, const ItemUpdate& update, Batch& batch) {
  const Item& item = *update.item;
  rows_.clear();
  quote(item, rows_);
  if (!batch.fresh) batch.fresh = std::make_unique<Segment>();
  indexer_.add(batch.fresh->add_doc(update.number, rows_), item, schema);
  if (shelf_.offers.has_text() || batch.offers.has_text) indexer_.add_offers(item, schema);
  const auto note = [&](std::string_view, const Layer& layer) {
    batch.hides_rows |= layer.get(prop::kHidden).is_true();
  };
  item.for_each_sku(note);
  item.for_each_lang([&](std::string_view language, const Layer& layer) {
    note(language, layer);
    batch.languages.emplace(language);
  });
}

void Stager::quote(const Item& item, std::vector<Quote>& quotes) {
  resolved_.open(item, {shelf_.type, {}, {}});
  for (size_t row = 0; row < resolved_.rows(); ++row) {
    quotes.push_back(shelf_.type == ItemType::Product ? Quote::of(resolved_.pricing(row), item.clock)
                                                      : Quote());
  }
}

}  // namespace skua::find
