#pragma once

#include <optional>
#include <vector>

#include "core/find/query.hpp"
#include "core/find/rows.hpp"

namespace skua::find {

/// Why an item has its text score, which is the sum of all that is here.
struct TextExplanation {
  struct Match {
    std::string word;
    Reading reading = Reading::Exact;
    bool in_name = false;
    bool in_category = false;
    Role role = Role::Aside;
    float rarity = 0;
    float frequency = 0;
    float score = 0;
    /// For standing right after the word before.
    float phrase = 0;
  };

  std::vector<Match> matches;
  std::vector<std::string> missing;
  /// For a name that has every word, and few others.
  float name = 0;
  /// Whether it has some word only in the text of variants.
  bool by_variant = false;
};

/// Finds and scores the rows that have a query's words.
class Matcher {
 public:
  explicit Matcher(const Query& query);

  /// Sets the candidates to the rows that lack at most `most_missing` of the required words. Words from the
  /// text of variants count together only within one variant.
  void match(size_t segment, size_t most_missing, Rows& rows);
  TextExplanation explain(size_t segment_number, const Segment& segment, DocNo doc);

  /// A candidate that lacks some of the required words.
  struct Partial {
    Candidate candidate;
    /// A bit for each of those words.
    uint64_t lacks = 0;
  };
  /// What `match` has found so far: how many items have every word, and each segment's other candidates,
  /// in order.
  size_t complete_items = 0;
  std::vector<std::vector<Partial>> partials;

 private:
  struct Scratch;
  struct Doc;

  void select(size_t segment_number, const Segment& segment, size_t most_missing);
  void score(size_t segment_number, const Segment& segment, TextExplanation* explanation);
  bool is_shown(uint32_t row) const { return !shown_ || shown_->has(row); }
  void gather(size_t word, const Source& source, const Segment& segment);
  void add_word(size_t at, TextExplanation* explanation);
  float name_score(const Doc& doc) const;
  void emit(size_t segment_number, const Segment& segment, size_t most_missing,
            std::vector<Candidate>& candidates);

  const Query& query_;
  Scratch& scratch_;
  /// Of the docs being scored. None where nothing is hidden.
  std::optional<RowSet> shown_;
  uint64_t required_;
  int required_count_;
  float total_rarity_ = 0;
};

}  // namespace skua::find
