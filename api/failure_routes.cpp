#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "api/failures.hpp"
#include "api/routes.hpp"
#include "core/base/text.hpp"
#include "core/site/deltas.hpp"

namespace skua::api {
namespace {

/// A sample with more text than this is shown cut short, as `_raw`.
constexpr size_t kSampleBytes = 16 << 10;
/// A longer list of fields would dwarf each record, so it is given once, and then referred to.
constexpr size_t kMostFieldsRepeated = 100;

/// Signals are about people, and a token that may only ingest reads none.
FailureFilter filter_of(const Call& call) {
  FailureFilter filter = read_filter(call.parameters);
  filter.without_signals = !call.caller.may(scope::kRead);
  return filter;
}

FailureFilter filter_of_batch(const Call& call) {
  FailureFilter filter = filter_of(call);
  const Receipt receipt = batch_named(call, call.path("trackingId"));
  if (receipt.batch.is_signals && filter.without_signals)
    throw Problem(Fault::Forbidden, "forbidden", "failed signals need the scope 'read'");
  filter.batches = {receipt.batch.id};
  return filter;
}

/// Writes failed records as they were received, each with `_errors`.
class RecordWriter {
 public:
  explicit RecordWriter(JsonWriter& out) : out_(out) {}

  /// The records that follow are of this batch. If that wrote only part of each item, their errors say so,
  /// or sending them again would clear the rest.
  void describe(const BatchInfo& batch, const Names& names) {
    is_patch_ = !batch.is_signals && batch.method == Method::Patch;
    if (batch.field_set == 0) return;
    const std::string_view bitmap = names.name(NameKind::FieldSet, batch.field_set - 1);
    fields_.emplace();
    for (PropertyNo property = 0; property < bitmap.size() * 8; ++property) {
      if (field_set_has(bitmap, property)) fields_->emplace_back(names.name(NameKind::Property, property));
    }
    if (fields_->size() > kMostFieldsRepeated)
      field_list_ = fmt::format("{:016x}", digest(encode(*fields_)).low);
  }

  void write(const Rejection& rejection) {
    out_.begin_object();
    const Json* record = rejection.text.starts_with('{') ? parse(document_, rejection.text) : nullptr;
    // In a body keyed by id, the id is not in the record.
    if (!rejection.key.empty() && (record == nullptr || record->find("id") == nullptr)) {
      const Json* key = parse(key_document_, rejection.key);
      out_.member("id", key != nullptr ? std::string(key->text) : repair_utf8(rejection.key));
    }
    if (record != nullptr) {
      for (const Json& member : *record) {
        if (member.key != "_errors") out_.member(member.key, member);
      }
    } else {
      out_.member("_raw", repair_utf8(rejection.text));
      if (!is_utf8(rejection.text)) out_.member("_rawBase64", absl::Base64Escape(rejection.text));
    }
    write_error_members(out_.key("_errors").begin_array().begin_object(), rejection);
    if (is_patch_) out_.member("method", "PATCH");
    if (fields_) out_.key("fields").array(*fields_);
    if (!field_list_.empty()) {
      out_.member("fieldList", field_list_);
      fields_.reset();
    }
    out_.end_object().end_array().end_object();
  }

 private:
  /// nullptr if it is no JSON.
  static const Json* parse(JsonDocument& document, const std::string& text) {
    try {
      return &document.parse(text);
    } catch (const Problem&) {
      return nullptr;
    }
  }

