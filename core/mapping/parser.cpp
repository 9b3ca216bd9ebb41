#include "core/mapping/parser.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::mapping {
namespace {

using Op = Node::Op;

struct Operator {
  std::string_view sign;
  std::string_view word;
  int precedence;
};

/// A sign comes before those that it starts with.
constexpr auto kOperators = std::to_array<Operator>({{"||", "or", 1},
                                                     {"&&", "and", 2},
                                                     {"==", "eq", 3},
                                                     {"!=", "ne", 3},
                                                     {"<=", "le", 4},
                                                     {">=", "ge", 4},
                                                     {"<", "lt", 4},
                                                     {">", "gt", 4},
                                                     {"+", "+", 5},
                                                     {"-", "-", 5},
                                                     {"*", "*", 6},
                                                     {"/", "div", 6},
                                                     {"%", "mod", 6}});

Op op_of(std::string_view function, size_t arguments) {
  if (function == "iif") return Op::If;
  if (function == "coalesce" && arguments > 1) return Op::Coalesce;
  if (function == "decode") return Op::Decode;
  if (function == "&&") return Op::And;
  return function == "||" ? Op::Or : Op::Call;
}

bool is_string_literal(const Node& node) { return node.literal != nullptr && node.literal->is_string(); }
bool is_joined_text(const Node& node) {
  return is_string_literal(node) || (node.function != nullptr && node.function->name == "text +");
}

size_t depth_of(const Node& node) {
  size_t deepest = 0;
  for (const Node& argument : node.arguments) deepest = std::max(deepest, depth_of(argument));
  return deepest + 1;
}

std::string arity_of(const Function& function) {
  if (function.most == Function::kMany) return fmt::format("at least {}", function.least);
  if (function.most == function.least) return fmt::to_string(function.least);
  return fmt::format("{} to {}", function.least, function.most);
}

std::string no_such_function(std::string_view name) {
  std::vector<std::string_view> alike;
  for (const Function* function : all_functions()) {
    if (absl::StartsWithIgnoreCase(as_absl(function->name), as_absl(name.substr(0, 3))))
      alike.push_back(function->name);
  }
  const std::string hint = alike.empty() ? "" : fmt::format("; there is {}", fmt::join(alike, ", "));
  return fmt::format("there is no function {}{}", quoted(name), name == "if" ? "; there is iif" : hint);
}

class Parser {
 public:
  Parser(Scanner& in, Program& program) : in_(in), program_(program) {}

  Node expression() {
    const size_t start = in_.position();
    if (++nesting_ > kMaxExpressionDepth) fail_too_deep(start);
    Node node = binary(1);
    if (in_.take("?")) {
      std::vector<Node> parts = list_of(std::move(node), expression());
      in_.expect(":");
      parts.push_back(expression());
      node = call("iif", std::move(parts), start);
    }
    --nesting_;
    return node;
  }

 private:
  static std::vector<Node> list_of(auto... nodes) {
    std::vector<Node> list;
    (list.push_back(std::move(nodes)), ...);
    return list;
  }

  [[noreturn]] void fail_too_deep(size_t position) const {
    in_.fail(position, fmt::format("an expression nests at most {} deep", kMaxExpressionDepth));
  }

  Node binary(int precedence) {
    Node left = unary();
    for (;;) {
      const size_t start = in_.position();
      const auto* found = std::ranges::find_if(kOperators, [&](const Operator& candidate) {
        return candidate.precedence >= precedence && (in_.take(candidate.sign) || in_.take(candidate.word));
      });
      if (found == kOperators.end()) {
        if (precedence == 1 && in_.peek() == '=') in_.fail(start, "'=' is no operator; '==' compares");
        return left;
      }
      Node right = binary(found->precedence + 1);
      const bool joins = found->sign == "+" && (is_joined_text(left) || is_joined_text(right));
      left = call(joins ? "text +" : found->sign, list_of(std::move(left), std::move(right)), start);
    }
  }

  Node unary() {
    const size_t start = in_.position();
    const bool negates = in_.take("-");
    if (!negates && !in_.take("!") && !in_.take("not")) return postfix(primary());
    if (++nesting_ > kMaxExpressionDepth) fail_too_deep(start);
    Node operand = unary();
    --nesting_;
    if (!negates) return call("!", list_of(std::move(operand)), start);
    return call("-", list_of(literal_node("0", program_), std::move(operand)), start);
  }

  Node primary() {
    const size_t start = in_.position();
    if (in_.at_string()) return string_node(in_.string());
    if (absl::ascii_isdigit(in_.peek())) return literal_node(in_.number(), program_);
    if (in_.take("null")) return {};
    if (in_.take("true")) return {.literal = &kTrue};
    if (in_.take("false")) return {.literal = &kFalse};
    if (in_.take("[")) return call("[]", arguments("]", {}), start);
    if (in_.take("{")) return call("to_object", members(), start);
    if (in_.take("(")) {
      Node inner = expression();
      in_.expect(")");
      return inner;
    }
    if (!in_.at_name()) in_.fail_expecting("a value");
    std::string name = in_.name();
    return in_.take("(") ? call(name, arguments(")", {}), start) : path(std::move(name));
  }

