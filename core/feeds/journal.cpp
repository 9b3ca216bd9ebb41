#include "core/feeds/journal.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "core/base/format_version.hpp"

namespace skua::feeds {
namespace {

constexpr std::string_view kProductStart = "#1";
constexpr size_t kJournalBlockBytes = size_t{256} << 10;
constexpr size_t kExamples = 3;

bool is_below(const Json& lineage, const Ids& categories) {
  for (const Json& category : lineage) {
    if (categories.contains(category.text)) return true;
  }
  return false;
}

/// The `op` for someone who had the product before, or has it after. Empty if the line is no news to them.
std::string_view op_of(Mark mark, bool had, bool has) {
  if (had && has) return mark == Mark::Kept ? "" : mark == Mark::Removed ? "remove" : "upsert";
  if (has) return mark == Mark::Removed ? "" : "upsert";
  return had && mark != Mark::Added ? "remove" : "";
}

class Differ {
 public:
  Differ(const Baseline& before, const Baseline& after, JournalWriter& out)
      : old_(before.partner, before.cut->frame),
        new_(after.partner, after.cut->frame),
        same_regions_(old_.regions_digest() == new_.regions_digest()),
        same_columns_(old_.columns_digest() == new_.columns_digest()),
        out_(out) {}

  bool has_same_terms() const { return same_regions_ && same_columns_; }

  void compare(const Item* was, const Item* is) {
    if (!old_.sees(was)) was = nullptr;
    if (!new_.sees(is)) is = nullptr;
    if (was == nullptr && is == nullptr) return;
    static const Placement kUnseen;
    const Placement& before = was != nullptr ? old_.place(*was) : kUnseen;
    const Placement& after = is != nullptr ? new_.place(*is) : kUnseen;
    const bool stays = before.lineage == after.lineage;
    const bool same_prices = stays && same_regions_ && was == is;
    const bool same_product = same_prices && same_columns_ && before.digest == after.digest;
    if (same_product) return;
    out_.begin((is != nullptr ? is : was)->id, before.lineage, after.lineage);
    if (was != nullptr) add_product_line(old_lines_, old_, *was);
    if (is != nullptr) add_product_line(new_lines_, new_, *is);
    write(Stream::Products);
    if (same_prices) return;
    // So that one store's price costs the same, however many stores have the product.
    const bool shares = was != nullptr && is != nullptr && stays && same_regions_ &&
                        was->clock == is->clock && was->head.bytes() == is->head.bytes();
    if (was != nullptr) add_price_lines(old_lines_, old_, *was, {.except = shares ? is : nullptr});
    if (is != nullptr) add_price_lines(new_lines_, new_, *is, {.except = shares ? was : nullptr});
    write(Stream::Prices);
  }

 private:
  void write(Stream stream) {
    absl::flat_hash_map<std::string_view, std::string_view> left;
    for_each_line(old_lines_, [&](std::string_view line) { left[key_of(stream, line)] = line; });
    for_each_line(new_lines_, [&](std::string_view line) {
      const auto old = left.extract(key_of(stream, line));
      out_.add(!old ? Mark::Added : old.mapped() == line ? Mark::Kept : Mark::Changed, stream, line);
    });
    for (const auto& [key, line] : left) out_.add_removal(stream, key);
    old_lines_.clear();
    new_lines_.clear();
  }

