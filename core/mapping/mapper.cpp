#include <fmt/format.h>

#include <array>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/mapping/evaluator.hpp"
#include "core/mapping/mapping.hpp"
#include "core/mapping/result.hpp"

namespace skua::mapping {

class Mapper::Run {
 public:
  Run(MappingPtr mapping, const Limits& limits, Micros now)
      : mapping_(std::move(mapping)), program_(mapping_->program()), work_(limits, now) {}

  void begin(const Json& record) {
    if (!record.is_object()) {
      throw Problem(Fault::Invalid, "not_an_object",
                    fmt::format("a record must be a JSON object, not {}", record.kind_name()));
    }
    ++work_.position;
    work_.reset(record);
    evaluator_.reset();
    reading_.read(record);
    result_.reset(record);
  }

  /// Rules may read the members that say which item a record is about, and what to do with it. They still
  /// stay.
  void keep_envelope(std::string_view key) {
    for (const uint32_t place : program_.envelope) {
      if (const Value member = reading_.at(place)) result_.set(result_.top(place, member->key), *member);
    }
    const uint32_t id = program_.envelope.front();
    if (key.empty() || !is_null(reading_.at(id))) return;
    const Result::PartNo part = result_.top(id, "id");
    reading_.assume(id, work_.copy(key));
    result_.set(part, *reading_.at(id));
  }

  const Json& finish(bool only_id = false) {
    for (const Rule& rule : program_.rules) {
      rule_ = &rule;
      ++work_.rule;
      if (only_id && rule.top != program_.envelope.front()) continue;
      work_.destination = rule.destination_text;
      run(0, 0);
    }
    work_.rule = 0;
    work_.destination = {};
    return result_.finish();
  }

  const Json& parse(std::string_view text) { return document_.parse(text, work_.limits().nesting); }
  void place_next_at(uint64_t position) { work_.position = position - 1; }

 private:
  size_t next_wildcard(size_t step) const {
    const Steps& steps = rule_->destination;
    while (step < steps.size() && steps[step].kind != Step::Kind::Each) ++step;
    return step;
  }

  /// The part that so many steps of the destination lead to.
  Result::PartNo reach(size_t count) {
    const Steps& steps = rule_->destination;
    Result::PartNo part = result_.top(rule_->top, steps[0].name);
    for (size_t i = 1; i < count; ++i) {
      part = steps[i].kind == Step::Kind::Member
                 ? result_.member(part, steps[i].name)
                 : result_.element(part, steps[i].kind == Step::Kind::Each ? indexes_[i] : steps[i].index);
    }
    return part;
  }

  /// Runs the rule's loops from `loop` on, which belongs to the destination's first `[*]` from `step` on.
  void run(size_t loop, size_t step) {
    if (loop == rule_->loops.size()) return write(evaluator_.evaluate(rule_->source), step, true);
    const size_t wildcard = next_wildcard(step);
    bool is_empty = true;
    const bool fits = evaluator_.for_each(rule_->loops[loop], [&](uint32_t index) {
      if (std::exchange(is_empty, false)) begin_list(wildcard);
      indexes_[wildcard] = index;
      run(loop + 1, wildcard + 1);
    });
    if (fits) {
      if (is_empty) begin_list(wildcard);
      return;
    }
    for (const Loop& inner : std::span(rule_->loops).subspan(loop + 1))
      evaluator_.for_each(inner, [](uint32_t) {});
    write(evaluator_.evaluate(rule_->source), step, false);
  }

  /// A destination that ends in `[*]` replaces the list. Any other adds to its elements.
  void begin_list(size_t wildcard) {
    const Result::PartNo list = reach(wildcard);
    if (wildcard + 1 == rule_->destination.size()) result_.set(list, kEmptyArray);
    result_.open_list(list);
  }

  /// Spreads a value over the destination's `[*]`s from `step` on. One that is no array goes to the first
  /// element, or with `to_all` to each that is there.
  void write(Value value, size_t step, bool to_all) {
    if (value == nullptr) return;
    if (value == &kNullified) return remove(result_.top(rule_->top, rule_->destination[0].name), 1, step);
    const size_t wildcard = next_wildcard(step);
    if (wildcard == rule_->destination.size() || value->is_null())
      return result_.set(reach(wildcard), *value);
    begin_list(wildcard);
    uint32_t& index = indexes_[wildcard] = 0;
    if (value->is_array()) {
      for (const Json& element : *value) {
        write(&element, wildcard + 1, to_all);
        ++index;
      }
      return;
    }
    const uint32_t count = to_all ? std::max(result_.open_array(reach(wildcard)), 1U) : 1;
    for (; index < count; ++index) write(value, wildcard + 1, to_all);
  }

  /// Removes what the destination leads to from `part` on, where it fits. The `[*]`s from `first_free` on
  /// take all elements.
  void remove(Result::PartNo part, size_t at, size_t first_free) {
    if (at == rule_->destination.size()) return result_.set(part, kNullified);
    const Step& step = rule_->destination[at];
    const bool is_member = step.kind == Step::Kind::Member;
    if (result_.kind_of(part) != (is_member ? Json::Kind::Object : Json::Kind::Array)) return;
    if (is_member) return remove(result_.member(part, step.name), at + 1, first_free);
    if (step.kind == Step::Kind::Element || at < first_free)
      return remove(result_.element(part, step.kind == Step::Kind::Each ? indexes_[at] : step.index), at + 1,
                    first_free);
    const uint32_t count = result_.open_array(part);
    for (uint32_t index = 0; index < count; ++index) remove(result_.element(part, index), at + 1, first_free);
  }

  MappingPtr mapping_;
  const Program& program_;
  Workspace work_;
  Reading reading_{program_};
  Evaluator evaluator_{program_, reading_, work_};
  Result result_{program_, reading_, work_};
  JsonDocument document_;
  const Rule* rule_ = nullptr;
  /// By step of the destination, the element that a `[*]` is at.
  std::array<uint32_t, kMaxPathSteps> indexes_{};
};

Mapper::Mapper(MappingPtr mapping, const Limits& limits, Micros now)
    : run_(std::make_unique<Run>(std::move(mapping), limits, now)) {}

Mapper::~Mapper() = default;

const Json& Mapper::map(const Json& record) {
  run_->begin(record);
  return run_->finish();
}

const Json& Mapper::map_item(const Json& record, std::string_view key, uint64_t position) {
  if (position != 0) run_->place_next_at(position);
  run_->begin(record);
  run_->keep_envelope(key);
  return run_->finish();
}

const Json* Mapper::map_id(const Json& record, std::string_view key, uint64_t position) {
  try {
    if (position != 0) run_->place_next_at(position);
    run_->begin(record);
    run_->keep_envelope(key);
    return run_->finish(true).find("id");
  } catch (const Problem&) {
    return nullptr;
  }
}

std::string Mapper::map_text(std::string_view record) {
  return JsonWriter().value(map(run_->parse(record))).take();
}

}  // namespace skua::mapping
