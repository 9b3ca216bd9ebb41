#include "core/signals/history.hpp"

#include <absl/strings/numbers.h>

#include <array>

#include "core/base/give_way.hpp"
#include "core/base/json_scan.hpp"
#include "core/base/text.hpp"
#include "core/signals/calendar.hpp"
#include "core/signals/cells.hpp"
#include "core/site/deltas.hpp"

namespace skua::signals {
namespace {

using parquet::Type;

constexpr size_t kDeltasAtOnce = 16'384;
constexpr size_t kHistoryBytesAtOnce = size_t{4} << 20;
constexpr size_t kHistoryBytesInFile = size_t{256} << 20;

/// The properties that have columns of their own, so that a join need not parse `changes`.
constexpr auto kTyped = std::to_array<std::pair<std::string_view, Type>>({{"price", Type::Decimal},
                                                                          {"sale_price", Type::Decimal},
                                                                          {"effective_price", Type::Decimal},
                                                                          {"stock", Type::Long},
                                                                          {"available", Type::Boolean}});

/// Calls `visit(name, value)` with the text of each member of a compact JSON object that Skua wrote.
void for_each_member(std::string_view object, auto&& visit) {
  for (size_t at = 1; at < object.size() && object[at] == '"';) {
    const size_t colon = json_scan::string_end(object, at);
    const size_t end = json_scan::value_end(object, colon + 1);
    visit(object.substr(at + 1, colon - at - 2), object.substr(colon + 1, end - colon - 1));
    at = end + 1;
  }
}

void write_typed(parquet::Row& row, Type type, std::string_view json) {
  if (int64_t number = 0; type == Type::Long && absl::SimpleAtoi(as_absl(json), &number)) {
    row.integer(number);
  } else if (type == Type::Decimal && fits_decimal(json)) {
    row.text(json);
  } else if (type == Type::Boolean && (json == "true" || json == "false")) {
    row.boolean(json == "true");
  } else {
    row.null();
  }
}

std::string_view unquoted(std::string_view json) {
  return json == "null" ? "" : json.substr(1, json.size() - 2);
}

/// The cursor after a record's last delta is the start of the next record.
Sequence record_before(const DeltaCursor& cursor) { return cursor.sequence - (cursor.entry == 0 ? 1 : 0); }

/// Takes deltas from the text of the public stream, so that the table says just what that does.
class DeltaReader {
 public:
  DeltaReader(Log& log, const Names& names) : log_(log), names_(names) {}

  /// Moves the cursor, and returns the size of the page.
  size_t add_page(Addition& addition, DeltaCursor& cursor, Sequence through) {
    JsonWriter out;
    marks_.clear();
    const auto mark = [&](const DeltaCursor& after, ItemType type, const Entry& entry) {
      const Sequence sequence = record_before(after);
      if (sequence > through) return;
      give_way(marks_.size(), 256);
      entry_ = std::exchange(sequence_, sequence) == sequence ? entry_ + 1 : 0;
      marks_.push_back(
          {out.size(), std::string(entry.id), {.sequence = sequence, .entry = entry_, .type = type}});
    };
    cursor = write_deltas(out, log_, names_,
                          {.from = cursor,
                           .snapshot = {},
                           .limit = kDeltasAtOnce,
                           .max_bytes = kHistoryBytesAtOnce,
                           .written = mark});
    const std::string page = out.take();
    size_t start = 1;
    for (Mark& delta : marks_) {
      give_way(&delta - marks_.data(), 256);
      delta.row.id = delta.id;
      read(std::string_view(page).substr(start, delta.end - start), delta.row);
      add_history(addition, delta.row);
      start = delta.end + 1;
    }
    return page.size();
  }

 private:
  struct Mark {
    size_t end = 0;
    std::string id;
    HistoryRow row;
  };

  void read(std::string_view delta, HistoryRow& row) {
    for_each_member(delta, [&](std::string_view name, std::string_view value) {
      if (name == "op") row.op = unquoted(value);
      if (name == "changes" && value != "null") row.changes = value;
      if (name == "trackingId") row.tracking_id = unquoted(value);
      if (name == "time" && value != time_text_) {
        time_text_ = value;
        time_ = to_micros(parse_datetime(unquoted(value)).value_or(Decimal()));
      }
    });
    row.time = time_;
  }

  Log& log_;
  const Names& names_;
  std::vector<Mark> marks_;
  Sequence sequence_ = 0;
  uint64_t entry_ = 0;
  std::string time_text_;
  Micros time_ = 0;
};

}  // namespace

parquet::Columns history_columns() {
  parquet::Columns columns{{"time", Type::Timestamp},
                           {"sequence", Type::Long},
                           {"entry", Type::Long},
                           {"item_type"},
                           {"id"},
                           {"op"}};
  for (const auto& [name, type] : kTyped) columns.push_back({std::string(name), type});
  columns.insert(columns.end(), {{"changes", Type::Json},
                                 {"tracking_id"},
                                 {"year", Type::Integer},
                                 {"month", Type::Integer},
                                 {"day", Type::Integer}});
  return columns;
}

void add_history(Addition& addition, const HistoryRow& change) {
  std::array<std::string_view, kTyped.size()> typed;
  if (change.type == ItemType::Product) {
    for_each_member(change.changes, [&](std::string_view name, std::string_view value) {
      for (size_t i = 0; i < kTyped.size(); ++i) {
        if (kTyped[i].first == name) typed[i] = value;
      }
    });
  }
  thread_local parquet::Row row;
  row.clear();
  row.integer(change.time)
      .integer(static_cast<int64_t>(change.sequence))
      .integer(static_cast<int64_t>(change.entry));
  row.text(name_of(change.type)).text(change.id).text(change.op);
  for (size_t i = 0; i < kTyped.size(); ++i) write_typed(row, kTyped[i].second, typed[i]);
  for (const std::string_view text : {change.changes, change.tracking_id})
    text.empty() ? row.null() : row.text(text);
  Date(day_of(change.time)).write(row);
  addition.add(day_of(change.time), row.bytes());
}

Sequence add_deltas(Addition& addition, Log& log, const Names& names, Sequence after, const Stop& stop) {
  Sequence through = log.last();
  DeltaCursor cursor = DeltaCursor::after(after);
  DeltaReader reader(log, names);
  for (size_t bytes = 0; cursor.sequence <= through;) {
    throw_if(stop);
    bytes += reader.add_page(addition, cursor, through);
    if (bytes >= kHistoryBytesInFile) through = std::min(through, record_before(cursor));
  }
  return through;
}

}  // namespace skua::signals
