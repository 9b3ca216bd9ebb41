#include "core/find/column.hpp"

#include <numeric>

#include "core/find/segment.hpp"

namespace skua::find {
namespace {

/// Past this many bytes in one segment, the columns that have gone unused the longest are dropped.
constexpr size_t kMaxMemory = 128 << 20;
constexpr size_t kLatest = 12;
/// Finding a value in a wide item costs far more than keeping it. So where searches use many properties, a
/// column is built together with those of its neighbours in the items, unless they hold long text.
constexpr PropertyNo kNeighbours = 32;
constexpr size_t kMaxNeighbourBytes = 64;

/// The columns of `count` properties from `first` on, among them the one named. Others may be nullptr.
std::vector<std::shared_ptr<Column>> build(const Segment& segment, const ColumnName& name, PropertyNo first,
                                           size_t count, ItemType type, Columns::ItemOf item_of) {
  std::vector<std::shared_ptr<Column>> columns(count);
  for (std::shared_ptr<Column>& column : columns) {
    column = std::make_shared<Column>();
    column->codes.resize(segment.quotes.size());
  }
  std::vector<absl::flat_hash_map<std::string_view, uint32_t>> codes(count);
  std::vector<Value> values(count);
  const auto put = [&](size_t at, uint32_t row) {
    if (values[at].bytes.size() > kMaxNeighbourBytes && first + at != name.first) columns[at] = nullptr;
    if (!values[at] || columns[at] == nullptr) return;
    uint32_t& code = codes[at][values[at].bytes];
    if (code == 0) code = columns[at]->add(values[at]);
    columns[at]->codes[row] = code;
  };
  Resolved resolved;
  for (size_t doc = 0; doc < segment.size(); ++doc) {
    if (segment.alive[doc] == 0) continue;
    resolved.open(item_of(doc), {type, {}, name.second});
    for (size_t variant = 0; variant < resolved.rows(); ++variant) {
      resolved.get_run(variant, first, values);
      for (size_t at = 0; at < count; ++at) put(at, segment.first_rows[doc] + variant);
    }
  }
  for (size_t at = 0; at < count; ++at) {
    if (columns[at] == nullptr) continue;
    columns[at]->seal();
    if (columns[at]->code_count() == 1 && first + at != name.first) columns[at] = nullptr;
  }
  return columns;
}

}  // namespace

uint32_t Column::add(const Value& value) {
  const Key key = value.tag == Tag::List ? Key() : Key::of(value);
  bytes_ += value.bytes;
  stored_.push_back(
      {key.number, bytes_.size(), static_cast<uint8_t>(value.tag), static_cast<bool>(key.exact)});
  return stored_.size() - 1;
}

void Column::seal() {
  stored_.shrink_to_fit();
  bytes_.shrink_to_fit();
}

std::span<const uint32_t> Column::rows_with(uint32_t code) const {
  std::call_once(inverted_, [this] {
    starts_.resize(code_count() + 1);
    for (const uint32_t own : codes) ++starts_[own];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows_.resize(codes.size());
    for (uint32_t row = codes.size(); row-- > 0;) rows_[--starts_[codes[row]]] = row;
  });
  return std::span(rows_).subspan(starts_[code], starts_[code + 1] - starts_[code]);
}

size_t Column::memory() const {
  return (2 * codes.size() + code_count()) * sizeof(uint32_t) + code_count() * sizeof(Stored) + bytes_.size();
}

ColumnPtr Columns::get(const Segment& segment, const ColumnName& name, ItemType type, ItemOf item_of) {
  std::unique_lock lock(mutex_);
  if (const auto found = cached_.find(name); found != cached_.end()) {
    found->second.last_use = ++uses_;
    return found->second.column;
  }
  constexpr PropertyNo kFirstCustom = prop::kNames.size();
  const bool with_neighbours = name.first >= kFirstCustom && cached_.size() >= kLatest &&
                               memory_ + memory_ / cached_.size() * kNeighbours < kMaxMemory;
  const PropertyNo first = name.first - (with_neighbours ? (name.first - kFirstCustom) % kNeighbours : 0);
  // Searches that need other columns go on in the meantime.
  lock.unlock();
  const auto built = build(segment, name, first, with_neighbours ? kNeighbours : 1, type, item_of);
  lock.lock();
  for (size_t at = 0; at < built.size(); ++at) {
    if (built[at] != nullptr && cached_.try_emplace({first + at, name.second}, Cached{built[at]}).second)
      memory_ += built[at]->memory();
  }
  cached_[name].last_use = ++uses_;
  while (memory_ > kMaxMemory && cached_.size() > kLatest) {
    const auto oldest =
        std::ranges::min_element(cached_, {}, [](const auto& entry) { return entry.second.last_use; });
    memory_ -= oldest->second.column->memory();
    cached_.erase(oldest);
  }
  return built[name.first - first];
}

std::vector<ColumnName> Columns::latest() {
  const std::lock_guard lock(mutex_);
  std::vector<ColumnName> names;
  for (const auto& [name, cached] : cached_) names.push_back(name);
  std::ranges::sort(names, std::greater(),
                    [this](const ColumnName& name) { return cached_.at(name).last_use; });
  names.resize(std::min(names.size(), kLatest));
  return names;
}

}  // namespace skua::find
