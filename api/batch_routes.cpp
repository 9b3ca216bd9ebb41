#include "api/failures.hpp"
#include "api/routes.hpp"
#include "api/signals.hpp"
#include "core/sinks/outbox.hpp"
#include "protocol/signals.hpp"

namespace skua::api {
namespace {

struct Stage {
  std::string service;
  uint64_t items = 0;
  bool is_done = true;
  std::optional<Micros> took;
};

std::vector<Stage> stages_of(const Call& call, const Receipt& receipt) {
  const Counts& counts = receipt.counts;
  std::vector<Stage> stages{{"ingest", counts.received, true, receipt.parsed_after},
                            {"engine", counts.received - counts.rejected, true, receipt.decided_after}};
  if (receipt.batch.is_signals) return {stages.front()};
  const LiveSnapshotPtr live = call.site->snapshots.find(receipt.snapshot).value_or(nullptr);
  const auto snapshot = call.view->snapshots().find(receipt.snapshot);
  // Nothing more happens in a snapshot that has been archived or deleted.
  const bool is_closed =
      snapshot == call.view->snapshots().end() || snapshot->second.state == SnapshotState::Archive;
  const bool is_new = live && live->stored.time_of(receipt.sequence);
  const auto add = [&](const std::string& service, const Progress* progress) {
    Stage& stage = stages.emplace_back(service, counts.changed, is_closed);
    if (progress == nullptr) return;
    stage.is_done |= progress->has(receipt.sequence);
    if (const auto time = progress->time_of(receipt.sequence, is_new))
      stage.took = *time - receipt.batch.arrived;
  };
  add("view", live ? &live->stored : nullptr);
  if (!receipt.reaches_find) return stages;
  for (const SinkStatus& sink : call.site->sinks.all()) {
    // These follow the site's stream, which only the active snapshot reaches.
    const bool follows_stream = sink.name == kStorageSink || sink.name == kKafkaSink;
    if (follows_stream && !is_closed && snapshot->second.state != SnapshotState::Active) continue;
    const Progress* progress = live ? &live->progress_of(sink.name) : nullptr;
    // It holds changes back on purpose, which is no lag to report.
    if (sink.name == kStorageSink && sink.state == SinkState::Running && live &&
        !progress->has(receipt.sequence)) {
      hurry_storage(*call.site);
      progress->has(receipt.sequence, kSecond / 2);
    }
    add(sink.name, progress);
  }
  return stages;
}

Response status(Call& call) {
  if (std::optional<Response> signals = signal_status(call)) return std::move(*signals);
  const Receipt receipt = batch_named(call, call.path("trackingId"));
  const std::vector<Stage> stages = stages_of(call, receipt);
  const auto state = [](bool is_done) { return is_done ? "done" : "pending"; };
  JsonWriter out;
  write_batch(out.begin_object(), call, receipt);
  out.member("state", state(std::ranges::all_of(stages, &Stage::is_done))).key("services").begin_array();
  for (const Stage& stage : stages) {
    out.begin_object().member("service", stage.service).member("state", state(stage.is_done));
    out.member("items", stage.items).key("millis");
    stage.took ? out.value(static_cast<double>(*stage.took) / kMillisecond) : out.null();
    out.end_object();
  }
  return {out.end_array().end_object().take()};
}

}  // namespace

void write_counts(JsonWriter& out, const Counts& counts, std::string_view name) {
  out.key(name).begin_object().member("received", counts.received).member("changed", counts.changed);
  out.member("unchanged", counts.unchanged).member("stale", counts.stale).member("rejected", counts.rejected);
  out.end_object();
}

void write_error_members(JsonWriter& out, const Rejection& error) {
  out.member("line", error.line).member("record", error.position);
  if (!error.id.empty()) out.member("id", error.id);
  if (!error.property.empty()) out.member("property", error.property);
  out.member("code", error.code).member("message", error.message);
}

void write_error(JsonWriter& out, const Rejection& error) {
  write_error_members(out.begin_object(), error);
  out.end_object();
}

Routes batch_routes() {
  return {{"GET", "/streaming-status/v1/{site}/{trackingId}", scope::kRead | scope::kIngest, status}};
}

}  // namespace skua::api
