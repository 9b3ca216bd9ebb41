#include "core/find/shelf_writer.hpp"

#include "core/base/cores.hpp"

namespace skua::find {
namespace {

constexpr size_t kLeastUpdatesPerThread = 512;

/// Segments of about one size are merged when there are this many.
constexpr size_t kMergeWidth = 8;
/// Bounds the time of one merge, where items have long texts.
constexpr size_t kMaxSegmentPostings = 1 << 24;
/// A smaller segment leaves its columns to the first search that needs them.
constexpr size_t kWarmedDocs = 256;

}  // namespace

void ShelfWriter::apply(const Schema& schema, std::span<const ItemUpdate> updates) {
  while (!updates.empty()) {
    ++round_;
    size_t distinct = 0;
    for (; distinct < updates.size(); ++distinct) {
      const ItemNo number = updates[distinct].number;
      if (homes_.size() <= number) homes_.resize(number + 1);
      if (std::exchange(homes_[number].round, round_) == round_ && distinct > 0) break;
    }
    apply_distinct(schema, updates.first(distinct));
    updates = updates.subspan(distinct);
  }
}

void ShelfWriter::apply_distinct(const Schema& schema, std::span<const ItemUpdate> updates) {
  const size_t threads = std::clamp<size_t>(updates.size() / kLeastUpdatesPerThread, 1, usable_cores());
  // What a load made them keep, some megabytes each, goes once it has ended.
  if (std::exchange(was_bulk_, updates.size() >= kLeastUpdatesPerThread) && !was_bulk_) stagers_.clear();
  while (stagers_.size() < threads) stagers_.emplace_back(shelf_, lexicon_);
  std::vector<std::vector<Batch>> staged(threads);
  in_parallel(threads, [&](size_t share) {
    const size_t from = updates.size() * share / threads;
    staged[share] =
        stagers_[share].stage(schema, updates.subspan(from, updates.size() * (share + 1) / threads - from));
  });

  for (std::vector<Batch>& batches : staged) {
    for (Batch& batch : batches) publish(batch);
  }
  for (std::vector<const Segment*> sources; !(sources = choose_merge()).empty();) merge(sources);
  prune_vocabulary();
}

void ShelfWriter::publish(Batch& batch) {
  if (batch.changes.empty()) return;
  Segment* fresh = batch.fresh.get();
  const std::span new_scopes = std::span(lexicon_.scopes()).subspan(shelf_.scopes.size());
  const std::vector<Spelling> new_words = lexicon_.add(batch.new_words);
  {
    const absl::WriterMutexLock lock(&shelf_.mutex);
    shelf_.items.resize(homes_.size());
    for (Batch::Change& change : batch.changes) {
      Home& home = homes_[change.number];
      shelf_.count += (change.item ? 1 : 0) - (home.segment != nullptr ? 1 : 0);
      shelf_.items[change.number].swap(change.item);
      if (home.segment == nullptr) continue;
      if (change.stays) {
        home.segment->requote(home.doc, std::span(batch.quotes).subspan(change.first_quote, change.quotes));
      } else {
        home.segment->alive[home.doc] = 0;
        ++home.segment->dead;
        ++deaths_since_pruning_;
        home.segment = nullptr;
      }
    }
    if (fresh != nullptr) shelf_.segments.push_back(std::move(batch.fresh));
    shelf_.offers.apply(batch.offers);
    shelf_.scopes.insert(shelf_.scopes.end(), new_scopes.begin(), new_scopes.end());
    for (const Spelling& spelling : new_words) shelf_.vocabulary.add(spelling);
    shelf_.hides_rows |= batch.hides_rows;
    shelf_.languages.merge(batch.languages);
  }
  if (fresh != nullptr) settle(*fresh);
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
      for (const ColumnName& name : source->columns.latest()) shelf_.column(*merged, name);
      if (source->ids.is_built()) shelf_.docs_by_id(*merged);
    }
  }
  // Declared before the lock, so that they are freed after it.
  std::vector<std::unique_ptr<Segment>> replaced;
  const absl::WriterMutexLock lock(&shelf_.mutex);
  for (std::unique_ptr<Segment>& segment : shelf_.segments) {
    if (std::ranges::find(sources, segment.get()) == sources.end()) continue;
    replaced.push_back(std::exchange(segment, nullptr));
    if (replaced.size() == 1 && merged->size() > 0) segment.swap(merged);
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
      lexicon_.remove(spelling);
    }
  });
  deaths_since_pruning_ = 0;
  words_after_pruning_ = kept.size();
  const absl::WriterMutexLock lock(&shelf_.mutex);
  std::swap(shelf_.vocabulary, kept);
}

}  // namespace skua::find
