#include "core/feeds/replay.hpp"

namespace skua::feeds {
namespace {

/// What a partner has of one product, measured against the lines that it should have. The product line is
/// number 0, and the price lines follow.
class Holding {
 public:
  /// nullptr if it should have nothing.
  const Item* wanted = nullptr;
  const std::string* lineage = nullptr;
  /// 0 until the price lines have been counted.
  uint32_t lines = 0;

  Mark mark(size_t line) const {
    constexpr std::array kMarks{Mark::Added, Mark::Changed, Mark::Kept};
    return line / kPerWord < words_.size() ? kMarks.at(words_[line / kPerWord] >> shift(line) & 3)
                                           : Mark::Added;
  }

  /// Takes what would put the line right.
  void set(size_t line, Mark needed) {
    right_ += (needed == Mark::Kept ? 1 : 0) - (mark(line) == Mark::Kept ? 1 : 0);
    if (words_.size() <= line / kPerWord) words_.resize(line / kPerWord + 1);
    uint64_t& word = words_[line / kPerWord];
    const uint64_t bits = needed == Mark::Kept ? 2 : needed == Mark::Changed ? 1 : 0;
    word = (word & ~(uint64_t{3} << shift(line))) | bits << shift(line);
  }

  bool has_all_right() const { return lines != 0 && right_ == lines; }
  bool has_any() const {
    return std::ranges::any_of(words_, [](uint64_t word) { return word != 0; });
  }

 private:
  static constexpr size_t kPerWord = 32;
  static size_t shift(size_t line) { return line % kPerWord * 2; }

  uint32_t right_ = 0;
  absl::InlinedVector<uint64_t, 2> words_;
};

class Replay {
 public:
  Replay(const Baseline& wanted, const std::optional<Ids>& only)
      : lens_(wanted.partner, wanted.cut->frame), only_(only) {
    for (ItemNo number = 0; number < wanted.cut->size(); ++number) {
      const Item* item = wanted.cut->at(number);
      if (item != nullptr && (!only_ || only_->contains(item->id)) && lens_.sees(item))
        holdings_[item->id].wanted = item;
    }
  }

  /// Turns to the product that a line is about, and says whether it matters.
  bool turn_to(std::string_view line) {
    const std::string_view key = key_of(Stream::Products, line);
    if (key == current_key_) return current_ != nullptr;
    current_key_ = key;
    id_ = id_in(line);
    rendered_.reset();
    const auto found = holdings_.find(id_);
    if (found != holdings_.end()) {
      current_ = &found->second;
    } else {
      current_ = !only_ || only_->contains(id_) ? &holdings_[*strangers_.insert(id_).first] : nullptr;
    }
    return current_ != nullptr;
  }

  void set_lineage(std::string lineage) { current_->lineage = &*lineages_.insert(std::move(lineage)).first; }

  void apply(Stream stream, std::string_view line, bool removes) {
    const std::string_view key = key_of(stream, line);
    if (const std::optional<size_t> index = find_wanted(stream, key)) {
      const Mark needed = removes ? Mark::Added : lines_[*index] == line ? Mark::Kept : Mark::Changed;
      current_->set(*index + (stream == Stream::Prices ? 1 : 0), needed);
    } else if (!removes) {
      extras_[id_].emplace(stream, key);
    } else if (const auto extra = extras_.find(id_); extra != extras_.end()) {
      extra->second.erase({stream, std::string(key)});
      if (extra->second.empty()) extras_.erase(extra);
    }
  }

  void write(const Visit& visit, JournalWriter& out) {
    for (const auto& [id, holding] : holdings_) {
      visit.go_on();
      write(std::string(id), holding, out);
    }
  }

 private:
  std::optional<size_t> find_wanted(Stream stream, std::string_view key) {
    if (current_->wanted == nullptr) return std::nullopt;
    if (std::exchange(rendered_, stream) != stream) render(stream);
    // A snapshot has them in the same order.
    if (next_ < lines_.size() && key_of(stream, lines_[next_]) == key) return next_++;
    for (size_t i = places_.size(); i < lines_.size(); ++i) places_[key_of(stream, lines_[i])] = i;
    const auto found = places_.find(key);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
  }

  void render(Stream stream) {
    text_.clear();
    lines_.clear();
    places_.clear();
    next_ = 0;
    add_lines(text_, stream, lens_, *current_->wanted);
    for_each_line(text_, [&](std::string_view line) { lines_.push_back(line); });
    if (stream == Stream::Prices) current_->lines = lines_.size() + 1;
  }

  void write(const std::string& id, const Holding& holding, JournalWriter& out) {
    const auto extra = extras_.find(id);
    const bool has_extras = extra != extras_.end();
    std::string_view before;
    if (has_extras || holding.has_any())
      before = holding.lineage != nullptr ? std::string_view(*holding.lineage) : "[]";
    const std::string after = holding.wanted != nullptr ? lens_.place(*holding.wanted).lineage : "";
    if (!has_extras && before == after && holding.has_all_right()) return;
    out.begin(id, before, after);
    size_t index = 0;
    for (size_t i = 0; holding.wanted != nullptr && i < kStreams.size(); ++i) {
      text_.clear();
      add_lines(text_, kStreams[i], lens_, *holding.wanted);
      for_each_line(text_, [&](std::string_view line) { out.add(holding.mark(index++), kStreams[i], line); });
    }
    if (!has_extras) return;
    for (const auto& [stream, key] : extra->second) out.add_removal(stream, key);
  }

