#include "adapters/postgres/rows.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <chrono>

#include "core/base/text.hpp"
#include "core/engine/derived.hpp"
#include "core/sinks/overrides.hpp"

namespace skua::postgres {
namespace {

constexpr absl::string_view kNul("\0", 1);

/// ISO 8601 will not do: PostgreSQL has no year 0, and no offset past 16 hours.
std::string timestamp(const Decimal& seconds) {
  using namespace std::chrono;
  const sys_time<microseconds> time{microseconds(to_micros(seconds))};
  const year_month_day date(floor<days>(time));
  const hh_mm_ss clock(time - floor<days>(time));
  const int year = static_cast<int>(date.year());
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}+00{}", year > 0 ? year : 1 - year,
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     clock.subseconds().count(), year > 0 ? "" : " BC");
}

/// Of a value that is not a string.
std::string scalar_text(const Value& value) {
  switch (value.tag) {
    case Tag::Boolean: return value.is_true() ? "t" : "f";
    case Tag::Datetime: return timestamp(value.number());
    default: return value.number().to_string();
  }
}

std::string array_text(const Value& list) {
  std::string text = "{";
  text.reserve(list.bytes.size() * 2);
  list.for_each([&](const Value& element) {
    text.append(text.size() == 1 ? "\"" : ",\"");
    if (element.tag != Tag::String) {
      text.append(scalar_text(element));
    } else if (std::ranges::none_of(element.bytes, [](char byte) { return byte == '"' || byte == '\\'; })) {
      text.append(element.bytes);
    } else {
      text.append(absl::StrReplaceAll(as_absl(element.bytes), {{"\\", "\\\\"}, {"\"", "\\\""}}));
    }
    text.push_back('"');
  });
  text.push_back('}');
  return text;
}

void put_json_field(std::string& out, std::string json) {
  // jsonb refuses an escaped NUL, and in an SQL_ASCII database any escape past U+007F. An escaped backslash
  // is matched too, so that it never starts one.
  if (json.find("\\u0000") != std::string::npos)
    json = absl::StrReplaceAll(json, {{"\\\\", "\\\\"}, {"\\u0000", "\u2400"}});
  put_text_field(out, json);
}

bool is_stored_as_it_is(std::string_view key) {
  return std::ranges::none_of(key, [](char byte) { return byte == '\0' || byte == '\xe2'; });
}

Row key_row(std::initializer_list<std::string_view> keys) {
  Row row;
  for (const std::string_view key : keys) {
    is_stored_as_it_is(key) ? put_text_field(row.line, key) : put_text_field(row.line, stored_key(key));
    row.line.push_back('\t');
  }
  row.line.pop_back();
  row.key_size = row.line.size();
  row.fields = keys.size();
  return row;
}

}  // namespace

void put_text_field(std::string& out, std::string_view text) {
  const auto is_special = [](unsigned char byte) { return byte <= '\r' || byte == '\\'; };
  for (const char* at = text.begin();; ++at) {
    const char* plain = at;
    at = std::find_if(at, text.end(), is_special);
    out.append(plain, at);
    if (at == text.end()) return;
    out.append(*at == '\0' ? "\u2400" : *at == '\\' ? "\\\\" : fmt::format("\\{:03o}", int{*at}));
  }
}

// U+241B marks a U+2400 or U+241B that stands for itself.

std::string stored_key(std::string_view key) {
  return absl::StrReplaceAll(as_absl(key),
                             {{kNul, "\u2400"}, {"\u2400", "\u241b\u2400"}, {"\u241b", "\u241b\u241b"}});
}

std::string original_key(std::string_view stored) {
  return absl::StrReplaceAll(as_absl(stored),
                             {{"\u2400", kNul}, {"\u241b\u2400", "\u2400"}, {"\u241b\u241b", "\u241b"}});
}

