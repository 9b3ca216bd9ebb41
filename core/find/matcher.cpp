#include "core/find/matcher.hpp"

#include <array>

namespace skua::find {
namespace {

/// BM25's k1.
constexpr float kSaturation = 4;
/// These are added to BM25's term, which is at most 1.
constexpr float kInName = 0.15F;
constexpr float kAside = -0.25F;
constexpr float kInner = 0.25F;
constexpr float kHead = 0.5F;
constexpr float kKindByCategory = 0.4F;
constexpr float kPhraseInName = 0.5F;
constexpr float kPhraseElsewhere = 0.2F;
constexpr float kNameCovered = 0.15F;
constexpr float kNameIsQuery = 0.5F;
/// These multiply it.
constexpr float kOtherNumber = 0.93F;
constexpr float kOtherForm = 0.7F;

constexpr uint32_t kNoLink = std::numeric_limits<uint32_t>::max();

/// A set of the docs of one segment.
class DocSet {
 public:
  void clear(size_t docs) {
    used_ = (docs + 63) / 64;
    std::fill_n(bits_.begin(), used_, 0);
  }
  void add(DocNo doc) { bits_[doc / 64] |= uint64_t{1} << doc % 64; }
  uint32_t count(DocNo doc) const { return bits_[doc / 64] >> doc % 64 & 1; }
  void assign(const DocSet& other) { std::copy_n(other.bits_.begin(), used_ = other.used_, bits_.begin()); }
  void list(std::vector<DocNo>& docs) const {
    docs.clear();
    for (size_t from = 0; from < used_; from += 64) {
      // Which words have any doc is a toss-up, so it is found without a branch.
      uint64_t words = 0;
      for (size_t at = from, end = std::min(from + 64, used_); at < end; ++at)
        words |= uint64_t{bits_[at] != 0} << at % 64;
      for (; words != 0; words &= words - 1) {
        const size_t at = from + std::countr_zero(words);
        for (uint64_t bits = bits_[at]; bits != 0; bits &= bits - 1)
          docs.push_back(at * 64 + std::countr_zero(bits));
      }
    }
  }

 private:
  std::array<uint64_t, (kMaxSegmentDocs + 63) / 64> bits_;
  size_t used_ = 0;
};

}  // namespace

struct Matcher::Doc {
  // The words so far.
  uint64_t matched = 0;
  /// Those that hold for every variant.
  uint64_t common = 0;
  float score = 0;
  uint32_t variant_link = kNoLink;
  uint16_t followers = 0;
  bool last_in_name = false;
  bool has_typo = false;
  uint8_t words_in_name = 0;
  uint8_t name_words = 0;
  // The word at hand.
  bool follows = false;
  bool is_kind = false;
  uint16_t next_followers = 0;
  float frequency = 0;
  float strongest = 0;
  Posting posting;
  const Source* source = nullptr;
};

/// One for each thread, so that a search allocates little.
struct Matcher::Scratch {
  struct VariantMatch {
    uint32_t next;
    uint16_t variant;
    uint8_t word;
  };

  /// The docs that may match, and about how many they are. `selected` lists them once that is needed.
  DocSet set;
  size_t at_most = 0;
  std::vector<DocNo> selected;
  /// Where each of them stands in `selected` and `docs`.
  std::array<uint16_t, kMaxSegmentDocs> slots{};
  std::vector<Doc> docs;
  std::vector<VariantMatch> variant_matches;
  std::vector<uint64_t> words_by_variant;
  std::vector<uint32_t> hits;

  /// The places in a list of the selected docs.
  std::span<const uint32_t> find_in(const PostingList& list) {
    if (hits.size() <= list.size) hits.resize(list.size + 1);
    uint32_t* found = hits.data();
    // A seek costs about as much as testing this many docs.
    constexpr size_t kSeekCost = 24;
    if (at_most * kSeekCost < list.size) {
      if (selected.empty()) set.list(selected);
      uint32_t at = 0;
      for (const DocNo doc : selected) {
        for (at = seek(list, at, doc); at < list.size && list.docs[at] == doc; ++at) *found++ = at;
      }
    } else {
      const DocNo* docs = list.docs;
      for (uint32_t at = 0, end = list.size; at < end; ++at) {
        *found = at;
        found += set.count(docs[at]);
      }
    }
    return {hits.data(), found};
  }