  Lens old_;
  Lens new_;
  bool same_regions_;
  bool same_columns_;
  JournalWriter& out_;
  std::string old_lines_;
  std::string new_lines_;
};

}  // namespace

void read_journal(const Visit& visit, const File& journal, const std::function<void(const Json&)>& product,
                  const std::function<void(const JournalLine&)>& line) {
  JsonDocument head;
  visit.read_lines(journal, [&](std::string_view text) {
    if (text.starts_with(kProductStart))
      return product ? product(head.parse(text.substr(kProductStart.size()))) : void();
    if (text.size() > 1 && text[0] == '#' && absl::ascii_isdigit(text[1]))
      refuse_if_newer(journal.key, text[1] - '0', kProductStart[1] - '0');
    if (text.size() < 4 || text[2] != '{')
      throw Problem(Fault::Damaged, "damaged_file", fmt::format("the file {} is no journal", journal.key));
    line({static_cast<Mark>(text[0]), text[1] == 'p' ? Stream::Products : Stream::Prices, text.substr(2)});
  });
}

void JournalWriter::begin(std::string_view id, std::string_view before, std::string_view after) {
  id_ = id;
  before_ = before;
  after_ = after;
  has_begun_ = false;
}

void JournalWriter::open() {
  upload_.emplace(visit_, "journal.gz");
  deflater_.emplace([this](std::string_view bytes) { upload_->add(bytes); });
  if (start_ != nullptr && !visit_.is_intact(*start_)) start_ = nullptr;
  if (start_ != nullptr)
    visit_.read_lines(*start_, [&](std::string_view line) { text_.append(line) += '\n'; });
}

void JournalWriter::add(Mark mark, Stream stream, std::string_view line) {
  if (mark == Mark::Kept && before_ == after_) return;
  if (!upload_) open();
  if (!std::exchange(has_begun_, true)) {
    JsonWriter head;
    head.begin_array().value(id_);
    for (const std::string* lineage : {&before_, &after_})
      lineage->empty() ? head.null() : head.raw(*lineage);
    text_.append(kProductStart).append(head.end_array().take()) += '\n';
    if (!after_.empty()) lineages_.insert(after_);
  }
  if (mark != Mark::Kept) {
    ++changes_;
    if (examples_.size() < kExamples && (examples_.empty() || examples_.back() != id_))
      examples_.push_back(id_);
  }
  text_ += static_cast<char>(mark);
  text_ += stream == Stream::Products ? 'p' : 'o';
  text_.append(line) += '\n';
  if (text_.size() < kJournalBlockBytes) return;
  deflater_->add(text_, false);
  text_.clear();
}

std::optional<File> JournalWriter::finish() {
  if (!upload_) return std::nullopt;
  deflater_->add(text_, true);
  return upload_->finish(changes_ + (extends() ? start_->records : 0));
}

Ids JournalWriter::categories() const {
  Ids ids;
  JsonDocument lineage;
  for (const std::string& text : lineages_) {
    for (const Json& id : lineage.parse(text)) ids.emplace(id.text);
  }
  return ids;
}

File write_deltas(Visit& visit, std::span<const File> journals, Format format, const Columns& columns,
                  const std::optional<Ids>& categories) {
  const std::unique_ptr<FileWriter> file = open_file(visit, {format, Content::Deltas, columns});
  bool had = true;
  bool has = true;
  std::string text;
  std::function<void(const Json&)> on_product = [&](const Json& head) {
    Json::Iterator element = head.begin();
    ++element;
    had = is_below(*element, *categories);
    ++element;
    has = is_below(*element, *categories);
  };
  if (!categories) on_product = nullptr;
  const auto on_line = [&](const JournalLine& line) {
    const std::string_view op = op_of(line.mark, had, has);
    if (op.empty()) return;
    text.assign(R"({"feed":")").append(name_of(line.stream)).append(R"(","op":")").append(op).append("\",");
    if (op == "remove") {
      text.append(key_of(line.stream, line.text).substr(1)) += '}';
    } else {
      text += line.text.substr(1);
    }
    file->add(text += '\n');
  };
  for (const File& journal : journals) read_journal(visit, journal, on_product, on_line);
  return file->finish();
}

void write_difference(const Visit& visit, const Baseline& before, const Baseline& after, JournalWriter& out) {
  Differ differ(before, after, out);
  const bool only_items = differ.has_same_terms() && before.cut->frame.tree == after.cut->frame.tree &&
                          before.partner->entitlement == after.partner->entitlement;
  for_each_change(*before.cut, *after.cut, !only_items, [&](const Item* was, const Item* is) {
    visit.go_on();
    differ.compare(was, is);
  });
}

Redactor::Redactor(Visit& visit, const Baseline& now)
    : visit_(visit), regions_(now.partner->entitlement.regions), lens_(now.partner, now.cut->frame) {
  for (ItemNo number = 0; number < now.cut->size(); ++number) {
    if (const Item* item = now.cut->at(number); lens_.sees(item)) seen_[item->id] = item;
  }
}

bool Redactor::has_region_of(std::string_view price_line) const {
  if (regions_.contains(kAll)) return true;
  const JsonDocument line(price_line);
  const Json* region = line.root().find("region");
  return region == nullptr || regions_.contains(region->text);
}

File Redactor::redact(const File& journal) {
  JournalWriter out(visit_, nullptr);
  const Item* product = nullptr;
  const auto on_product = [&](const Json& head) {
    std::vector<std::string> parts;
    for (const Json& part : head)
      parts.push_back(part.is_array() ? JsonWriter().value(part).take()
                                      : std::string(part.is_null() ? "" : part.text));
    out.begin(parts.at(0), parts.at(1), parts.at(2));
    const auto found = seen_.find(parts.at(0));
    product = found != seen_.end() ? found->second : nullptr;
  };
  read_journal(visit_, journal, on_product, [&](const JournalLine& line) {
    const bool is_price = line.stream == Stream::Prices;
    if (line.mark == Mark::Removed || product == nullptr || (is_price && !has_region_of(line.text)))
      return out.add_removal(line.stream, key_of(line.stream, line.text));
    if (is_price) return out.add(line.mark, line.stream, line.text);
    std::string present;
    add_product_line(present, lens_, *product);
    present.pop_back();
    out.add(line.mark, line.stream, present);
  });
  return out.finish().value_or(journal);
}

}  // namespace skua::feeds
