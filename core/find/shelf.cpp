#include "core/find/shelf.hpp"

#include "core/base/text.hpp"

namespace skua::find {
namespace {

// One turn under the lock covers at most about this much.
constexpr size_t kMaxStagedItems = 2048;
constexpr size_t kMaxStagedOffers = 8192;
constexpr size_t kMaxStagedPostings = 1 << 20;

/// Segments of about one size are merged when there are this many.
constexpr size_t kMergeWidth = 8;
/// Bounds the time of one merge, where items have long texts.
constexpr size_t kMaxSegmentPostings = 1 << 24;
/// A smaller segment leaves its columns to the first search that needs them.
constexpr size_t kWarmedDocs = 256;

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

void ShelfWriter::apply(const Schema& schema, std::span<const ItemUpdate> updates) {
  for (const ItemUpdate& update : updates) {
    if (homes_.size() <= update.number) homes_.resize(update.number + 1);
    if (homes_[update.number].is_staged || staged_.size() >= kMaxStagedItems ||
        offers_.changes.size() >= kMaxStagedOffers || indexer_.pending() >= kMaxStagedPostings) {
      publish();
    }
    stage(schema, update);
  }
  publish();
}

void ShelfWriter::stage(const Schema& schema, const ItemUpdate& update) {
  const Item* before = update.number < shelf_.items.size() ? shelf_.items[update.number].get() : nullptr;
  const Item* after = is_listed(schema, update.item) ? update.item.get() : nullptr;
  if (before == after) return;
  homes_[update.number].is_staged = true;
  Staged& staged = staged_.emplace_back(update.number, after != nullptr ? update.item : nullptr);
  offers_.add(shelf_.type, update.number, before, after);
  if (after == nullptr) return;
  staged.stays = before != nullptr && same_doc(schema, *before, *after);
  if (staged.stays && before->head.same_as(after->head) && before->clock == after->clock) return;
  staged.first_quote = quotes_.size();
  quote(*after);
  staged.quotes = quotes_.size() - staged.first_quote;
  if (staged.stays) return;
  if (!fresh_) fresh_ = std::make_unique<Segment>();
  indexer_.add(fresh_->add_doc(update.number, std::span(quotes_).last(staged.quotes)), *after, schema);
  quotes_.resize(staged.first_quote);
  note_overrides(*after);
}

void ShelfWriter::quote(const Item& item) {
  resolved_.open(item, {shelf_.type, {}, {}});
  for (size_t row = 0; row < resolved_.rows(); ++row) {
    quotes_.push_back(shelf_.type == ItemType::Product ? Quote::of(resolved_.pricing(row), item.clock)
                                                       : Quote());
  }
}

void ShelfWriter::note_overrides(const Item& item) {
  item.for_each_sku(
      [&](std::string_view, const Layer& layer) { hides_rows_ |= layer.get(prop::kHidden).is_true(); });
  item.for_each_lang([&](std::string_view language, const Layer& layer) {
    hides_rows_ |= layer.get(prop::kHidden).is_true();
    if (!shelf_.languages.contains(as_absl(language))) new_languages_.emplace_back(language);
  });
}

void ShelfWriter::publish() {
  if (staged_.empty()) return;
  Segment* fresh = fresh_.get();
  if (fresh != nullptr) fresh->text = indexer_.take_postings();
  const SpellingList new_words = indexer_.take_new_words();
  {
    const absl::WriterMutexLock lock(&shelf_.mutex);
    shelf_.items.resize(homes_.size());
    for (Staged& staged : staged_) {
      Home& home = homes_[staged.number];
      home.is_staged = false;
      shelf_.count += (staged.item ? 1 : 0) - (home.segment != nullptr ? 1 : 0);
      shelf_.items[staged.number].swap(staged.item);
      if (staged.stays) {
        std::copy_n(quotes_.begin() + staged.first_quote, staged.quotes,
                    home.segment->quotes.begin() + home.segment->first_rows[home.doc]);
      } else if (home.segment != nullptr) {
        home.segment->alive[home.doc] = 0;
        ++home.segment->dead;
        ++deaths_since_pruning_;
        home.segment = nullptr;
      }
    }
    if (fresh != nullptr) shelf_.segments.push_back(std::move(fresh_));
    shelf_.offers.apply(offers_);
    const std::vector<Scope>& scopes = indexer_.scopes();
    shelf_.scopes.insert(shelf_.scopes.end(), scopes.begin() + std::ssize(shelf_.scopes), scopes.end());
    new_words.for_each([&](const Spelling& spelling) { shelf_.vocabulary.add(spelling); });
    shelf_.hides_rows = hides_rows_;
    shelf_.languages.insert(new_languages_.begin(), new_languages_.end());
  }
  if (fresh != nullptr) settle(*fresh);
  staged_.clear();
  quotes_.clear();
  offers_.changes.clear();
  offers_.properties.clear();
  new_languages_.clear();
  for (std::vector<const Segment*> sources; !(sources = choose_merge()).empty();) merge(sources);
  prune_vocabulary();
}

void ShelfWriter::settle(Segment& segment) {
  for (size_t doc = 0; doc < segment.size(); ++doc)
    homes_[segment.items[doc]] = {&segment, static_cast<DocNo>(doc)};
}

std::vector<const Segment*> ShelfWriter::choose_merge() const {
  struct Tier {
    std::vector<const Segment*> segments;
    size_t docs = 0;
    size_t postings = 0;
  };
  std::array<Tier, 6> tiers;
  for (const auto& segment : shelf_.segments) {
    if (segment->dead * 5 > segment->size()) return {segment.get()};
    const size_t postings = segment->text.docs.size();
    if (segment->living() > kMaxSegmentDocs / 2 || postings > kMaxSegmentPostings / 2) continue;
    Tier& tier = tiers[(std::bit_width(segment->living()) - 1) / 3];
    if (tier.docs + segment->living() > kMaxSegmentDocs || tier.postings + postings > kMaxSegmentPostings) {
      return tier.segments;
    }
    tier.segments.push_back(segment.get());
    tier.docs += segment->living();
    tier.postings += postings;
    if (tier.segments.size() == kMergeWidth || tier.docs > kMaxSegmentDocs / 4 * 3) return tier.segments;
  }
  return {};
}

void ShelfWriter::merge(std::span<const Segment* const> sources) {
  std::unique_ptr<Segment> merged = Segment::merge(sources);
  settle(*merged);
  if (merged->size() >= kWarmedDocs) {
    for (const Segment* source : sources) {
      for (const ColumnName& name : source->columns_in_use()) shelf_.column(*merged, name);
    }
  }
  // Declared before the lock, so that they are freed after it.
  std::vector<std::unique_ptr<Segment>> replaced;
  const absl::WriterMutexLock lock(&shelf_.mutex);
  for (std::unique_ptr<Segment>& segment : shelf_.segments) {
    if (std::ranges::find(sources, segment.get()) == sources.end()) continue;
    replaced.push_back(std::move(segment));
    if (merged && merged->size() > 0) segment = std::move(merged);
  }
  std::erase(shelf_.segments, nullptr);
}

void ShelfWriter::prune_vocabulary() {
  if (deaths_since_pruning_ * 2 <= shelf_.count ||
      shelf_.vocabulary.size() <= words_after_pruning_ / 4 * 5 + 1024) {
    return;
  }
  Vocabulary kept;
  shelf_.vocabulary.all().for_each([&](const Spelling& spelling) {
    const auto has_it = [&](const auto& segment) {
      return segment->text.find(spelling.analysed.term | spelling.scope).size > 0;
    };
    if (std::ranges::any_of(shelf_.segments, has_it)) {
      kept.add(spelling);
    } else {
      indexer_.forget(spelling);
    }
  });
  deaths_since_pruning_ = 0;
  words_after_pruning_ = kept.size();
  const absl::WriterMutexLock lock(&shelf_.mutex);
  std::swap(shelf_.vocabulary, kept);
}

}  // namespace skua::find