  static Scratch& of_this_thread() {
    thread_local const auto scratch = std::make_unique<Scratch>();
    return *scratch;
  }
};

Matcher::Matcher(const Query& query)
    : query_(query),
      scratch_(Scratch::of_this_thread()),
      required_(query.required()),
      required_count_(std::popcount(required_)) {
  for (const QueryWord& word : query.words) total_rarity_ += word.is_optional ? 0 : word.rarity;
}

void Matcher::match(size_t segment, size_t most_missing, Rows& rows) {
  rows.candidates.clear();
  select(segment, rows.segment(), most_missing);
  if (scratch_.selected.empty()) return;
  score(segment, rows.segment(), nullptr);
  if (most_missing > 0 && partials.size() <= segment) partials.resize(segment + 1);
  emit(segment, rows.segment(), most_missing, rows.candidates);
}

void Matcher::select(size_t segment_number, const Segment& segment, size_t most_missing) {
  absl::InlinedVector<std::pair<size_t, std::span<const Source>>, 8> by_size;
  for (const QueryWord& word : query_.words) {
    if (word.is_optional) continue;
    auto& [size, sources] = by_size.emplace_back(0, word.sources_in(segment_number));
    for (const Source& source : sources) size += source.list.size;
  }
  std::ranges::sort(by_size, {}, [](const auto& entry) { return entry.first; });
  Scratch& scratch = scratch_;
  scratch.selected.clear();
  // A doc that lacks at most n words has one of any n + 1.
  const size_t seeds = std::min(most_missing + 1, by_size.size());
  if (by_size[seeds - 1].first == 0) return;
  scratch.set.clear(segment.size());
  scratch.at_most = 0;
  for (size_t at = 0; at < seeds; ++at) {
    scratch.at_most += by_size[at].first;
    for (const Source& source : by_size[at].second) {
      for (const DocNo doc : std::span(source.list.docs, source.list.size)) scratch.set.add(doc);
    }
  }
  for (size_t at = 1; most_missing == 0 && at < by_size.size() && scratch.at_most > 0; ++at) {
    DocSet both;
    both.clear(segment.size());
    size_t hits = 0;
    for (const Source& source : by_size[at].second) {
      for (const uint32_t hit : scratch.find_in(source.list)) {
        both.add(source.list.docs[hit]);
        ++hits;
      }
    }
    scratch.set.assign(both);
    scratch.selected.clear();
    scratch.at_most = hits;
  }
  if (scratch.at_most > 0) scratch.set.list(scratch.selected);
  scratch.at_most = scratch.selected.size();
}

void Matcher::score(size_t segment_number, const Segment& segment, TextExplanation* explanation) {
  Scratch& scratch = scratch_;
  if (query_.hides_any()) shown_ = query_.shown_rows(segment, scratch.selected);
  scratch.docs.clear();
  scratch.docs.resize(scratch.selected.size());
  scratch.variant_matches.clear();
  for (size_t slot = 0; slot < scratch.selected.size(); ++slot) scratch.slots[scratch.selected[slot]] = slot;
  for (size_t word = 0; word < query_.words.size(); ++word) {
    for (const Source& source : query_.words[word].sources_in(segment_number)) gather(word, source, segment);
    add_word(word, explanation);
  }
}

void Matcher::gather(size_t word, const Source& source, const Segment& segment) {
  Scratch& scratch = scratch_;
  // The readings of a word are often of the same text, so only separate properties add up.
  const bool adds_up = source.reading == Reading::Exact && !source.of_variant && !source.of_category;
  const std::span<const uint32_t> hits = scratch.find_in(source.list);
  for (const uint32_t hit : hits) __builtin_prefetch(&source.list.postings[hit]);
  for (const uint32_t hit : hits) {
    Doc& doc = scratch.docs[scratch.slots[source.list.docs[hit]]];
    const Posting posting = source.list.postings[hit];
    if (source.of_variant && !is_shown(segment.first_row(source.list.docs[hit]) + posting.followers))
      continue;
    const float frequency = frequency_of(posting.impact);
    doc.frequency = adds_up ? doc.frequency + frequency : std::max(doc.frequency, frequency);
    doc.follows |= may_follow(doc.followers, source.lead);
    doc.is_kind |= source.is_kind;
    if (source.of_variant) {
      scratch.variant_matches.push_back(
          {doc.variant_link, static_cast<uint16_t>(posting.followers), static_cast<uint8_t>(word)});
      doc.variant_link = scratch.variant_matches.size() - 1;
    } else {
      doc.common |= uint64_t{1} << word;
      doc.next_followers |= posting.followers;
    }
    // A match in the name is the one to judge by, and a typo the last.
    const float strength = (frequency + (posting.name_words != 0 ? 1024 : 0)) * source.weight *
                           (source.reading == Reading::Typo ? 1e-6F : 1);
    if (strength <= doc.strongest) continue;
    doc.strongest = strength;
    doc.posting = posting;
    doc.source = &source;
  }
}

void Matcher::add_word(size_t at, TextExplanation* explanation) {
  const QueryWord& word = query_.words[at];
  const bool is_head = query_.wanted() == &word;
  // Tables in place of branches: by Role and then for text outside the name; by how the forms differ.
  const std::array<float, 5> role_scores{kInName + (word.is_aside ? 0 : kAside), kInName,
                                         kInName + (is_head ? kInner : 0), kInName + (is_head ? kHead : 0),
                                         0};
  constexpr std::array<float, 3> kFormFactors{1, kOtherNumber, kOtherForm};
  constexpr std::array<float, 4> kPhraseScores{0, 0, kPhraseElsewhere, kPhraseInName};
  const float pair_rarity = at > 0 ? (word.rarity + query_.words[at - 1].rarity) / 2 : 0;
  for (Doc& doc : scratch_.docs) {
    if (doc.source == nullptr) {
      doc.followers = 0;
      continue;
    }
    const Posting posting = doc.posting;
    const bool in_name = posting.name_words != 0;
    const float form = kFormFactors[std::min<unsigned>(posting.form ^ doc.source->form, 2)];
    float place = role_scores[in_name ? posting.role : 4];
    if (doc.is_kind) place = std::max(place, is_head ? kKindByCategory : kInName);
    const float own =
        word.rarity * doc.source->weight * form * (doc.frequency / (doc.frequency + kSaturation) + place);
    const float phrase = pair_rarity * kPhraseScores[doc.follows * 2 + (in_name & doc.last_in_name)];
    if (explanation != nullptr) {
      explanation->matches.push_back({word.word.text, doc.source->reading, in_name,
                                      doc.is_kind || doc.source->of_category, static_cast<Role>(posting.role),
                                      word.rarity, doc.frequency, own, phrase});
    }
    doc.score += own + phrase;
    doc.matched |= uint64_t{1} << at;
    doc.has_typo |= doc.source->reading == Reading::Typo;
    doc.words_in_name += in_name ? 1 : 0;
    doc.name_words = std::max<uint8_t>(doc.name_words, posting.name_words);
    doc.last_in_name = in_name;
    doc.followers = std::exchange(doc.next_followers, 0);
    doc.follows = doc.is_kind = false;
    doc.frequency = doc.strongest = 0;
    doc.source = nullptr;
  }
}

inline float Matcher::name_score(const Doc& doc) const {
  if (doc.words_in_name < required_count_) return 0;
  const bool is_all = doc.words_in_name >= doc.name_words && doc.name_words < Posting::kMaxNameWords;
  return total_rarity_ * (is_all ? kNameCovered + kNameIsQuery
                                 : kNameCovered * std::min(1.0F, static_cast<float>(doc.words_in_name) /
                                                                     static_cast<float>(doc.name_words)));
}

void Matcher::emit(size_t segment_number, const Segment& segment, size_t most_missing,
                   std::vector<Candidate>& candidates) {
  Scratch& scratch = scratch_;
  candidates.reserve(scratch.selected.size());
  const auto count_missing = [this](uint64_t words) -> size_t {
    return (required_ & ~words) == 0 ? 0 : std::popcount(required_ & ~words);
  };
  std::vector<uint64_t>& by_variant = scratch.words_by_variant;
  for (size_t slot = 0; slot < scratch.selected.size(); ++slot) {
    const DocNo number = scratch.selected[slot];
    const Doc& doc = scratch.docs[slot];
    if (segment.dead > 0 && segment.alive[number] == 0) continue;
    const uint32_t first = segment.first_row(number);
    const uint32_t rows = segment.first_row(number + 1) - first;
    uint64_t best = doc.common;
    const bool varies = doc.matched != doc.common;
    if (varies) {
      by_variant.assign(rows, doc.common);
      for (uint32_t link = doc.variant_link; link != kNoLink; link = scratch.variant_matches[link].next) {
        by_variant[scratch.variant_matches[link].variant] |= uint64_t{1}
                                                             << scratch.variant_matches[link].word;
      }
      best = std::ranges::min(by_variant, {}, count_missing);
    }
    const size_t missing = count_missing(best);
    if (missing > most_missing || std::cmp_equal(missing, required_count_)) continue;
    const float score = doc.score + name_score(doc);
    const size_t before = candidates.size();
    for (uint32_t row = 0; row < rows; ++row) {
      if (!is_shown(first + row) || (varies && count_missing(by_variant[row]) > missing)) continue;
      Candidate& added = candidates.emplace_back();
      added.row = first + row;
      added.doc = number;
      added.tier = tier::of(missing, doc.has_typo);
      added.score = score;
      if (missing > 0)
        partials[segment_number].push_back({added, required_ & ~(varies ? by_variant[row] : best)});
    }
    complete_items += missing == 0 && candidates.size() > before ? 1 : 0;
  }
}

TextExplanation Matcher::explain(size_t segment_number, const Segment& segment, DocNo doc) {
  TextExplanation explanation;
  scratch_.set.clear(segment.size());
  scratch_.set.add(doc);
  scratch_.selected = {doc};
  scratch_.at_most = 1;
  score(segment_number, segment, &explanation);
  explanation.by_variant = scratch_.docs[0].matched != scratch_.docs[0].common;
  explanation.name = name_score(scratch_.docs[0]);
  for (size_t at = 0; at < query_.words.size(); ++at) {
    if (((required_ & ~scratch_.docs[0].matched) >> at & 1) != 0)
      explanation.missing.push_back(query_.words[at].word.text);
  }
  return explanation;
}

}  // namespace skua::find