  JsonWriter& out_;
  JsonDocument document_;
  JsonDocument key_document_;
  bool is_patch_ = false;
  std::optional<std::vector<std::string>> fields_;
  std::string field_list_;
};

Response list_batches(Call& call) {
  const std::string_view name = call.parameters.choice("status", {"failed", "settled", "all"});
  const Failures::Status status = name == "failed"    ? Failures::Status::Failed
                                  : name == "settled" ? Failures::Status::Settled
                                                      : Failures::Status::Any;
  const size_t limit = call.page_size();
  std::vector<Tick> batches =
      failures_of(call).batches(filter_of(call), status, call.page_start(), limit + 1);
  const bool has_more = batches.size() > limit;
  if (has_more) batches.pop_back();
  JsonWriter out;
  out.begin_object().key("batches").begin_array();
  for (const Tick batch : batches) {
    const std::optional<Receipt> receipt = call.site->storage.ledger->receipt(batch);
    if (!receipt) continue;
    write_batch(out.begin_object(), call, *receipt);
    out.end_object();
  }
  write_cursor(out.end_array(), has_more ? std::to_string(batches.back()) : "");
  return {out.end_object().take()};
}

Response show_batch(Call& call) {
  JsonWriter out;
  write_batch(out.begin_object(), call, batch_named(call, call.path("trackingId")));
  return {out.end_object().take()};
}

void write_samples(JsonWriter& out, const Call& call, FailureFilter filter, const Cause& cause,
                   size_t count) {
  filter.property = cause.property;
  filter.names_property = true;
  filter.code = cause.code;
  std::vector<Rejection> samples;
  try {
    samples = sample_failures(failures_of(call), *call.service.registry.objects, filter, count);
  } catch (const Problem& problem) {
    // The counts matter most when something is down.
    out.member("samplesError", problem.what());
  }
  if (!samples.empty()) out.member("message", samples.front().message);
  RecordWriter records(out.key("samples").begin_array());
  for (Rejection& sample : samples) {
    if (sample.text.size() > kSampleBytes) sample.text = repair_utf8(sample.text.substr(0, kSampleBytes));
    records.write(sample);
  }
  out.end_array();
}

Response list_causes(Call& call) {
  const FailureFilter filter = filter_of(call);
  const auto limit = static_cast<size_t>(call.parameters.integer("limit", 20, 1, 100));
  const auto samples = static_cast<size_t>(call.parameters.integer("samples", 3, 0, 20));
  std::vector<Cause> causes = failures_of(call).causes(filter, call.page_start(), limit + 1);
  const bool has_more = causes.size() > limit;
  if (has_more) causes.pop_back();
  const Failures::Totals totals = failures_of(call).totals(filter);
  JsonWriter out;
  out.begin_object().member("records", totals.records).member("batches", totals.batches);
  out.key("causes").begin_array();
  for (const Cause& cause : causes) {
    out.begin_object().member("property", cause.property).member("code", cause.code);
    out.member("count", cause.records).member("batches", cause.batches);
    out.member("since", format_time(cause.first)).member("latest", format_time(cause.last));
    write_samples(out, call, filter, cause, samples);
    out.end_object();
  }
  write_cursor(out.end_array(), has_more ? std::to_string(call.page_start() + limit) : "");
  return {out.end_object().take()};
}

Response download(const Call& call, FailureFilter filter) {
  filter.through = call.site->storage.log->last();
  FailureReader reader(failures_of(call), *call.service.registry.objects, std::move(filter));
  // Read before the status is sent, so that storage which is down gives an error and no broken download.
  std::optional<FailedRecords> first = reader.next();
  Response response{.body = {}, .content_type = "application/x-ndjson"};
  response.stream = [site = call.site, reader, first = std::move(first)]() mutable {
    const FailedRecords failing = first ? *std::exchange(first, {}) : reader.next();
    std::string lines;
    JsonWriter out;
    RecordWriter records(out);
    if (const std::optional<Receipt> receipt = site->storage.ledger->receipt(reader.batch()))
      records.describe(receipt->batch, *site->names);
    for (const FailedRecord& record : failing.records) {
      records.write(record.whole());
      lines.append(out.take()).push_back('\n');
    }
    return lines;
  };
  return response;
}

Response download_batch(Call& call) { return download(call, filter_of_batch(call)); }
Response download_all(Call& call) { return download(call, filter_of(call)); }

Response discard(const Call& call, FailureFilter filter) {
  filter.through = call.site->storage.log->last();
  const Failures::Totals totals = failures_of(call).totals(filter);
  if (!call.parameters.flag("dryRun") && totals.records > 0)
    call.site->log.ask(
        Append{{ledger_record(RecordKind::Discard, Discard{std::move(filter)}, call.arrived)}});
  JsonWriter out;
  return {out.begin_object()
              .member("discarded", totals.records)
              .member("batches", totals.batches)
              .end_object()
              .take()};
}

Response discard_batch(Call& call) { return discard(call, filter_of_batch(call)); }

Response discard_all(Call& call) {
  const auto is_given = [&](std::string_view name) { return call.parameters.one(name).has_value(); };
  if (!call.parameters.flag("all") && std::ranges::none_of(kFilterNames, is_given))
    throw invalid("all", "give a filter, or all=true to discard every failed record");
  return discard(call, filter_of(call));
}

Accepts filter_and(Accepts names) {
  names.insert(names.end(), kFilterNames.begin(), kFilterNames.end());
  return names;
}

std::string_view status_of(const Fate& fate) {
  return fate.failed > 0 ? "failed" : fate.replayed.received > 0 ? "replayed" : "discarded";
}

}  // namespace

const Json& options_of(Call& call) {
  static const JsonDocument kNone("{}");
  try {
    return call.json();
  } catch (const Problem& problem) {
    if (problem.code() != "empty_body") throw;
    return kNone.root();
  }
}

Receipt batch_named(const Call& call, std::string_view id, std::string_view field) {
  const SiteStorage& storage = call.site->storage;
  if (std::optional<Receipt> receipt = storage.ledger->receipt(parse_tracking_id(*storage.log, id)))
    return *receipt;
  throw Problem(
      Fault::NotFound, "unknown_tracking_id",
      fmt::format("there is no batch {}, or it is older than the log or the last restore", quoted(id)),
      std::string(field));
}

void write_reasons(JsonWriter& out, std::span<const Receipt::Reason> reasons) {
  out.key("reasons").begin_array();
  for (const Receipt::Reason& reason : reasons) {
    out.begin_object().member("property", reason.property).member("code", reason.code);
    out.member("count", reason.count).end_object();
  }
  out.end_array();
}

void write_batch(JsonWriter& out, const Call& call, const Receipt& receipt) {
  const BatchInfo& batch = receipt.batch;
  out.member("trackingId", tracking_id(*call.site->storage.log, batch.id))
      .member("time", format_time(batch.arrived));
  if (!batch.is_signals) out.member("snapshotId", snapshot_id(receipt.snapshot));
  write_counts(out.member("itemType", batch.is_signals ? kSignalsType : name_of(receipt.type)),
               receipt.counts);
  const std::optional<Fate> fate =
      receipt.counts.rejected > 0 ? failures_of(call).fate(batch.id) : std::nullopt;
  if (!fate) return;

  constexpr std::array<std::string_view, 3> kMethods{"PUT", "PATCH", "DELETE"};
  out.member("client", batch.client.empty() ? kAdminClient : batch.client);
  out.member("method", batch.is_signals ? "POST" : kMethods.at(static_cast<size_t>(batch.method)));
  if (!batch.mapping.empty()) out.member("mapping", batch.mapping);
  out.member("status", status_of(*fate)).member("failed", fate->failed);
  out.member("inObjectStorage", fate->in_objects).member("discarded", fate->discarded);
  write_counts(out, fate->replayed, "replayed");
  if (fate->replay != 0) out.member("replayId", std::to_string(fate->replay));
  std::vector<Receipt::Reason> reasons;
  for (const Cause& cause : failures_of(call).causes({.batches = {batch.id}}, 0, kMaxErrorsInReply))
    reasons.push_back({cause.property, cause.code, cause.records});
  write_reasons(out, reasons);
}

Routes failure_routes() {
  constexpr Scopes kLook = scope::kRead | scope::kIngest;
  return {
      {"GET", "/batches/v1/{site}", kLook, list_batches, filter_and({"status", "limit", "cursor"})},
      {"GET", "/batches/v1/{site}/causes", kLook, list_causes, filter_and({"samples", "limit", "cursor"})},
      {"GET", "/batches/v1/{site}/failed", kLook, download_all, filter_and({})},
      {"GET", "/batches/v1/{site}/{trackingId}", kLook, show_batch},
      {"GET", "/batches/v1/{site}/{trackingId}/failed", kLook, download_batch, filter_and({})},
      {"DELETE", "/batches/v1/{site}", scope::kAdmin, discard_all, filter_and({"all", "dryRun"})},
      {"DELETE", "/batches/v1/{site}/{trackingId}", scope::kAdmin, discard_batch, filter_and({"dryRun"})},
      {"DELETE", "/batches/v1/{site}/{trackingId}/failed", scope::kAdmin, discard_batch,
       filter_and({"dryRun"})}};
}

}  // namespace skua::api
