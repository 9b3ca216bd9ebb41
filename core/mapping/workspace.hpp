#pragma once

#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/json.hpp"
#include "core/base/time.hpp"

namespace skua::mapping {

/// What an expression gives. nullptr is no value, which a rule does not write. A null that the record spells
/// out is written, since in a patch it removes.
using Value = const Json*;

inline bool is_null(Value value) { return value == nullptr || value->is_null(); }

/// Null, or an empty cell of a spreadsheet.
inline bool is_blank(Value value) { return is_null(value) || (value->is_string() && value->text.empty()); }

inline constexpr Json kTrue{Json::Kind::Boolean, 1, {}, "true"};
inline constexpr Json kFalse{Json::Kind::Boolean, 1, {}, "false"};
inline constexpr Json kEmptyArray{Json::Kind::Array, 1, {}, {}};
/// What `nullify()` gives: a null that takes its destination out of the record.
inline constexpr Json kNullified{};

inline Value boolean(bool flag) { return flag ? &kTrue : &kFalse; }

/// The memory and the allowance of work for one record. What it makes lasts until the next `reset`.
class Workspace {
 public:
  Workspace(const Limits& limits, Micros now);

  void reset(const Json& record);
  const Limits& limits() const { return limits_; }
  Micros now() const { return now_; }

  /// Counts bytes made or read. Throws a Problem (`mapping_limit`) once the record has cost too much.
  void spend(size_t bytes) {
    if (bytes > allowance_) exceed("the record takes too much work or memory");
    allowance_ -= bytes;
  }

  /// Each throws a Problem that names the rule and the function at work.
  [[noreturn]] void fail(std::string_view cause) const;
  [[noreturn]] void exceed(std::string_view cause) const;

  /// For text that outlasts the record's result, such as a part of an argument.
  Value view(std::string_view text, Json::Kind kind = Json::Kind::String);
  Value copy(std::string_view text, Json::Kind kind = Json::Kind::String);
  Value copy(const Json& value);
  Value number(const Decimal& number) { return copy(number.to_string(), Json::Kind::Number); }
  Value integer(int64_t number) { return this->number(Decimal(number)); }

  /// An empty string to build text in, which the next call empties again.
  std::string& scratch();
  JsonDocument& scratch_document() { return document_; }
  /// The caller spends what it takes.
  std::pmr::memory_resource* memory() { return &memory_; }
  /// A number that no other call gives, except for the same record mapped again.
  Digest next_unique();

  /// For messages. The rule counts from 1, and is 0 outside any.
  size_t rule = 0;
  std::string_view destination;
  std::string_view function;
  /// Tells records of the same batch apart.
  uint64_t position = 0;

 private:
  friend class Builder;

  [[noreturn]] void raise(const char* code, std::string_view cause) const;
  template <class T>
  T* allocate(size_t count);

  Limits limits_;
  Micros now_;
  size_t allowance_ = 0;
  const Json* record_ = nullptr;
  Digest unique_;
  std::vector<std::byte> first_block_;
  std::pmr::monotonic_buffer_resource memory_;
  std::string scratch_;
  JsonDocument document_;
  std::vector<std::pair<std::string_view, Value>> pending_;
};

/// Makes an array or an object. Of several at once, the latest must finish first.
class Builder {
 public:
  explicit Builder(Workspace& work) : work_(work), start_(work.pending_.size()) {}

  /// No value is added as null.
  void add(Value value, std::string_view key = {});
  Value array() { return finish(Json::Kind::Array); }
  /// Of members with the same name, the last one stays.
  Value object();

 private:
  Value finish(Json::Kind kind);

  Workspace& work_;
  size_t start_;
};

/// A scalar's text. Fails for an array or an object.
std::string_view text_of(const Json& value, const Workspace& work);
/// A number, or a string that spells one.
std::optional<Decimal> try_number(const Json& value);
Decimal number_of(const Json& value, const Workspace& work);
/// The element of an array, or nullptr.
Value element_of(const Json& array, size_t index);

bool is_true(Value value);
/// A number equals the string that spells it, and null equals no value.
bool are_equal(Value left, Value right);
/// Numbers by value, also where strings spell them, and other strings by code point.
std::strong_ordering compare(const Json& left, const Json& right, const Workspace& work);

}  // namespace skua::mapping
