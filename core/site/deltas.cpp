#include "core/site/deltas.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/engine/render.hpp"
#include "core/site/difference.hpp"

namespace skua {
namespace {

Problem expired() {
  return {Fault::Expired, "cursor_expired",
          "the log does not reach back to this cursor; read View again, and go on from its deltaCursor",
          "after"};
}

std::optional<LogRecord> read_record(Log& log, Sequence sequence) {
  std::vector<LogRecord> records = log.read({.after = sequence - 1, .max_records = 1});
  if (records.empty() || records.front().sequence != sequence) return std::nullopt;
  return std::move(records.front());
}

/// Writes what a delta and a history line share, for the entries of one record.
class ChangeWriter {
 public:
  ChangeWriter(const Log& log, const Names& names, Micros time, const WriteHead& head)
      : names_(names),
        time_(format_time(time)),
        tracking_id_(head.batch.id == 0 ? "" : tracking_id(log, head.batch.id)) {}

  void write(JsonWriter& out, const Entry& entry) const {
    write_change(out, entry, names_);
    out.member("time", time_).key("trackingId");
    tracking_id_.empty() ? out.null() : out.value(tracking_id_);
  }

 private:
  const Names& names_;
  std::string time_;
  std::string tracking_id_;
};

class DeltaPage {
 public:
  DeltaPage(JsonWriter& out, Log& log, const Names& names, const DeltaQuery& query)
      : out_(out), log_(log), names_(names), query_(query), room_(query.limit) {}

  DeltaCursor write() {
    next_ = query_.from.value_or(DeltaCursor::after(log_.trimmed()));
    while (!is_full()) {
      const std::vector<LogRecord> heads = log_.read(
          {.after = next_.sequence - 1, .with_body = false, .max_records = std::max<size_t>(room_, 64)});
      if (next_.sequence <= log_.trimmed()) {
        if (query_.from || room_ < query_.limit) throw expired();
        next_ = DeltaCursor::after(log_.trimmed());
        continue;
      }
      if (heads.empty()) break;
      for (auto head = heads.begin(); head != heads.end() && !is_full(); ++head) add(*head);
    }
    return next_;
  }

 private:
  bool is_full() const { return room_ == 0 || out_.size() >= query_.max_bytes; }

  void add(const LogRecord& outline) {
    const uint32_t first = next_.entry;
    next_ = DeltaCursor::after(outline.sequence);
    if (outline.kind == RecordKind::Switch && !query_.snapshot) return add_switch(outline, first);
    if (outline.kind != RecordKind::Write || outline.snapshot != query_.snapshot.value_or(outline.snapshot))
      return;
    const auto head = decode<WriteHead>(outline.head);
    if (head.deltas == 0 || !(query_.snapshot || head.on_site_stream)) return;
    const std::optional<LogRecord> record = read_record(log_, outline.sequence);
    if (!record) throw expired();
    add_entries(outline, *record, 0, first, true, nullptr);
  }

  /// Its entries are numbered through its parts, as if each were full.
  void add_switch(const LogRecord& outline, uint32_t first) {
    const auto content = decode<Switch>(outline.head);
    for (size_t part = first / Switch::kPartEntries; part < content.parts.size() && !is_full(); ++part) {
      const std::optional<LogRecord> record = read_record(log_, content.parts[part]);
      if (!record && (query_.from || room_ < query_.limit)) throw expired();
      if (!record) continue;
      add_entries(outline, *record, part * Switch::kPartEntries, first, part + 1 == content.parts.size(),
                  part < content.staged ? &content.restated : nullptr);
    }
  }

