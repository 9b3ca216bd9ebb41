#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/mapping/functions.hpp"

namespace skua::mapping {
namespace {

using Takes = Function::Takes;

bool are_all_null(const Arguments& in) { return std::ranges::all_of(in.values, is_null); }

Value array_literal(const Arguments& in) {
  Builder list(in.work);
  for (const Value value : in.values) list.add(value);
  return list.array();
}

Value to_array(const Arguments& in) {
  if (in[0] == nullptr || !in[0]->is_boolean())
    in.work.fail("its first argument is true or false: whether to keep nulls");
  Builder list(in.work);
  for (const Value value : in.values.subspan(1)) {
    if (is_true(in[0]) || !is_null(value)) list.add(value);
  }
  return list.array();
}

Value add_to_array(const Arguments& in) {
  if (are_all_null(in)) return in[0];
  Builder list(in.work);
  const auto add = [&](Value value) {
    if (!is_null(value)) list.add(value);
  };
  each_value({in.values.first(1), in.work, in.node}, 0, add);
  std::ranges::for_each(in.values.subspan(1), add);
  return list.array();
}

Value join_arrays(const Arguments& in) {
  if (are_all_null(in)) return in[0];
  Builder list(in.work);
  each_value(in, 0, [&](Value value) {
    if (!is_null(value)) list.add(value);
  });
  return list.array();
}

void add_leaves(Builder& list, const Json& value) {
  if (!value.is_array() && !value.is_null()) return list.add(&value);
  for (const Json& element : value) add_leaves(list, element);
}

Value flatten(const Arguments& in) {
  if (is_null(in[0])) return in[0];
  Builder list(in.work);
  add_leaves(list, *in[0]);
  return list.array();
}

Value distinct(const Arguments& in) {
  if (is_null(in[0])) return in[0];
  std::pmr::vector<Value> values(in.work.memory());
  in.work.spend(in[0]->extent * sizeof(Value));
  values.reserve(in[0]->extent);
  each_value(in, 0, [&](Value value) {
    if (!is_null(value)) values.push_back(value);
  });
  // Elements lie in memory in their order, so sorting by address restores it.
  std::ranges::sort(values, {}, [&](Value value) { return std::pair(text_of(*value, in.work), value); });
  values.erase(std::ranges::unique(values, {}, &Json::text).begin(), values.end());
  std::ranges::sort(values);
  Builder list(in.work);
  for (const Value value : values) list.add(value);
  return list.array();
}

Value get(const Arguments& in) {
  if (!in[0]->is_array()) return in[0]->find(in.text(1));
  const std::optional<Decimal> number = try_number(*in[1]);
  const std::optional<int64_t> index = number ? number->to_integer() : std::nullopt;
  if (!index) return nullptr;
  return element_of(*in[0], *index < 0 ? in[0]->size() + *index : *index);
}

Value first(const Arguments& in) {
  return in.size() == 1 && in[0] != nullptr && in[0]->is_array() ? element_of(*in[0], 0) : in[0];
}

Value last(const Arguments& in) {
  const bool is_list = in.size() == 1 && in[0] != nullptr && in[0]->is_array();
  return is_list ? element_of(*in[0], in[0]->size() - 1) : in.values.back();
}

Value to_object(const Arguments& in) {
  Builder members(in.work);
  for (size_t i = 0; i < in.size(); i += 2) {
    if (!is_null(in[i]) && in[i + 1] != nullptr) members.add(in[i + 1], in.text(i));
  }
  const Value object = members.object();
  return object->empty() && in.size() > 0 ? nullptr : object;
}

Value arrays_to_object(const Arguments& in) {
  std::pmr::vector<std::pair<Value, Value>> columns(in.work.memory());
  in.work.spend(in.size() * sizeof(Json));
  for (size_t i = 1; i < in.size(); i += 2) {
    const Value column = in[i];
    if (is_null(column)) {
      columns.emplace_back();
    } else {
      columns.emplace_back(column->is_array() ? column + 1 : column, column + column->extent);
    }
  }
  if (std::ranges::all_of(columns, [](const auto& column) { return column.first == nullptr; }))
    return nullptr;
  Builder rows(in.work);
  while (std::ranges::any_of(columns, [](const auto& column) { return column.first != column.second; })) {
    in.work.spend(columns.size());
    Builder row(in.work);
    for (size_t i = 0; i < columns.size(); ++i) {
      auto& [next, end] = columns[i];
      if (next != end) row.add(std::exchange(next, next + next->extent), in.text(2 * i));
    }
    rows.add(row.object());
  }
  return rows.array();
}

const Json& object_in(Value value, const Workspace& work) {
  if (!value->is_object()) work.fail(fmt::format("it needs an object, not {}", value->kind_name()));
  return *value;
}

Value merge_objects(const Arguments& in) {
  if (are_all_null(in)) return in[0];
  Builder members(in.work);
  each_value(in, 0, [&](Value value) {
    if (is_null(value)) return;
    for (const Json& member : object_in(value, in.work)) members.add(&member, member.key);
  });
  return members.object();
}

Value get_keys(const Arguments& in) {
  Builder list(in.work);
  for (const Json& member : object_in(in[0], in.work)) list.add(in.work.view(member.key));
  return list.array();
}

Value json_to_object(const Arguments& in) {
  if (!in[0]->is_string()) return in[0];
  JsonDocument& document = in.work.scratch_document();
  try {
    document.parse(in[0]->text, in.work.limits().nesting);
  } catch (const Problem& problem) {
    in.work.fail(problem.what());
  }
  return in.work.copy(document.root());
}

Value object_to_json(const Arguments& in) {
  for (const Json& node : std::span(in[0], in[0]->extent)) in.work.spend(node.key.size() + node.text.size());
  return in.work.copy(JsonWriter().value(*in[0]).take());
}

constexpr auto kContainerFunctions = std::to_array<Function>({
    {"[]", 0, Function::kMany, Takes::Anything, array_literal},
    {"to_array", 1, Function::kMany, Takes::Anything, to_array},
    {"add_to_array", 2, Function::kMany, Takes::Lists, add_to_array},
    {"join_arrays", 1, Function::kMany, Takes::Lists, join_arrays},
    {"flatten", 1, 1, Takes::Lists, flatten},
    {"distinct", 1, 1, Takes::Lists, distinct},
    {"first", 1, Function::kMany, Takes::ListOrValues, first},
    {"last", 1, Function::kMany, Takes::ListOrValues, last},
    {"get", 2, 2, Takes::Values, get},
    {"to_object", 0, Function::kMany, Takes::Anything, to_object},
    {"arrays_to_object", 2, Function::kMany, Takes::Lists, arrays_to_object},
    {"merge_objects", 1, Function::kMany, Takes::ListOrValues, merge_objects},
    {"get_keys", 1, 1, Takes::Subject, get_keys},
    {"json_to_object", 1, 1, Takes::Numbers, json_to_object},
    {"object_to_json", 1, 1, Takes::Subject, object_to_json},
});

}  // namespace

Functions container_functions() { return kContainerFunctions; }

}  // namespace skua::mapping
