#include "core/find/segment.hpp"

#include <numeric>

#include "core/base/give_way.hpp"

namespace skua::find {
namespace {

constexpr DocNo kGone = kMaxSegmentDocs;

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
    give_way(merged.keys.size(), 4096);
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

DocNo Segment::add_doc(ItemNo item, std::span<const Quote> rows) {
  items.push_back(item);
  alive.push_back(1);
  quotes.insert(quotes.end(), rows.begin(), rows.end());
  first_rows.push_back(quotes.size());
  return items.size() - 1;
}

void Segment::requote(DocNo doc, std::span<const Quote> rows) {
  std::ranges::copy(rows, quotes.begin() + first_rows[doc]);
  outline.touch(first_rows[doc], rows.size());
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
