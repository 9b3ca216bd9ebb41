#include "core/mapping/workspace.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>

#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::mapping {
namespace {

constexpr size_t kFirstBlockBytes = size_t{32} << 10;
constexpr size_t kBaseAllowance = size_t{64} << 20;
/// So that a record of very many values can still be copied a few times.
constexpr size_t kAllowancePerValue = 16 * sizeof(Json);

bool have_equal_members(const Json& left, const Json& right) {
  const auto sorted = [](const Json& object) {
    std::vector<Value> members;
    for (const Json& member : object) members.push_back(&member);
    std::ranges::stable_sort(members, {}, &Json::key);
    return members;
  };
  return std::ranges::equal(sorted(left), sorted(right), [](Value one, Value other) {
    return one->key == other->key && are_equal(one, other);
  });
}

}  // namespace

Workspace::Workspace(const Limits& limits, Micros now)
    : limits_(limits),
      now_(now),
      first_block_(kFirstBlockBytes),
      memory_(first_block_.data(), first_block_.size()) {}

void Workspace::reset(const Json& record) {
  memory_.release();
  pending_.clear();
  allowance_ = std::max(kBaseAllowance, 4 * limits_.record_bytes) + record.extent * kAllowancePerValue;
  record_ = &record;
  unique_ = {};
  rule = 0;
  destination = function = {};
}

void Workspace::fail(std::string_view cause) const { raise("mapping_failed", cause); }
void Workspace::exceed(std::string_view cause) const { raise("mapping_limit", cause); }

void Workspace::raise(const char* code, std::string_view cause) const {
  std::string place = rule == 0 ? "mapping" : fmt::format("rule {}, for {}", rule, quoted(destination));
  if (!function.empty()) place += fmt::format(", in {}", quoted(function));
  throw Problem(Fault::Invalid, code, fmt::format("{}: {}", place, cause), std::string(destination));
}

template <class T>
T* Workspace::allocate(size_t count) {
  spend(count * sizeof(T));
  return static_cast<T*>(memory_.allocate(count * sizeof(T), alignof(T)));
}

Value Workspace::view(std::string_view text, Json::Kind kind) {
  return std::construct_at(allocate<Json>(1), Json{kind, 1, {}, text});
}

Value Workspace::copy(std::string_view text, Json::Kind kind) {
  char* bytes = allocate<char>(text.size() + 1);
  std::ranges::copy(text, bytes);
  return view({bytes, text.size()}, kind);
}

Value Workspace::copy(const Json& value) {
  Json* nodes = allocate<Json>(value.extent);
  std::uninitialized_copy_n(&value, value.extent, nodes);
  for (Json& node : std::span(nodes, value.extent)) {
    node.key = copy(node.key)->text;
    node.text = copy(node.text)->text;
  }
  return nodes;
}

std::string& Workspace::scratch() {
  scratch_.clear();
  return scratch_;
}

Digest Workspace::next_unique() {
  std::string& facts = scratch();
  put_digest(facts, unique_);
  if (!unique_) {
    put_signed(facts, now_);
    put_varint(facts, position);
    for (const Json& node : std::span(record_, record_->extent)) put_text(facts, node.text);
  }
  return unique_ = digest(facts);
}

void Builder::add(Value value, std::string_view key) {
  static constexpr Json kNull;
  work_.spend(sizeof work_.pending_.front());
  work_.pending_.emplace_back(key, value != nullptr ? value : &kNull);
}

Value Builder::object() {
  const std::span members = std::span(work_.pending_).subspan(start_);
  std::pmr::vector<decltype(members)::pointer> by_name(&work_.memory_);
  by_name.reserve(members.size());
  for (auto& member : members) by_name.push_back(&member);
  std::ranges::sort(by_name, {}, [](auto* member) { return std::pair(member->first, member); });
  for (size_t i = 1; i < by_name.size(); ++i) {
    if (by_name[i - 1]->first == by_name[i]->first) by_name[i - 1]->second = nullptr;
  }
  return finish(Json::Kind::Object);
}

Value Builder::finish(Json::Kind kind) {
  const std::span parts = std::span(work_.pending_).subspan(start_);
  size_t extent = 1;
  for (const auto& [key, value] : parts) extent += value != nullptr ? value->extent : 0;
  Json* nodes = work_.allocate<Json>(extent);
  Json* next = std::construct_at(nodes, Json{kind, static_cast<uint32_t>(extent), {}, {}}) + 1;
  for (const auto& [key, value] : parts) {
    if (value == nullptr) continue;
    std::exchange(next, std::uninitialized_copy_n(value, value->extent, next))->key = key;
  }
  work_.pending_.resize(start_);
  return nodes;
}

std::string_view text_of(const Json& value, const Workspace& work) {
  if (value.is_array()) work.fail("it needs text, not an array; [*] takes each element");
  if (value.is_object()) work.fail("it needs text, not an object");
  return value.text;
}

std::optional<Decimal> try_number(const Json& value) {
  const absl::string_view text = absl::StripAsciiWhitespace(as_absl(value.text));
  return Decimal::parse({text.data(), text.size()});
}

Decimal number_of(const Json& value, const Workspace& work) {
  if (const std::optional<Decimal> number = try_number(value)) return *number;
  if (value.is_array() || value.is_object())
    work.fail(fmt::format("it needs a number, not {}", value.kind_name()));
  work.fail(fmt::format("{} is not a number of at most {} digits", quoted(value.text), Decimal::kMaxDigits));
}

Value element_of(const Json& array, size_t index) {
  if (!array.is_array()) return nullptr;
  for (const Json& element : array) {
    if (index-- == 0) return &element;
  }
  return nullptr;
}

bool is_true(Value value) {
  if (is_null(value)) return false;
  if (value->is_boolean()) return value->text == "true";
  if (value->is_array() || value->is_object()) return !value->empty();
  if (const std::optional<Decimal> number = try_number(*value)) return number->coefficient() != 0;
  constexpr std::array<absl::string_view, 5> kNoes{"", "false", "n", "no", "off"};
  return std::ranges::none_of(kNoes,
                              [&](auto no) { return absl::EqualsIgnoreCase(as_absl(value->text), no); });
}

bool are_equal(Value left, Value right) {
  if (is_null(left) || is_null(right)) return is_null(left) && is_null(right);
  if (left->is_object() && right->is_object()) return have_equal_members(*left, *right);
  if (left->is_array() && right->is_array()) {
    Json::Iterator other = right->begin();
    for (const Json& element : *left) {
      if (other == right->end() || !are_equal(&element, &*other)) return false;
      ++other;
    }
    return other == right->end();
  }
  if (left->is_object() || left->is_array() || right->is_object() || right->is_array()) return false;
  if (left->text == right->text) return true;
  if (!left->is_number() && !right->is_number()) return false;
  const std::optional<Decimal> number = try_number(*left);
  return number && number == try_number(*right);
}

std::strong_ordering compare(const Json& left, const Json& right, const Workspace& work) {
  if (left.is_number() || right.is_number() || (try_number(left) && try_number(right)))
    return number_of(left, work) <=> number_of(right, work);
  // Times with different offsets do not sort as their text does.
  const auto is_timed = [](const Json& value) { return value.text.size() > 10 && value.text[4] == '-'; };
  if (is_timed(left) || is_timed(right)) {
    const std::optional<Decimal> one = parse_datetime(left.text);
    const std::optional<Decimal> other = parse_datetime(right.text);
    if (one && other) return *one <=> *other;
  }
  return text_of(left, work) <=> text_of(right, work);
}

}  // namespace skua::mapping
