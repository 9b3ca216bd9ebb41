#include "core/signals/signal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/problem.hpp"
#include "core/signals/calendar.hpp"
#include "core/signals/cells.hpp"

namespace skua::signals {
namespace {

constexpr std::string_view kInParams = "params.";
/// 2000-01-01. Seconds that are taken for milliseconds fall before it.
constexpr Micros kEarliest = 946'684'800 * kSecond;
/// No sum of counts overflows.
constexpr int64_t kMaxCount = 1'000'000'000;

/// A member's name may have dots too.
const Json* at_path(const Json* object, std::string_view path) {
  while (object != nullptr && object->is_object()) {
    if (const Json* whole = object->find(path)) return whole;
    const size_t dot = path.find('.');
    if (dot == std::string_view::npos) break;
    object = object->find(path.substr(0, dot));
    path.remove_prefix(dot + 1);
  }
  return nullptr;
}

/// In order and joined as Fusion does it, so that equal sets of filters group together.
std::string joined_filters(std::vector<std::string_view> filters) {
  std::ranges::sort(filters);
  return fmt::format("{}", fmt::join(filters, " $ "));
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('.') + 1); }

void text_or_null(parquet::Row& row, std::string_view text) { text.empty() ? row.null() : row.text(text); }

Problem refusal(std::string code, std::string_view column, const std::string& message) {
  return {Fault::Invalid, std::move(code), message, std::string(column)};
}

void check_count(const Json& value, int64_t most) {
  if (const int64_t count = integer_in(value, "count_i"); count < 0 || count > most)
    throw refusal("out_of_range", "count_i", fmt::format("a count must be from 0 to {}", most));
}

}  // namespace

IdHash hash_of_id(std::string_view id) { return std::max<IdHash>(digest(id).low, 1); }

Encoded SignalEncoder::encode(const Json& signal, const std::function<std::string()>& new_id) {
  sort_members(signal);
  const Micros time = timestamp();
  const Json* given_id = values_[column::kId];
  if (given_id != nullptr && text_in(*given_id, "id").size() > limits_.id_bytes)
    throw refusal("id_too_long", "id", fmt::format("an id has at most {} bytes", limits_.id_bytes));

  row_.clear();
  given_id != nullptr ? row_.text(given_id->text) : row_.text(new_id());
  row_.text(site_);
  write_column(column::kType);
  Date(day_of(time)).write(row_);
  for (size_t place = column::kQuery; place < values_.size(); ++place) {
    if (place == column::kTimestamp) {
      row_.integer(time);
    } else if (place == column::kParams) {
      write_params();
    } else {
      write_column(place);
    }
  }
  return {day_of(time), given_id != nullptr ? hash_of_id(given_id->text) : 0, row_.bytes()};
}

/// A file, such as one of Skua's own, has them as text.
const Json* SignalEncoder::params_of(const Json& signal) {
  const Json* params = signal.find("params");
  if (params == nullptr || is_blank(*params)) return nullptr;
  if (params->is_string() && params->text.starts_with('{'))
    params = &params_document_.parse(params->text, limits_.nesting);
  if (params->is_object()) return params;
  throw refusal("wrong_type", "params", fmt::format("params must be an object, not {}", params->kind_name()));
}

void SignalEncoder::sort_members(const Json& signal) {
  values_.assign(schema_.fields().size(), nullptr);
  mapped_.clear();
  rest_.clear();
  const Json* params = params_of(signal);
  for (const auto& [path, place] : schema_.rules()) {
    const Json* value = at_path(&signal, path);
    if (value == nullptr)
      value =
          at_path(params, std::string_view(path).substr(path.starts_with(kInParams) ? kInParams.size() : 0));
    if (value == nullptr || is_blank(*value) || values_[place] != nullptr) continue;
    values_[place] = value;
    mapped_.push_back(value);
  }
  const bool is_stored_row = signal.find("timestamp_tdt") != nullptr;
  for (const Json& member : signal) {
    if (member.key == "params" || member.key == "_key") continue;
    if (member.key == "_errors" || member.key == "_validationErrors") continue;
    if (is_stored_row && (is_partition_column(member.key) || member.key == "collection")) continue;
    const bool is_flattened = member.key.starts_with(kInParams);
    take(member, member.key.substr(is_flattened ? kInParams.size() : 0), is_flattened);
  }
  if (params == nullptr) return;
  for (const Json& member : *params) take(member, member.key, true);
}

