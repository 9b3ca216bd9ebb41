#include "core/find/segment.hpp"

#include <numeric>

namespace skua::find {
namespace {

/// Past this many bytes in one segment, the columns that have gone unused the longest are dropped.
constexpr size_t kMaxColumnsMemory = 96 << 20;
constexpr size_t kLatestColumns = 12;
constexpr DocNo kGone = kMaxSegmentDocs;

ColumnPtr build_column(const Segment& segment, const ColumnName& name, ItemType type,
                       absl::FunctionRef<const Item&(DocNo)> item_of) {
  auto column = std::make_shared<Column>();
  column->codes.resize(segment.quotes.size());
  const Lens lens{type, {}, name.second};
  Resolved resolved;
  absl::flat_hash_map<std::string_view, uint32_t> codes;
  for (size_t doc = 0; doc < segment.size(); ++doc) {
    if (segment.alive[doc] == 0) continue;
    resolved.open(item_of(doc), lens);
    for (size_t variant = 0; variant < resolved.rows(); ++variant) {
      const Value value = resolved.get(variant, name.first);
      if (!value) continue;
      const uint32_t row = segment.first_rows[doc] + variant;
      const auto [found, is_new] = codes.try_emplace(value.bytes, column->entries.size());
      if (is_new) {
        column->entries.push_back({value, {}, row});
        column->bytes += value.bytes;
      }
      column->codes[row] = found->second;
    }
  }
  // The entries point into items, which may be replaced.
  column->entries.shrink_to_fit();
  size_t at = 0;
  for (uint32_t code = 1; code < column->entries.size(); ++code) {
    Column::Entry& entry = column->entries[code];
    entry.value.bytes = std::string_view(column->bytes).substr(at, entry.value.bytes.size());
    at += entry.value.bytes.size();
    if (entry.value.tag != Tag::List) entry.key = Key::of(entry.value);
    if (name.first == prop::kId) column->codes_by_bytes.emplace(entry.value.bytes, code);
  }
  return column;
}

/// One segment's part in a merge.
struct MergeSource {
  const Postings* text;
  std::vector<DocNo> new_docs;
  size_t next = 0;

  uint64_t key() const { return next < text->keys.size() ? text->keys[next] : UINT64_MAX; }

  /// Copies the next list to `used` in `merged`, and gives where it ends there.
  size_t copy_list(Postings& merged, size_t used) {
    const size_t begin = text->starts[next];
    const size_t end = text->starts[++next];
    const DocNo* from_docs = text->docs.data();
    const Posting* from_postings = text->postings.data();
    DocNo* docs = merged.docs.data();
    Posting* postings = merged.postings.data();
    const DocNo* renumbered = new_docs.data();
    for (size_t at = begin; at < end; ++at) {
      const DocNo doc = renumbered[from_docs[at]];
      docs[used] = doc;
      postings[used] = from_postings[at];
      used += doc != kGone ? 1 : 0;
    }
    return used;
  }
};

void merge_postings(std::span<MergeSource> sources, Postings& merged) {
  size_t keys = 0;
  size_t postings = 0;
  std::vector<uint64_t> next_keys;
  for (const MergeSource& source : sources) {
    keys += source.text->keys.size();
    postings += source.text->docs.size();
    next_keys.push_back(source.key());
  }
  merged.keys.reserve(keys);
  merged.starts.reserve(keys + 1);
  merged.docs.resize(postings);
  merged.postings.resize(postings);
  size_t used = 0;
  for (uint64_t key = 0; (key = std::ranges::min(next_keys)) != UINT64_MAX;) {
    const size_t start = used;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (next_keys[i] != key) continue;
      used = sources[i].copy_list(merged, used);
      next_keys[i] = sources[i].key();
    }
    if (used == start) continue;
    merged.keys.push_back(key);
    merged.starts.push_back(start);
  }
  merged.starts.push_back(used);
  merged.docs.resize(used);
  merged.postings.resize(used);
  merged.seal();
}

}  // namespace

void Postings::seal() {
  keys.shrink_to_fit();
  starts.shrink_to_fit();
  docs.shrink_to_fit();
  postings.shrink_to_fit();
  const int bits = std::max(1, static_cast<int>(std::bit_width(keys.size() / 8)));
  shift_ = 64 - bits;
  directory_.assign(size_t{1} << bits, 0);
  for (const uint64_t key : keys) ++directory_[key >> shift_];
  std::exclusive_scan(directory_.begin(), directory_.end(), directory_.begin(), 0U);
}

DocNo Segment::doc_of(uint32_t row) const {
  return std::ranges::upper_bound(first_rows, row) - first_rows.begin() - 1;
}

DocNo Segment::add_doc(ItemNo item, std::span<const Quote> rows) {
  items.push_back(item);
  alive.push_back(1);
  quotes.insert(quotes.end(), rows.begin(), rows.end());
  first_rows.push_back(quotes.size());
  return items.size() - 1;
}

ColumnPtr Segment::column(const ColumnName& name, ItemType type,
                          absl::FunctionRef<const Item&(DocNo)> item_of) const {
  std::unique_lock lock(columns_mutex_);
  if (const auto found = columns_.find(name); found != columns_.end()) {
    found->second.last_use = ++uses_;
    return found->second.column;
  }
  // Searches that need other columns go on in the meantime.
  lock.unlock();
  ColumnPtr built = build_column(*this, name, type, item_of);
  lock.lock();
  if (columns_.try_emplace(name, Cached{built, ++uses_}).second) columns_memory_ += built->memory();
  while (columns_memory_ > kMaxColumnsMemory && columns_.size() > kLatestColumns) {
    const auto oldest =
        std::ranges::min_element(columns_, {}, [](const auto& entry) { return entry.second.last_use; });
    columns_memory_ -= oldest->second.column->memory();
    columns_.erase(oldest);
  }
  return built;
}

std::vector<ColumnName> Segment::latest_columns() const {
  const std::lock_guard lock(columns_mutex_);
  std::vector<ColumnName> names;
  for (const auto& [name, cached] : columns_) names.push_back(name);
  std::ranges::sort(names, std::greater(),
                    [this](const ColumnName& name) { return columns_.at(name).last_use; });
  names.resize(std::min(names.size(), kLatestColumns));
  return names;
}

std::unique_ptr<Segment> Segment::merge(std::span<const Segment* const> sources) {
  auto merged = std::make_unique<Segment>();
  std::vector<MergeSource> parts;
  for (const Segment* source : sources) {
    MergeSource& part = parts.emplace_back(&source->text, std::vector<DocNo>(source->size(), kGone));
    for (size_t doc = 0; doc < source->size(); ++doc) {
      if (source->alive[doc] != 0)
        part.new_docs[doc] = merged->add_doc(source->items[doc], source->quotes_of(doc));
    }
  }
  merged->quotes.shrink_to_fit();
  merge_postings(parts, merged->text);
  return merged;
}

}  // namespace skua::find
