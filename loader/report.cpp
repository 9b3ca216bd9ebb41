#include "loader/report.hpp"

#include <fmt/format.h>

#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"
#include "core/import/plan.hpp"
#include "loader/words.hpp"

namespace skua::loader {

void Report::planned(const importing::Plan& plan) {
  for (const std::string& text : plan.notes) note(text);
  for (const Property* property : plan.additions) defined_.emplace_back(property->name, type_of(*property));
}

std::string Report::json(const Outcome& outcome) const {
  const Tally& tally = outcome.tally;
  JsonWriter out;
  out.begin_object().key("counts").begin_object().member("received", tally.received);
  out.member("changed", tally.changed).member("unchanged", tally.unchanged).member("stale", tally.stale);
  if (dry_run_) out.member("added", tally.added);
  out.member("deleted", outcome.deleted.value_or(0));
  out.member("rejected", tally.rejected).end_object();

  out.key("errors").begin_array();
  for (const Rejection& rejection : tally.rejections) {
    out.begin_object().member("file", outcome.files[rejection.file]).member("line", rejection.line);
    if (!rejection.id.empty()) out.member("id", rejection.id);
    if (!rejection.property.empty()) out.member("property", rejection.property);
    out.member("code", rejection.code).member("message", rejection.message).end_object();
  }
  out.end_array().key("problems").array(problems_of(outcome)).key("notes").array(notes_);
  out.key("defined").begin_object();
  for (const auto& [name, type] : defined_) out.member(name, type);
  out.end_object().key("failedBatches").array(tally.failed_batches);
  if (!tally.tracking_id.empty()) out.member("trackingId", tally.tracking_id);
  out.key("columns").begin_array();
  for (const Placement& placed : outcome.columns) {
    out.begin_object()
        .member("column", repair_utf8(placed.column))
        .member("records", placed.records)
        .key("property");
    placed.property.empty() ? out.null() : out.value(placed.property).member("type", placed.type);
    out.member("isNew", placed.is_new).end_object();
  }
  out.end_array();
  if (dry_run_) {
    out.key("examples")
        .begin_object()
        .key("added")
        .array(tally.added_ids)
        .key("changed")
        .array(tally.changed_ids);
    out.key("deleted").array(tally.deleted_ids).end_object();
    out.key("samples").begin_array();
    for (const std::string& record : outcome.samples) out.raw(record);
    out.end_array();
  }
  return out.end_object().take();
}

std::vector<std::string> problems_of(const Outcome& outcome) {
  std::vector<std::string> problems = outcome.failures;
  if (outcome.stopped_by)
    problems.push_back(
        fmt::format("the import stopped, and is safe to run again: {}", outcome.stopped_by->what()));
  return problems;
}

}  // namespace skua::loader