void SignalEncoder::take(const Json& member, std::string_view name, bool is_in_params) {
  const bool is_mapped = std::ranges::find(mapped_, &member) != mapped_.end();
  bool is_placed = is_mapped;
  if (const Schema::Places* places = schema_.places_of(name)) {
    for (const size_t place : *places) {
      // In `params`, these two are more likely those of a product.
      if (is_in_params && (place == column::kId || place == column::kType)) continue;
      // Erasure must find a user's signals, wherever else the schema puts the member.
      if (is_mapped && place != column::kUser && place != column::kSession) continue;
      if (values_[place] != nullptr) continue;
      // Another name for a default column may as well be a member of the client's own, in any shape.
      if (member.is_object() && place < column::kFirstCustom && name != schema_.fields()[place].column.name)
        continue;
      if (!is_blank(member)) values_[place] = &member;
      is_placed = true;
    }
  }
  if (!is_placed && !member.is_null()) rest_.emplace_back(name, &member);
}

Micros SignalEncoder::timestamp() {
  const Json* given = values_[column::kTimestamp];
  if (given == nullptr) return arrived_;
  const Micros time = time_in(*given, "timestamp");
  if (from_page_ && (time < arrived_ - kMaxPageAge || time > arrived_ + kDay)) {
    // A shopper's clock may be far out, and each day would cost a file.
    rest_.emplace_back("_timestamp", given);
    return arrived_;
  }
  if (time < kEarliest) {
    throw refusal(
        "out_of_range", "timestamp",
        fmt::format("the timestamp {} is before the year 2000; a number counts milliseconds, not seconds",
                    quoted(given->text)));
  }
  if (time > arrived_ + kDay) {
    throw refusal("out_of_range", "timestamp",
                  fmt::format("the timestamp {} is more than a day in the future", quoted(given->text)));
  }
  return time;
}

void SignalEncoder::write_column(size_t place) {
  const Field& field = schema_.fields()[place];
  const Json* value = values_[place];
  if (value == nullptr) {
    if (field.is_required && field.fallback.empty())
      throw refusal("required", field.column.name, fmt::format("the signal has no {}", field.column.name));
    row_.cells(schema_.fallback_cell(place));
  } else if (place == column::kFilters && value->is_array()) {
    write_filters(*value);
  } else {
    if (place == column::kCount) check_count(*value, from_page_ ? kMaxPageCount : kMaxCount);
    write_cell(row_, *value, field.column);
  }
}

void SignalEncoder::write_filters(const Json& value) {
  std::vector<std::string_view> filters;
  for (const Json& filter : value) filters.push_back(text_in(filter, "filters_s"));
  text_or_null(row_, joined_filters(std::move(filters)));
}

bool SignalEncoder::is_surplus() const {
  const auto text = [&](size_t place) { return values_[place] != nullptr ? values_[place]->text : ""; };
  const std::string_view shopper = text(values_[column::kUser] != nullptr ? column::kUser : column::kSession);
  return from_page_ && !from_page_({shopper, text(column::kDocId), text(column::kQuery)});
}

void SignalEncoder::write_params() {
  const bool is_marked = is_surplus();
  if (rest_.empty() && !is_marked) return void(row_.null());
  params_.begin_object();
  if (is_marked) params_.member(kSurplus, true);
  for (const auto& [name, value] : rest_) params_.member(name, *value);
  row_.text(params_.end_object().take());
}

bool mentions(std::string_view signal, const Schema& schema, size_t place, std::string_view text) {
  // A mapping may take it from any member. An id this long is unlikely to be anything else.
  constexpr size_t kDistinctBytes = 8;
  const auto fills = [&](std::string_view name) {
    name = last_part(name);
    const Schema::Places* places = schema.places_of(name);
    return (places != nullptr && std::ranges::count(*places, place) > 0) ||
           std::ranges::any_of(schema.rules(), [&](const Schema::Rule& rule) {
             return rule.place == place && last_part(rule.path) == name;
           });
  };
  try {
    const JsonDocument document(signal);
    return std::ranges::any_of(std::span(&document.root(), document.root().extent), [&](const Json& value) {
      if (value.key == "params" && value.is_string()) return mentions(value.text, schema, place, text);
      return value.text == text && (text.size() >= kDistinctBytes || fills(value.key));
    });
  } catch (const Problem&) {
    return signal.find(text.size() >= kDistinctBytes ? std::string(text) : JsonWriter().value(text).take()) !=
           std::string_view::npos;
  }
}

void write_search(parquet::Row& row, std::string_view site, Search search) {
  row.text(search.id).text(site).text("response");
  Date(day_of(search.time)).write(row);
  text_or_null(row, search.query);
  row.null();
  text_or_null(row, joined_filters(std::move(search.filters)));
  row.integer(1).integer(search.time).text(search.id);
  text_or_null(row, search.user);
  text_or_null(row, search.session);
  row.text(search.params);
}

}  // namespace skua::signals
