#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "adapters/files/readers.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"

namespace skua::files {
namespace {

using namespace importing;

/// Where a row lies in the spool.
struct Place {
  uint64_t offset = 0;
  uint64_t line = 0;
  uint32_t size = 0;
  /// Groups are numbered in the order of their first rows.
  uint32_t group = 0;
};

/// The records, one a line: `LINE {...}`, or for one that failed `LINE [code, message, field, text]`.
class Regrouped : public Source {
 public:
  Regrouped(Source& rows, std::unique_ptr<Layout> layout, const std::function<void(double)>& on_progress)
      : layout_(std::move(layout)) {
    if (layout_->learns()) {
      rows.read([&](const SourceRecord& row) {
        if (row.columns != nullptr) layout_->learn(*row.columns);
      });
    }
    Spool spool;
    std::deque<Place> places = gather(rows, spool, on_progress);
    std::ranges::sort(places, {}, [](const Place& place) { return std::pair(place.group, place.offset); });
    for (auto first = places.begin(); first != places.end();) {
      const auto last =
          std::find_if(first, places.end(), [&](const Place& place) { return place.group != first->group; });
      assemble(spool, {first, last});
      on_progress(static_cast<double>(last - places.begin()) / static_cast<double>(places.size()));
      first = last;
    }
    records_.flush();
    facts = rows.facts;
    facts.options = layout_->options;
    facts.notes.emplace_back(layout_->summary());
    if (layout_->hidden > 0)
      facts.notes.push_back(
          fmt::format("products that are hidden, as drafts, archived or unpublished: {}", layout_->hidden));
    for (const auto& [remark, count] : layout_->remarks)
      facts.notes.push_back(fmt::format("{}: {}", remark, count));
  }

  void read(const Visitor& visit) override {
    Input input(records_.path());
    const std::string_view text = input.bytes();
    JsonDocument document;
    for (size_t at = 0, end = 0; at < text.size(); at = end + 1) {
      end = text.find('\n', at);
      const size_t space = text.find(' ', at);
      SourceRecord record{.key = {},
                          .line = std::strtoull(text.data() + at, nullptr, 10),
                          .progress = static_cast<double>(at) / static_cast<double>(text.size()),
                          .is_text = true};
      const Json& value = document.parse(text.substr(space + 1, end - space - 1), kMaxNesting * 2);
      std::optional<Problem> problem;
      if (value.is_array()) {
        const std::vector<std::string> parts = value.as_strings();
        record.problem = &problem.emplace(Fault::Invalid, parts[0], parts[1], parts[2]);
        record.text = (value.end().node - 1)->text;
      } else {
        record.columns = &value;
      }
      visit(record);
      input.reached(at);
    }
  }

 private:
  std::deque<Place> gather(Source& rows, Spool& spool, const std::function<void(double)>& on_progress) {
    std::deque<Place> places;
    absl::flat_hash_map<std::string, uint32_t> groups;
    absl::flat_hash_set<std::string> incomplete;
    std::string name;
    uint64_t size = 0;
    JsonWriter out;
    rows.read([&](const SourceRecord& row) {
      on_progress(row.progress);
      if (row.columns == nullptr) return fail_row(row, name, incomplete);
      layout_->see(*row.columns);
      name = layout_->group_of(*row.columns);
      auto group = static_cast<uint32_t>(places.size());
      if (!name.empty()) group = groups.try_emplace(name, group).first->second;
      const std::string text = out.value(*row.columns).take();
      places.push_back({size, row.line, static_cast<uint32_t>(text.size()), group});
      spool.write(text);
      size += text.size();
    });
    spool.flush();
    absl::flat_hash_set<uint32_t> held;
    for (const std::string& item : incomplete) {
      if (const auto found = groups.find(item); found != groups.end()) held.insert(found->second);
    }
    std::erase_if(places, [&](const Place& place) { return held.contains(place.group); });
    return places;
  }

  /// An item that has lost a row is left out, since its other rows would replace all of its variants.
  void fail_row(const SourceRecord& row, const std::string& previous,
                absl::flat_hash_set<std::string>& incomplete) {
    const Problem& problem = *row.problem;
    std::string name = row.damaged == nullptr ? "" : layout_->group_of(*row.damaged);
    // The cut may come before the item's name, or within it.
    if (problem.code() == "cut_off" && previous.starts_with(name)) {
      incomplete.insert(name);
      name = previous;
    }
    if (name.empty() || !is_utf8(name)) return fail(row.line, problem, row.text);
    fail(row.line,
         Problem(problem.fault(), problem.code(),
                 fmt::format("{}. The other rows of {} are left out with it", problem.what(), quoted(name)),
                 problem.field()),
         row.text);
    incomplete.insert(std::move(name));
  }

  void assemble(const Spool& spool, const std::vector<Place>& group) {
    uint64_t line = group[0].line;
    try {
      std::vector<const Json*> rows;
      size_t bytes = 0;
      if (documents_.size() < group.size()) documents_.resize(group.size());
      for (const Place& place : group) {
        bytes += place.size;
        if (bytes > kMaxRecordBytes)
          throw Problem(Fault::TooLarge, "record_too_large", "the rows of this item are too large");
        spool.read(place.offset, place.size, text_);
        rows.push_back(&documents_[rows.size()].parse(text_, kMaxNesting * 2));
        // The item fails as a whole, so that it loses no variant, but the line to mend is this one.
        if (!has_readable_prices(*rows.back()) && line == group[0].line) line = place.line;
      }
      records_.write(fmt::format("{} {}\n", line, layout_->assemble(rows)));
    } catch (const Problem& problem) {
      if (problem.code() == "unreadable_file") throw;
      fail(line, problem, fmt::format("[{}]", text_));
    }
  }

  static bool has_readable_prices(const Json& row) {
    for (const Json& cell : row) {
      if (cell.key.ends_with("price") && !cell.text.empty() && !read_amount(trimmed(cell.text)).any())
        return false;
    }
    return true;
  }

  void fail(uint64_t line, const Problem& problem, std::string_view text) {
    const std::vector<std::string> parts{problem.code(), problem.what(), problem.field(), repair_utf8(text)};
    records_.write(fmt::format("{} {}\n", line, JsonWriter().array(parts).take()));
  }

  std::unique_ptr<Layout> layout_;
  Spool records_;
  std::vector<JsonDocument> documents_;
  std::string text_;
};

}  // namespace

std::unique_ptr<Source> regroup(Source& rows, std::unique_ptr<Layout> layout,
                                const std::function<void(double)>& on_progress) {
  return std::make_unique<Regrouped>(rows, std::move(layout), on_progress);
}

}  // namespace skua::files
