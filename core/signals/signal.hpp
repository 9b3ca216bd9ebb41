#pragma once

#include "core/signals/pages.hpp"
#include "core/signals/record.hpp"
#include "core/signals/schema.hpp"

namespace skua::signals {

inline constexpr size_t kMaxSignalBytes = size_t{1} << 20;
/// A signal that has this member in its `params` teaches nothing.
inline constexpr std::string_view kSurplus = "_surplus";

/// Whether a signal from a web page may teach what it says.
using MayTeach = std::function<bool(const Interest&)>;

/// A signal as a row of its table.
struct Encoded {
  Day day = 0;
  /// 0 if the signal had no id.
  IdHash id = 0;
  std::string_view cells;
};

IdHash hash_of_id(std::string_view id);

/// Turns signals, in each of the shapes that clients send, into rows. It reuses its memory, so one serves one
/// thread.
class SignalEncoder {
 public:
  /// With `from_page`, the signals are held to the limits of a web page's key.
  SignalEncoder(const Schema& schema, std::string_view site, Micros arrived, const Limits& limits,
                MayTeach from_page = {})
      : schema_(schema), site_(site), arrived_(arrived), limits_(limits), from_page_(std::move(from_page)) {}

  /// `new_id` gives an id to a signal that has none. The result is valid until the next call. Throws a
  /// Problem (Invalid) whose field is the column at fault.
  Encoded encode(const Json& signal, const std::function<std::string()>& new_id);

 private:
  const Json* params_of(const Json& signal);
  void sort_members(const Json& signal);
  void take(const Json& member, std::string_view name, bool is_in_params);
  Micros timestamp();
  bool is_surplus() const;
  void write_column(size_t place);
  void write_filters(const Json& value);
  void write_params();

  const Schema& schema_;
  std::string_view site_;
  Micros arrived_;
  Limits limits_;
  MayTeach from_page_;

  /// By column.
  std::vector<const Json*> values_;
  /// The members that a rule of the schema took, and those that fill no column.
  std::vector<const Json*> mapped_;
  std::vector<std::pair<std::string_view, const Json*>> rest_;
  JsonDocument params_document_;
  JsonWriter params_;
  parquet::Row row_;
};

/// Whether a rejected signal, which may not even be JSON, seems to have this text for a column.
bool mentions(std::string_view signal, const Schema& schema, size_t place, std::string_view text);

/// One of Find's searches, as the signal of the type `response`.
struct Search {
  std::string_view id;
  Micros time = 0;
  std::string_view query;
  std::vector<std::string_view> filters;
  std::string_view user;
  std::string_view session;
  /// A JSON object.
  std::string_view params;
};

/// It has the default columns only.
void write_search(parquet::Row& row, std::string_view site, Search search);

}  // namespace skua::signals
