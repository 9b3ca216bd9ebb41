#include "core/mapping/functions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/problem.hpp"
#include "core/mapping/program.hpp"

namespace skua::mapping {
namespace {

using Takes = Function::Takes;

template <bool (*kHolds)(std::partial_ordering)>
Value ordered(const Arguments& in) {
  return boolean(!is_blank(in[0]) && !is_blank(in[1]) && kHolds(compare(*in[0], *in[1], in.work)));
}

bool is_less(std::partial_ordering order) { return order < 0; }
bool is_at_most(std::partial_ordering order) { return order <= 0; }
bool is_more(std::partial_ordering order) { return order > 0; }
bool is_at_least(std::partial_ordering order) { return order >= 0; }

Value equal(const Arguments& in) { return boolean(are_equal(in[0], in[1])); }

Value is_empty(const Arguments& in) {
  return boolean(in[0] == nullptr || (in[0]->empty() && in[0]->text.empty()));
}

/// `coalesce` of one array. The evaluator knows that of several values.
Value first_present(const Arguments& in) {
  Value found = nullptr;
  each_value(in, 0, [&](Value value) { found = is_null(found) ? value : found; });
  return found;
}

Value type_of(const Arguments& in) {
  constexpr std::array<std::string_view, 6> kNames{"null", "boolean", "number", "string", "array", "object"};
  return in.work.view(kNames[in[0] == nullptr ? 0 : static_cast<size_t>(in[0]->kind)]);
}

/// In the layout of a random UUID.
Value uuid(const Arguments& in) {
  const auto [low, high] = in.work.next_unique();
  std::string& text = in.work.scratch();
  fmt::format_to(std::back_inserter(text), "{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32,
                 (high >> 16) & 0xffff, high & 0xfff, 0x8000 | (low >> 50), low & 0xffff'ffff'ffff);
  return in.work.copy(text);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"iif", 3, 3, Takes::Anything, nullptr},
    {"coalesce", 1, Function::kMany, Takes::ListOrValues, first_present},
    {"decode", 3, Function::kMany, Takes::Anything, nullptr},
    {"&&", 2, 2, Takes::Anything, nullptr},
    {"||", 2, 2, Takes::Anything, nullptr},
    {"!", 1, 1, Takes::Anything, [](const Arguments& in) { return boolean(!is_true(in[0])); }},
    {"==", 2, 2, Takes::Anything, equal},
    {"!=", 2, 2, Takes::Anything, [](const Arguments& in) { return boolean(!are_equal(in[0], in[1])); }},
    {"<", 2, 2, Takes::Anything, ordered<is_less>},
    {"<=", 2, 2, Takes::Anything, ordered<is_at_most>},
    {">", 2, 2, Takes::Anything, ordered<is_more>},
    {">=", 2, 2, Takes::Anything, ordered<is_at_least>},
    {"equals", 2, 2, Takes::Anything, equal},
    {"is_empty", 1, 1, Takes::Lists, is_empty},
    {"contains_key", 1, 1, Takes::Anything, [](const Arguments& in) { return boolean(in[0] != nullptr); }},
    {"type_of", 1, 1, Takes::Anything, type_of},
    {"to_boolean", 1, 1, Takes::Numbers, [](const Arguments& in) { return boolean(is_true(in[0])); }},
    {"nullify", 0, 0, Takes::Anything, [](const Arguments&) { return &kNullified; }},
    {"uuid", 0, 0, Takes::Anything, uuid},
    {"guid", 0, 0, Takes::Anything, uuid},
});

}  // namespace

std::string_view Arguments::text(size_t index, std::string_view fallback) const {
  return is_null((*this)[index]) ? fallback : text_of(*values[index], work);
}

Decimal Arguments::number(size_t index) const {
  return is_null((*this)[index]) ? Decimal() : number_of(*values[index], work);
}

int64_t Arguments::integer(size_t index, int64_t fallback) const {
  if (is_null((*this)[index])) return fallback;
  if (const std::optional<int64_t> whole = number(index).to_integer()) return *whole;
  work.fail(fmt::format("{} is not a whole number of at most 64 bits", quoted(values[index]->text)));
}

const void* Arguments::prepared_literal() const { return node.prepared.get(); }

Functions logic_functions() { return kFunctions; }

const std::vector<const Function*>& all_functions() {
  static const std::vector<const Function*> kAll = [] {
    std::vector<const Function*> all;
    for (const Functions group : {logic_functions(), text_functions(), pattern_functions(),
                                  number_functions(), date_functions(), container_functions()}) {
      for (const Function& function : group) all.push_back(&function);
    }
    return all;
  }();
  return kAll;
}

const Function* find_function(std::string_view name) {
  const auto found = std::ranges::find(all_functions(), name, &Function::name);
  return found != all_functions().end() ? *found : nullptr;
}

}  // namespace skua::mapping