void RowWriter::add(const ItemChange& change, RowChanges& changes) {
  if (!exists(change.after) || !change.before) changes.cleared.push_back(key_row({change.id}));
  if (!exists(change.after)) return changes.removed_items.push_back(key_row({change.id}));
  const Item& after = *change.after;
  changes.items.push_back(item_row(after));
  changes.may_repeat_items |= !change.before;
  if (!exists(change.before)) return override_rows(after, nullptr, changes.overrides);

  const Item& before = *change.before;
  const bool same_base = before.head.bytes() == after.head.bytes() && before.clock == after.clock;
  changes.may_repeat_items |= before.base().cells == after.base().cells;
  std::vector<Row> old_rows;
  std::vector<Row> new_rows;
  override_rows(before, same_base ? &after : nullptr, old_rows);
  override_rows(after, same_base ? &before : nullptr, new_rows);
  absl::flat_hash_map<std::string_view, std::string_view> old_lines;
  for (const Row& row : old_rows) old_lines.emplace(row.key(), row.line);
  for (Row& row : new_rows) {
    const auto old = old_lines.extract(row.key());
    if (!old || old.mapped() != row.line) changes.overrides.push_back(std::move(row));
  }
  for (const auto& [key, line] : old_lines)
    changes.removed_overrides.push_back({std::string(key), key.size()});
}

Row RowWriter::item_row(const Item& item) {
  Row row = key_row({item.id});
  item.base().for_each([&](PropertyNo property, const Value& value) { set(items_, property, value); });
  const Shown shown = derive(item, items_.schema->item_type(), categories_);
  for (const ShownCell& cell : shown) {
    if (cell.key == key::kBase) set(items_, cell.property, cell.value.view());
  }
  finish(items_, row);
  return row;
}

void RowWriter::override_rows(const Item& item, const Item* except, std::vector<Row>& rows) {
  for_each_override(item, except, names_, [&](const Override& one) {
    one.layer.for_each([&](PropertyNo property, const Value& value) { set(overrides_, property, value); });
    if (overrides_.schema->item_type() == ItemType::Product) {
      set(overrides_, prop::kEffectivePrice, one.pricing.effective_price(item.clock));
      set(overrides_, prop::kOnSale, Value::of(one.pricing.on_sale(item.clock)));
      set(overrides_, prop::kAvailable, Value::of(one.pricing.is_available()));
    }
    finish(overrides_, rows.emplace_back(key_row({item.id, one.region, one.sku, one.lang})));
  });
}

void RowWriter::set(const Table& table, PropertyNo property, const Value& value) {
  const size_t place = table.place_of(property);
  if (place == Table::kNoColumn) {
    extra_.emplace_back(property, value);
  } else {
    if (cells_.size() <= place) cells_.resize(place + 1);
    cells_[place] = value;
    fields_ = std::max(fields_, place + 1);
  }
}

void RowWriter::finish(const Table& table, Row& row) {
  row.fields = std::max(std::exchange(fields_, 0), extra_.empty() ? table.keys : table.columns.size() - 1);
  if (cells_.size() < row.fields) cells_.resize(row.fields);
  line_ = row.line;
  for (size_t place = table.keys; place < row.fields; ++place) {
    line_.push_back('\t');
    if (cells_[place]) {
      put_field(line_, std::exchange(cells_[place], {}), table.columns[place]);
    } else {
      line_.push_back('\\');
      line_.push_back('N');
    }
  }
  if (!extra_.empty()) {
    json_.begin_object();
    for (const auto& [property, value] : std::exchange(extra_, {}))
      write_value(json_.key(names_.name(NameKind::Property, property)), value);
    put_json_field(line_.append("\t"), json_.end_object().take());
    ++row.fields;
  }
  row.line = line_;
}

void RowWriter::put_field(std::string& out, const Value& value, const Column& column) {
  if (std::string_view(column.type) == "jsonb") {
    write_value(json_, value);
    put_json_field(out, json_.take());
  } else if (value.tag == Tag::String) {
    put_text_field(out, value.bytes);
  } else {
    put_text_field(out, value.tag == Tag::List ? array_text(value) : scalar_text(value));
  }
}

}  // namespace skua::postgres