  /// Adds the deltas in `record`, which the stream has as the entries of `outline` from `offset` on.
  void add_entries(const LogRecord& outline, const LogRecord& record, uint32_t offset, uint32_t first,
                   bool ends_outline, const ItemIds* left_out) {
    const auto head = decode<WriteHead>(record.head);
    const ChangeWriter change(log_, names_, outline.time, head);
    for_each_entry(record.body, [&](uint32_t index, const Entry& entry) {
      if (offset + index < first || !entry.has(Entry::kDelta)) return true;
      if (left_out != nullptr && (*left_out)[head.type].contains(entry.id)) return true;
      const bool is_last = ends_outline && index + 1 == head.entries;
      const DeltaCursor cursor = is_last ? next_ : DeltaCursor{outline.sequence, offset + index + 1};
      out_.begin_object().member("cursor", cursor.text(log_));
      out_.member("itemType", name_of(head.type)).member("id", entry.id);
      change.write(out_, entry);
      out_.end_object();
      if (query_.written) query_.written(cursor, head.type, entry);
      --room_;
      if (is_full()) next_ = cursor;
      return !is_full();
    });
  }

  JsonWriter& out_;
  Log& log_;
  const Names& names_;
  const DeltaQuery& query_;
  size_t room_;
  DeltaCursor next_;
};

}  // namespace

DeltaCursor DeltaCursor::parse(std::string_view text, const Log& log) {
  const DeltaCursor cursor = parse_ahead(text, log);
  if (cursor.sequence > log.last() + 1) throw expired();
  return cursor;
}

DeltaCursor DeltaCursor::parse_ahead(std::string_view text, const Log& log, std::string_view field) {
  const std::vector<absl::string_view> parts = absl::StrSplit(as_absl(text), '-');
  DeltaCursor cursor;
  if (parts.size() != 3 || !absl::SimpleAtoi(parts[1], &cursor.sequence) ||
      !absl::SimpleAtoi(parts[2], &cursor.entry) || cursor.sequence == 0) {
    throw invalid(field, fmt::format("{} is not a delta cursor", quoted(text)));
  }
  if (parts[0] != log.id()) throw expired();
  return cursor;
}

std::string DeltaCursor::text(const Log& log) const {
  return absl::StrCat(log.id(), "-", sequence, "-", entry);
}

std::string tracking_id(const Log& log, Tick batch) { return fmt::format("{}-{}", log.id(), batch); }

Tick parse_tracking_id(const Log& log, std::string_view text) {
  Tick batch = 0;
  const bool has_number = absl::SimpleAtoi(as_absl(text.substr(text.find('-') + 1)), &batch);
  return has_number && tracking_id(log, batch) == text ? batch : 0;
}

void write_change(JsonWriter& out, const Entry& entry, const Names& names) {
  const bool deletes = entry.has(Entry::kDeletes);
  out.member("op", deletes ? "delete" : "upsert").key("changes");
  if (deletes) {
    out.null();
  } else {
    write_changes(out, entry.has(Entry::kCreates) ? entry.id : "", entry.steps, decode<Shown>(entry.shown),
                  names);
  }
}

DeltaCursor write_deltas(JsonWriter& out, Log& log, const Names& names, const DeltaQuery& query) {
  out.begin_array();
  const DeltaCursor next = DeltaPage(out, log, names, query).write();
  out.end_array();
  return next;
}

Tick write_history(JsonWriter& out, const SiteStorage& storage, const Names& names, std::string_view id,
                   Tick tick, size_t limit) {
  out.begin_array();
  for (; tick != 0 && limit > 0 && out.size() < kMaxPageBytes; --limit) {
    const Tick wanted = std::exchange(tick, 0);
    const std::optional<Sequence> sequence = storage.ledger->record_of(wanted);
    const std::optional<LogRecord> record = sequence ? read_record(*storage.log, *sequence) : std::nullopt;
    if (!record) break;
    const auto head = decode<WriteHead>(record->head);
    for_each_entry(record->body, [&](uint32_t index, const Entry& entry) {
      if (head.first_tick + index < wanted) return true;
      if (entry.has(Entry::kDelta) && entry.id == id) {
        ChangeWriter(*storage.log, names, record->time, head).write(out.begin_object(), entry);
        out.end_object();
        tick = entry.previous;
      }
      return false;
    });
  }
  out.end_array();
  return tick;
}

}  // namespace skua
