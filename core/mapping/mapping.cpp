#include "core/mapping/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/json_scan.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/mapping/parser.hpp"

namespace skua::mapping {
namespace {

/// The place that a step leads to, which is added if it is new.
uint32_t place_after(Program& program, uint32_t from, const Step& step) {
  Place& place = program.places[from];
  uint32_t& next = step.kind == Step::Kind::Member    ? place.members[step.name]
                   : step.kind == Step::Kind::Element ? place.elements[step.index]
                                                      : place.each;
  if (next != 0) return next;
  next = static_cast<uint32_t>(program.places.size());
  program.places.emplace_back();
  return program.places.size() - 1;
}

void locate(Path& path, Program& program) {
  uint32_t place = 0;
  for (const Step& step : path.steps) {
    place = place_after(program, place, step);
    program.places[place].is_on_source = true;
    if (step.kind == Step::Kind::Each) {
      path.legs.emplace_back();
    } else if (path.legs.empty()) {
      path.anchor = place;
    } else {
      path.legs.back().push_back(step);
    }
  }
  program.places[place].is_read = true;
}

/// The most `[*]`s in a path of the expression. Those that a function gathers count only if asked for.
size_t wildcards_in(const Node& node, const Program& program, bool gathered_too) {
  if (node.op == Node::Op::Path) return count_wildcards(program.paths[node.path].steps);
  size_t most = 0;
  for (const Node& argument : node.arguments) {
    if (gathered_too || argument.op != Node::Op::Gather)
      most = std::max(most, wildcards_in(argument, program, gathered_too));
  }
  return most;
}

void add_loops(std::vector<Loop>& loops, size_t levels, std::vector<Loop*>& around) {
  for (size_t level = around.size(); level < levels; ++level) loops.push_back({level});
  for (Loop& loop : loops) around.push_back(&loop);
}

/// Gives each `[*]` to the outermost loop of its level.
void bind(Node& node, const Program& program, std::vector<Loop*> around) {
  if (node.op == Node::Op::Gather) add_loops(node.loops, wildcards_in(node, program, false), around);
  if (node.op == Node::Op::Path) {
    for (size_t level = 0; level < wildcards_in(node, program, false); ++level)
      around[level]->paths.push_back(node.path);
  }
  for (Node& argument : node.arguments) bind(argument, program, around);
}

void bind(Rule& rule, const Program& program) {
  size_t levels = count_wildcards(rule.destination);
  const size_t own = wildcards_in(rule.source, program, false);
  // `a[*].b[*]` into `c[*]` makes one flat list.
  if (rule.destination.back().kind == Step::Kind::Each && own > levels) --levels;
  levels = std::min(levels, wildcards_in(rule.source, program, true));
  if (own > levels) {
    Node gather{.op = Node::Op::Gather};
    gather.arguments.push_back(std::move(rule.source));
    rule.source = std::move(gather);
  }
  std::vector<Loop*> around;
  add_loops(rule.loops, levels, around);
  bind(rule.source, program, around);
}

Node read_source(const Json& rule, const std::string& field, Program& program) {
  const std::string_view type = rule.string_or("sourceType", "ATTRIBUTE");
  if (type == "STATIC") {
    const Json* source = rule.find("source");
    return literal_node(JsonWriter().value(source != nullptr ? *source : rule.at("source")).take(), program);
  }
  const std::string_view source = rule.at("source").as_string();
  // As a path, an expression would read nothing, and nobody would be told.
  if (rule.optional("sourceType") == nullptr && source.find_first_of("( ") != std::string_view::npos)
    throw invalid(
        "sourceType",
        fmt::format("'sourceType' must say whether {} is an ATTRIBUTE or an EXPRESSION", quoted(source)));
  Scanner scanner(source, field + ".source");
  if (type == "ATTRIBUTE") return path_node(scanner.whole_path(), program);
  if (type == "EXPRESSION") return parse_expression(std::move(scanner), program);
  throw invalid("sourceType",
                fmt::format("'sourceType' is ATTRIBUTE, STATIC or EXPRESSION, not {}", quoted(type)));
}

void add_rule(const Json& definition, Program& program) {
  const std::string field = fmt::format("mappings[{}]", program.rules.size());
  try {
    definition.allow_only({"sourceType", "source", "destination", "name", "description"});
    for (const char* label : {"name", "description"}) definition.string_or(label, "");
    Rule& rule = program.rules.emplace_back();
    rule.source = read_source(definition, field, program);
    rule.destination_text = definition.at("destination").as_string();
    rule.destination = Scanner(rule.destination_text, field + ".destination").whole_path();
    rule.top = place_after(program, 0, rule.destination.front());
    bind(rule, program);
  } catch (const Problem& problem) {
    if (problem.field().starts_with(field)) throw;
    throw Problem(Fault::Invalid, "invalid_mapping", fmt::format("{}: {}", field, problem.what()),
                  problem.field().empty() ? field : fmt::format("{}.{}", field, problem.field()));
  }
}

std::unique_ptr<Program> compile(const Json& definition) {
  auto program = std::make_unique<Program>();
  program->pass_through = definition.boolean_or("passThrough", true);
  const Json& rules = definition.at("mappings").as_array();
  if (rules.size() > kMaxRules)
    throw invalid("mappings", fmt::format("a mapping has at most {} rules", kMaxRules));
  for (const Json& rule : rules) add_rule(rule, *program);
  for (Path& path : program->paths) locate(path, *program);
  for (const char* name : {"id", "_version", "_delete"})
    program->envelope.push_back(place_after(*program, 0, {Step::Kind::Member, name}));
  return program;
}

}  // namespace

size_t count_wildcards(const Steps& steps) {
  return std::ranges::count(steps, Step::Kind::Each, &Step::kind);
}

Mapping::Mapping(const Json& definition, std::string reference) : reference_(std::move(reference)) {
  const std::string text = JsonWriter().value(definition).take();
  if (text.size() > kMaxDefinitionBytes)
    throw Problem(Fault::TooLarge, "too_large",
                  fmt::format("a mapping has at most {} bytes", kMaxDefinitionBytes));
  fingerprint_ = digest(text, digest(reference_).low).low;
  program_ = compile(definition);
}

Mapping::~Mapping() = default;

bool Mapping::is_repeatable() const { return program_->is_repeatable; }

bool Mapping::reads_top_of(std::string_view body) const {
  using namespace json_scan;
  size_t at = body.find_first_of("{[");
  if (at == kNone || body[at] != '{') return false;
  const Place& top = program_->places.front();
  do {
    at = skip_space(body, at + 1);
    const size_t value = member_value(body, at);
    if (value >= body.size()) return false;
    const auto found = top.members.find(as_absl(body.substr(at + 1, string_end(body, at) - at - 2)));
    if (found != top.members.end() && program_->places[found->second].is_on_source) return true;
    at = skip_space(body, value_end(body, value));
  } while (at < body.size() && body[at] == ',');
  return false;
}

}  // namespace skua::mapping
