#include "core/mapping/evaluator.hpp"

namespace skua::mapping {
namespace {

constexpr size_t kCostOfNode = 8;
/// Looking into one of no more nodes than this is part of that cost.
constexpr size_t kSmallValue = 64;

/// The argument that makes a function's result null, if there is one. No value goes before a null.
std::optional<Value> null_among(std::span<const Value> values, Function::Takes takes) {
  using Takes = Function::Takes;
  if (takes == Takes::Subject) values = values.first(1);
  if (takes != Takes::Subject && takes != Takes::Values && takes != Takes::Numbers) return {};
  std::optional<Value> null;
  for (const Value value : values) {
    if (value == nullptr || (takes == Takes::Numbers && value->is_string() && value->text.empty()))
      return nullptr;
    if (value->is_null()) null = value;
  }
  return null;
}

}  // namespace

Evaluator::Evaluator(const Program& program, const Reading& reading, Workspace& work)
    : program_(program), reading_(reading), work_(work) {
  elements_.reserve(program.paths.size());
  for (const Path& path : program.paths) elements_.emplace_back(path.legs.size());
}

void Evaluator::reset() {
  cursors_.clear();
  arguments_.clear();
}

Value Evaluator::reach(uint32_t path, size_t wildcards) const {
  if (wildcards == 0) return reading_.at(program_.paths[path].anchor);
  Value value = elements_[path][wildcards - 1];
  for (const Step& step : program_.paths[path].legs[wildcards - 1]) {
    if (is_null(value)) break;
    if (value->extent > kSmallValue) work_.spend(value->size() / 4);
    value = step.kind == Step::Kind::Member ? value->find(step.name) : element_of(*value, step.index);
  }
  return value;
}

bool Evaluator::enter(const Loop& loop) {
  bool fits = false;
  for (const uint32_t path : loop.paths) {
    const Value array = reach(path, loop.level);
    const bool is_array = array != nullptr && array->is_array();
    cursors_.push_back(is_array ? Cursor{array + 1, array + array->extent} : Cursor{});
    fits |= is_array;
  }
  return fits;
}

bool Evaluator::step(const Loop& loop, size_t start) {
  work_.spend(loop.paths.size());
  bool has_any = false;
  for (const uint32_t path : loop.paths) {
    Cursor& cursor = cursors_[start++];
    Value& element = elements_[path][loop.level];
    if (cursor.next == cursor.end) {
      const Value array = cursor.end == nullptr ? reach(path, loop.level) : nullptr;
      element = is_null(array) ? array : nullptr;
    } else {
      element = std::exchange(cursor.next, cursor.next + cursor.next->extent);
      has_any = true;
    }
  }
  return has_any;
}

Value Evaluator::evaluate(const Node& node) {
  work_.spend(kCostOfNode);
  const std::vector<Node>& parts = node.arguments;
  switch (node.op) {
    case Node::Op::Literal: return node.literal;
    case Node::Op::Path: return read(node.path);
    case Node::Op::Call: return call(node);
    case Node::Op::If: return evaluate(parts[is_true(evaluate(parts[0])) ? 1 : 2]);
    case Node::Op::And: return boolean(is_true(evaluate(parts[0])) && is_true(evaluate(parts[1])));
    case Node::Op::Or: return boolean(is_true(evaluate(parts[0])) || is_true(evaluate(parts[1])));
    case Node::Op::Decode: return decode(node);
    case Node::Op::Gather: return gather(node);
    case Node::Op::Coalesce: break;
  }
  Value null = nullptr;
  for (const Node& part : parts) {
    const Value value = evaluate(part);
    if (!is_null(value)) return value;
    if (value != nullptr) null = value;
  }
  return null;
}

Value Evaluator::read(uint32_t path) {
  const Value value = reach(path, elements_[path].size());
  if (value != nullptr) work_.spend(value->text.size() / 16);
  return value;
}

Value Evaluator::call(const Node& node) {
  const size_t start = arguments_.size();
  for (const Node& argument : node.arguments) {
    const Value value = evaluate(argument);
    if (value != nullptr) work_.spend(value->text.size() + value->extent);
    arguments_.push_back(value);
  }
  const std::span<const Value> values = std::span(arguments_).subspan(start);
  const std::optional<Value> null = null_among(values, node.function->takes);
  work_.function = node.function->name;
  const Value result = null ? *null : node.function->call({values, work_, node});
  work_.function = {};
  arguments_.resize(start);
  return result;
}

Value Evaluator::decode(const Node& node) {
  const std::vector<Node>& parts = node.arguments;
  const Value key = evaluate(parts[0]);
  size_t next = 1;
  for (; next + 1 < parts.size(); next += 2) {
    if (are_equal(key, evaluate(parts[next]))) return evaluate(parts[next + 1]);
  }
  return next < parts.size() ? evaluate(parts[next]) : nullptr;
}

Value Evaluator::gather(const Node& node) {
  if (node.loops.empty()) return evaluate(node.arguments[0]);
  Builder list(work_);
  if (for_each(node.loops[0], [&](uint32_t) { gather_into(list, node, 1); })) return list.array();
  // With no array to step through, there is one value and not a list.
  for (const Loop& inner : std::span(node.loops).subspan(1)) for_each(inner, [](uint32_t) {});
  return evaluate(node.arguments[0]);
}

void Evaluator::gather_into(Builder& list, const Node& node, size_t loop) {
  if (loop == node.loops.size()) {
    if (const Value value = evaluate(node.arguments[0]); !is_null(value)) list.add(value);
  } else if (!for_each(node.loops[loop], [&](uint32_t) { gather_into(list, node, loop + 1); })) {
    gather_into(list, node, loop + 1);
  }
}

}  // namespace skua::mapping