  Lens lens_;
  const std::optional<Ids>& only_;
  /// The keys are views of the wanted items' ids, or of `strangers_`.
  absl::flat_hash_map<absl::string_view, Holding> holdings_;
  Ids strangers_;
  Ids lineages_;
  /// The keys of the lines that it has and should not.
  absl::flat_hash_map<std::string, std::set<std::pair<Stream, std::string>>> extras_;

  std::string current_key_;
  std::string id_;
  Holding* current_ = nullptr;
  /// The current product's wanted lines in one stream.
  std::optional<Stream> rendered_;
  std::string text_;
  std::vector<std::string_view> lines_;
  absl::flat_hash_map<std::string_view, size_t> places_;
  size_t next_ = 0;
};

void replay_partition(const Visit& visit, const Edition& edition, const Partition& partition, const Ids& lost,
                      Replay& replay) {
  Ids lineage;
  if (!partition.category.empty()) edition.add_lineage(partition.category, lineage);
  const std::string usual = JsonWriter().array(lineage).take();
  // The price lines of a product are in the same partition, so most partitions' need not be read.
  bool matters = lost.contains(partition.master(Stream::Products).key);
  for (const Stream stream : kStreams) {
    if (lost.contains(partition.master(stream).key) || (stream == Stream::Prices && !matters)) continue;
    visit.read_lines(partition.master(stream), [&](std::string_view line) {
      if (!replay.turn_to(line)) return;
      matters = true;
      if (stream == Stream::Products)
        replay.set_lineage(partition.others.empty() ? usual
                                                    : JsonWriter().array(edition.lineage_of(line)).take());
      replay.apply(stream, line, false);
    });
  }
}

void replay_journal(const Visit& visit, const File& journal, Replay& replay) {
  std::optional<std::string> lineage;
  const auto on_product = [&](const Json& head) {
    for (const Json& element : head) lineage = element.is_array() ? JsonWriter().value(element).take() : "[]";
  };
  read_journal(visit, journal, on_product, [&](const JournalLine& line) {
    if (!replay.turn_to(line.text)) return;
    if (lineage) replay.set_lineage(*std::exchange(lineage, std::nullopt));
    if (line.mark != Mark::Kept) replay.apply(line.stream, line.text, line.mark == Mark::Removed);
  });
}

}  // namespace

void write_corrections(const Visit& visit, const Publication& publication, const Ids& lost,
                       const Baseline& wanted, const std::optional<Ids>& only, JournalWriter& out) {
  if (only && only->empty()) return;
  Replay replay(wanted, only);
  const Edition& edition = *publication.edition;
  for (const Partition& partition : edition.partitions)
    replay_partition(visit, edition, partition, lost, replay);
  for (const Part& part : publication.parts) {
    if (part.hour >= edition.deltas_from && !lost.contains(part.journal.key))
      replay_journal(visit, part.journal, replay);
  }
  replay.write(visit, out);
}

void add_realtime_lines(std::string& out, const Source& source, const Lens& lens, std::string_view id,
                        std::optional<std::string_view> region) {
  const ItemPtr item = source.store ? source.store->find(ItemType::Product, id) : nullptr;
  if (!lens.sees(item.get())) return;
  region ? add_price_lines_in(out, lens, *item, *region) : add_price_lines(out, lens, *item);
}

Comparison compare_with_realtime(const Visit& visit, std::span<const File> journals,
                                 const PartnerPtr& partner, const Source& source) {
  constexpr uint64_t kMostLines = 200'000;
  uint64_t total = 0;
  for (const File& journal : journals) total += journal.records;
  // By id, then by key. A removal is empty.
  std::map<std::string, std::map<std::string, std::string, std::less<>>> said;
  const auto on_line = [&](const JournalLine& line) {
    if (line.stream != Stream::Prices || line.mark == Mark::Kept) return;
    if (digest(key_of(Stream::Products, line.text), total).low % (total / kMostLines + 1) != 0) return;
    said[id_in(line.text)][std::string(key_of(line.stream, line.text))] =
        line.mark == Mark::Removed ? "" : line.text;
  };
  for (const File& journal : journals) read_journal(visit, journal, nullptr, on_line);

  Comparison comparison;
  const Lens lens(partner, source.frame);
  for (auto& [id, lines] : said) {
    comparison.lines += lines.size();
    std::string live;
    add_realtime_lines(live, source, lens, id);
    bool agrees = true;
    for_each_line(live, [&, &lines = lines](std::string_view line) {
      const auto found = lines.find(key_of(Stream::Prices, line));
      if (found == lines.end()) return;
      agrees = agrees && found->second == line;
      lines.erase(found);
    });
    if (!agrees || std::ranges::any_of(lines, [](const auto& left) { return !left.second.empty(); }))
      comparison.differing.insert(id);
  }
  return comparison;
}

}  // namespace skua::feeds
