#pragma once

#include <span>
#include <vector>

#include "core/find/filter.hpp"
#include "core/find/shelf.hpp"

namespace skua::find {

/// A lower tier ranks first, whatever the score.
namespace tier {
inline constexpr uint8_t kPinned = 0;
inline constexpr uint8_t kBuried = 255;
constexpr uint8_t of(size_t missing_words, bool has_typo) {
  return 1 + 2 * missing_words + (has_typo ? 1 : 0);
}
constexpr size_t missing_words(uint8_t tier) { return (tier - 1) / 2; }
}  // namespace tier

/// A row that may be in the result.
struct Candidate {
  uint32_t row = 0;
  DocNo doc = 0;
  uint8_t tier = tier::of(0, false);
  /// 0 while it passes every filter. If it fails only those on one facet's property, that facet's number.
  uint8_t excused_by = 0;
  float score = 1;
};

/// One property's value for each candidate: as a number if it is pricing, and otherwise as a code.
struct Values {
  std::vector<double> numbers;
  /// Empty, unless some number is rounded.
  std::vector<Value> exact;

  std::vector<uint32_t> codes;
  const Column* column = nullptr;
  /// Values that a region sets. Their codes go on from the column's.
  std::vector<Column::Entry> regional;

  bool is_coded() const { return column != nullptr; }
  Key number(size_t at) const { return {numbers[at], exact.empty() ? Value() : exact[at]}; }
  size_t code_count() const { return column->code_count() + regional.size(); }
  Column::Entry entry(uint32_t code) const {
    return code < column->code_count() ? column->entry(code) : regional[code - column->code_count()];
  }
};

/// The candidates of one segment, in rising order of row, and their values through a lens. Each step of a
/// search is one pass over them. Only for use under the shelf's lock.
class Rows {
 public:
  Rows(const Shelf& shelf, const Segment& segment, const Lens& lens)
      : shelf_(shelf), segment_(segment), lens_(lens) {}

  /// Add candidates before reading any value. They may be removed at any time.
  std::vector<Candidate> candidates;

  const Segment& segment() const { return segment_; }
  /// Adds a doc's rows, unless it has some already.
  void add(DocNo doc);
  /// For each of these hashes of ids that a living doc has, calls `visit(its place, doc)`.
  void find_items(std::span<const uint64_t> ids, absl::FunctionRef<void(size_t, DocNo)> visit) const;
  /// The living rows whose items have one of the ids in a filter that `lists_ids`.
  RowSet rows_listed(const Filter& filter) const;

  /// Whether a property is pricing, and so has no column.
  bool is_priced(PropertyNo property) const { return is_pricing(lens_.type, property); }
  /// It lasts as long as this object.
  const Column& column(PropertyNo property);
  /// The views in it last as long as this object.
  Values values(PropertyNo property);
  /// For each candidate, whether it passes.
  std::vector<uint8_t> test(const Filter& filter);
  void keep_passing(const Filter& filter);
  /// Removes the candidates that pass any of these.
  void hide(std::span<const Filter> hiding);
  void keep_if(auto&& is_kept);
  /// Frees the candidates, and keeps what views point to.
  void release() {
    candidates = std::vector<Candidate>();
    regional_quotes_.reset();
  }

 private:
  struct Deallocate {
    size_t size;
    void operator()(Quote* quotes) const { std::allocator<Quote>().deallocate(quotes, size); }
  };

  const Resolved& resolve(DocNo doc);
  Value exact_value(const Candidate& candidate, PropertyNo property);
  /// By row, in the lens's region. Only the candidates' docs are filled in.
  const Quote* quotes();
  void read_numbers(PropertyNo property, Values& values);
  void read_codes(PropertyNo property, Values& values);

  const Shelf& shelf_;
  const Segment& segment_;
  const Lens& lens_;
  std::vector<ColumnPtr> columns_;
  /// Not a vector, which would fill in a whole segment's for a search that matches a few rows.
  std::unique_ptr<Quote, Deallocate> regional_quotes_;
  Resolved resolved_;
  std::optional<DocNo> resolved_doc_;
};

/// `is_kept` is given each candidate's place.
void Rows::keep_if(auto&& is_kept) {
  Candidate* all = candidates.data();
  size_t kept = 0;
  for (size_t at = 0, end = candidates.size(); at < end; ++at) {
    const bool keep = is_kept(at);
    all[kept] = all[at];
    kept += keep ? 1 : 0;
  }
  candidates.resize(kept);
}

}  // namespace skua::find
