#include <fmt/format.h>

#include "api/routes.hpp"
#include "core/base/text.hpp"
#include "core/site/deltas.hpp"

namespace skua::api {
namespace {

Receipt named(const Call& call) {
  const std::string& id = call.path("trackingId");
  const SiteStorage& storage = call.site->storage;
  if (std::optional<Receipt> receipt = storage.ledger->receipt(parse_tracking_id(*storage.log, id)))
    return *receipt;
  throw Problem(Fault::NotFound, "unknown_tracking_id",
                fmt::format("there is no batch {}, or it is older than the log", quoted(id)), "trackingId");
}

void write_batch(JsonWriter& out, const Call& call, const Receipt& receipt) {
  out.member("trackingId", tracking_id(*call.site->storage.log, receipt.batch.id));
  out.member("time", format_time(receipt.batch.arrived)).member("snapshotId", snapshot_id(receipt.snapshot));
  write_counts(out.member("itemType", name_of(receipt.type)), receipt.counts);
}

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
  for (const SinkStatus& sink : call.site->sinks.all())
    add(sink.name, live ? &live->progress_of(sink.name) : nullptr);
  return stages;
}

Response status(Call& call) {
  const Receipt receipt = named(call);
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

Response list_failed(Call& call) {
  call.parameters.choice("status", {"failed"});
  const size_t limit = call.page_size();
  std::vector<Receipt> receipts = call.site->storage.ledger->failed(call.page_start(), limit + 1);
  const bool has_more = receipts.size() > limit;
  if (has_more) receipts.pop_back();
  JsonWriter out;
  out.begin_object().key("batches").begin_array();
  for (const Receipt& receipt : receipts) {
    write_batch(out.begin_object(), call, receipt);
    out.key("reasons").begin_array();
    for (const Receipt::Reason& reason : receipt.reasons) {
      out.begin_object().member("property", reason.property).member("code", reason.code);
      out.member("count", reason.count).end_object();
    }
    out.end_array().end_object();
  }
  write_cursor(out.end_array(), has_more ? std::to_string(receipts.back().batch.id) : "");
  return {out.end_object().take()};
}

/// The record as an object, or nullptr if it is none.
const Json* parse_record(JsonDocument& document, const std::string& text) {
  try {
    return document.parse(text).is_object() ? &document.root() : nullptr;
  } catch (const Problem&) {
    return nullptr;
  }
}

void write_rejection(JsonWriter& out, const Rejection& rejection, JsonDocument& document) {
  out.begin_object();
  const Json* record = parse_record(document, rejection.text);
  // In a body keyed by id, the id is not in the record.
  if (!rejection.id.empty() && (record == nullptr || record->find("id") == nullptr))
    out.member("id", rejection.id);
  if (record == nullptr) {
    out.member("_raw", repair_utf8(rejection.text));
  } else {
    for (const Json& member : *record) {
      if (member.key != "_errors") out.member(member.key, member);
    }
  }
  write_error(out.key("_errors").begin_array(), rejection);
  out.end_array().end_object();
}

Response download_failed(Call& call) {
  Response response{.body = {}, .content_type = "application/x-ndjson"};
  response.stream = [ledger = call.site->storage.ledger, batch = named(call).batch.id,
                     after = Sequence{0}]() mutable {
    std::string lines;
    JsonWriter out;
    JsonDocument document;
    for (const Rejection& rejection : ledger->rejections(batch, after)) {
      write_rejection(out, rejection, document);
      lines.append(out.take()).push_back('\n');
    }
    return lines;
  };
  return response;
}

}  // namespace

void write_counts(JsonWriter& out, const Counts& counts, std::string_view name) {
  out.key(name).begin_object().member("received", counts.received).member("changed", counts.changed);
  out.member("unchanged", counts.unchanged).member("stale", counts.stale).member("rejected", counts.rejected);
  out.end_object();
}

void write_error(JsonWriter& out, const Rejection& error) {
  out.begin_object().member("line", error.line).member("record", error.position);
  if (!error.id.empty()) out.member("id", error.id);
  if (!error.property.empty()) out.member("property", error.property);
  out.member("code", error.code).member("message", error.message).end_object();
}

Routes batch_routes() {
  constexpr Scopes kLook = scope::kRead | scope::kIngest;
  return {{"GET", "/streaming-status/v1/{site}/{trackingId}", kLook, status},
          {"GET", "/batches/v1/{site}", kLook, list_failed, Accepts{"status", "limit", "cursor"}},
          {"GET", "/batches/v1/{site}/{trackingId}/failed", kLook, download_failed}};
}

}  // namespace skua::api