  Node path(std::string first) {
    Steps steps{{Step::Kind::Member, std::move(first)}};
    for (;;) {
      const size_t start = in_.position();
      if (steps.size() > kMaxPathSteps)
        in_.fail(start, fmt::format("a path has at most {} steps", kMaxPathSteps));
      std::optional<Step> step = in_.bracket();
      if (!step && in_.take(".")) {
        step = Step{Step::Kind::Member, in_.name()};
        if (in_.peek() == '(') step.reset();
      }
      if (!step) {
        in_.move_to(start);
        return path_node(std::move(steps), program_);
      }
      steps.push_back(std::move(*step));
    }
  }

  /// `.name` and `[key]` of any value, and `.function(...)`, which takes it as its first argument.
  Node postfix(Node node) {
    for (;;) {
      const size_t start = in_.position();
      if (in_.take("[")) {
        if (in_.peek() == '*') in_.fail(start, "[*] can only follow a path");
        node = call("get", list_of(std::move(node), expression()), start);
        in_.expect("]");
      } else if (in_.take(".")) {
        const size_t name_start = in_.position();
        const std::string name = in_.name();
        node = in_.take("(") ? call(name, arguments(")", list_of(std::move(node))), name_start)
                             : call("get", list_of(std::move(node), string_node(name)), start);
      } else {
        return node;
      }
    }
  }

  std::vector<Node> arguments(std::string_view close, std::vector<Node> list) {
    if (in_.take(close)) return list;
    do {
      list.push_back(expression());
    } while (in_.take(","));
    if (!in_.take(close)) in_.fail_expecting(fmt::format("',' or '{}'", close));
    return list;
  }

  std::vector<Node> members() {
    std::vector<Node> list;
    if (in_.take("}")) return list;
    do {
      list.push_back(string_node(in_.at_string() ? in_.string() : in_.name()));
      in_.expect(":");
      list.push_back(expression());
    } while (in_.take(","));
    if (!in_.take("}")) in_.fail_expecting("',' or '}'");
    return list;
  }

  Node string_node(std::string_view text) { return literal_node(JsonWriter().value(text).take(), program_); }

  Node call(std::string_view name, std::vector<Node> arguments, size_t start) {
    const Function* function = find_function(name);
    if (function == nullptr) in_.fail(start, no_such_function(name));
    const size_t count = arguments.size();
    if (count < function->least || count > function->most) {
      in_.fail(start, fmt::format("{} takes {} argument{}, not {}", quoted(name), arity_of(*function),
                                  function->least == 1 && function->most != 2 ? "" : "s", count));
    }
    if ((name == "to_object" || name == "arrays_to_object") && count % 2 != 0)
      in_.fail(start, fmt::format("{} takes a value after each name", quoted(name)));
    if (name == "now" || name == "timestamp" || name == "uuid" || name == "guid")
      program_.is_repeatable = false;
    if (name == "contains_key" && is_string_literal(arguments[0]))
      arguments[0] = path_in(arguments[0], start);

    Node node{.op = op_of(name, count), .function = function};
    if (function->prepare != nullptr && count > 1) node.prepared = prepare(*function, arguments[1], start);
    const bool gathers = function->takes == Function::Takes::Lists ||
                         (function->takes == Function::Takes::ListOrValues && count == 1);
    for (Node& argument : arguments) {
      node.arguments.push_back(gathers && argument.op != Op::Literal
                                   ? Node{.op = Op::Gather, .arguments = list_of(std::move(argument))}
                                   : std::move(argument));
    }
    if (depth_of(node) > kMaxExpressionDepth) fail_too_deep(start);
    return node;
  }

  Node path_in(const Node& literal, size_t start) {
    try {
      return path_node(Scanner(literal.literal->text, {}).whole_path(), program_);
    } catch (const Problem&) {
      in_.fail(start, fmt::format("{} is not a path", quoted(literal.literal->text)));
    }
  }

  std::shared_ptr<const void> prepare(const Function& function, const Node& pattern, size_t start) {
    if (!is_string_literal(pattern))
      in_.fail(start, fmt::format("the pattern of {} must be a string in quotes", quoted(function.name)));
    if (++program_.patterns > kMaxPatterns)
      in_.fail(start, fmt::format("a mapping has at most {} patterns", kMaxPatterns));
    try {
      return function.prepare(pattern.literal->text);
    } catch (const Problem& problem) {
      in_.fail(start, problem.what());
    }
  }

  Scanner& in_;
  Program& program_;
  size_t nesting_ = 0;
};

}  // namespace

Node parse_expression(Scanner scanner, Program& program) {
  Node node = Parser(scanner, program).expression();
  if (!scanner.done()) scanner.fail_expecting("an operator or the end");
  return node;
}

Node path_node(Steps steps, Program& program) {
  program.paths.push_back({std::move(steps)});
  return {.op = Op::Path, .path = static_cast<uint32_t>(program.paths.size() - 1)};
}

Node literal_node(std::string_view json, Program& program) {
  return {.literal = &program.literals.emplace_back(json).root()};
}

}  // namespace skua::mapping
