#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "api/batch_sender.hpp"
#include "api/logs.hpp"
#include "api/routes.hpp"
#include "core/base/text.hpp"
#include "core/site/deltas.hpp"

namespace skua::api {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

const Schema& schema_of(const Call& call) {
  const ItemType type = call.item_type();
  return *call.view->collection(call.holder(type).collections[type]).schema;
}

/// As BatchInfo::field_set has it.
uint32_t read_field_set(const Call& call) {
  const std::optional<std::string_view> fields = call.parameters.one("fields");
  const auto id = static_cast<uint32_t>(call.parameters.integer("fieldSet", 0, 1, 1 << 24));
  if (fields && id != 0) throw invalid("fields", "give 'fields' or 'fieldSet', not both");
  if (fields)
    return intern_fields(call, schema_of(call), absl::StrSplit(as_absl(*fields), ',', absl::SkipEmpty())) + 1;
  if (id != 0 && call.site->names->name(NameKind::FieldSet, id - 1).empty()) {
    throw Problem(Fault::NotFound, "unknown_field_set", fmt::format("there is no field set {}", id),
                  "fieldSet");
  }
  return id;
}

Tick sync_named(std::string_view id) {
  Tick sync = 0;
  if (absl::SimpleAtoi(as_absl(id), &sync) && sync != 0) return sync;
  throw Problem(Fault::NotFound, "unknown_sync", fmt::format("there is no sync {}", quoted(id)), "syncId");
}

/// Checks all that can be checked before the body is read.
BatchInfo begin_batch(const Call& call, Method method) {
  if (call.parameters.one("wait")) call.parameters.choice("wait", {"find", "all"});
  call.parameters.flag("rejected");
  call.holder(call.item_type());
  BatchInfo batch;
  if (const auto name = call.parameters.one("mapping"))
    batch.mapping = call.view->mapping(*name)->reference();
  batch.id = call.site->ticks.take();
  Trace::note_batch(tracking_id(*call.site->storage.log, batch.id));
  batch.method = method;
  batch.live = !call.parameters.one("snapshotId");
  batch.field_set = read_field_set(call);
  if (const auto sync = call.parameters.one("syncId")) batch.sync = sync_named(*sync);
  batch.arrived = call.arrived;
  if (call.caller.client) batch.client = call.caller.client->id;
  return batch;
}

/// Writes what every write's reply has, once the sinks that the request waits for have the write.
void write_tracker(JsonWriter& out, const Call& call, const Sent& sent) {
  const BatchInfo& batch = sent.receipt.batch;
  const std::string id = tracking_id(*call.site->storage.log, batch.id);
  Trace::note_batch(id, sent.receipt.counts);
  out.key("statusTracker").begin_object().member("trackingId", id);
  out.member("trackingInstant", format_time(batch.arrived)).end_object();
  if (const Log& log = *call.site->storage.log; call.site->storage.replica)
    out.member("cursor", DeltaCursor::after(log.last()).text(log));
  const std::optional<std::string_view> wait = call.parameters.one("wait");
  if (!wait || !sent.receipt.reaches_find || !sent.live) return;
  const std::vector<std::string> behind = await_sinks(call, *sent.live, sent.through, wait == "find");
  if (!behind.empty()) out.key("behind").array(behind);
}

Response answer(const Call& call, const Sent& sent) {
  JsonWriter out;
  write_tracker(out.begin_object(), call, sent);
  write_counts(out, sent.receipt.counts);
  out.key("errors").begin_array();
  for (const Rejection& error : sent.receipt.errors) write_error(out, error);
  return {out.end_array().end_object().take()};
}

/// All that a retry must repeat. It may wait for something else.
Digest digest_of_request(const Call& call, const BatchInfo& batch, std::string_view body) {
  std::string facts;
  Encoder{facts}(call.item_type(), batch.method, call.parameters.one("snapshotId").value_or(""), batch.sync,
                 call.parameters.one("mapping").value_or(""), call.parameters.flag("rejected"),
                 batch.field_set == 0 ? "" : call.site->names->name(NameKind::FieldSet, batch.field_set - 1));
  return digest(body, digest(facts).low);
}

/// A retry gets the first attempt's answer, and goes on where that stopped if it was cut short.
Sent send_once(Call& call, BatchInfo batch, const std::shared_ptr<const std::string>& body) {
  if (batch.idempotency_key.size() > kMaxNameBytes) {
    throw invalid("Idempotency-Key", fmt::format("an Idempotency-Key has at most {} bytes", kMaxNameBytes));
  }
  batch.request = digest_of_request(call, batch, *body);
  const Claims::Claim claim(call.service.idempotency_keys,
                            fmt::format("{} {} {}", call.site->name, batch.client, batch.idempotency_key));
  // An attempt whose actor crashed may have left an append on its way.
  call.site->log.ask(Append());
  std::optional<Receipt> before = call.site->storage.ledger->receipt(batch.client, batch.idempotency_key);
  if (!before) return send_batch(call, batch, body, {});
  if (before->batch.request != batch.request) {
    throw Problem(Fault::KeyReused, "idempotency_key_reused",
                  "this Idempotency-Key was used for another request", "Idempotency-Key");
  }
  if (!before->whole) return send_batch(call, BatchInfo(before->batch), body, *before);
  const auto snapshot = call.view->snapshots().find(before->snapshot);
  const bool is_indexed = snapshot != call.view->snapshots().end() && snapshot->second.reaches_find();
  return {*before, is_indexed ? call.open(snapshot->second) : nullptr, before->sequence};
}

Response ingest(Call& call, BatchInfo batch, const std::shared_ptr<const std::string>& body) {
  batch.idempotency_key = call.request.header("Idempotency-Key");
  return answer(
      call, batch.idempotency_key.empty() ? send_batch(call, batch, body, {}) : send_once(call, batch, body));
}

template <Method kMethod>
Response write(Call& call) {
  const BatchInfo batch = begin_batch(call, kMethod);
  return ingest(call, batch,
                call.service.bodies.read(call.request, call.service.live.get().limits.body_bytes));
}

Response remove(Call& call) {
  JsonWriter record;
  record.begin_object().member("id", call.path("id")).member("_delete", true);
  if (call.parameters.one("_version"))
    record.member("_version", call.parameters.integer("_version", 0, -kMost, kMost));
  return ingest(call, begin_batch(call, Method::Delete),
                std::make_shared<std::string>(record.end_object().take()));
}

Response create_field_set(Call& call) {
  const Json& body = call.json();
  body.allow_only({"fields"});
  const FieldSetNo number = intern_fields(call, schema_of(call), body.at("fields").as_strings());
  // Any append makes the number durable.
  call.amend({{"field-sets", "used"}});
  return object_with("id", std::to_string(number + 1));
}

Response begin_sync(Call& call) {
  const ItemType type = call.item_type();
  const Written written =
      call.open(call.holder(type))->actor.ask(BeginSync{type, !call.parameters.one("snapshotId")});
  return object_with("id", std::to_string(written.receipt.batch.sync));
}

Response finish_sync(Call& call) {
  SyncEnd end{call.item_type(), begin_batch(call, Method::Delete),
              static_cast<uint64_t>(call.parameters.integer("expect", 0, 0, kMost)),
              call.parameters.flag("force")};
  end.batch.sync = sync_named(call.path("id"));
  const LiveSnapshotPtr live = call.open(call.holder(end.type));
  const Written written = live->actor.ask(FinishSync{end});
  JsonWriter out;
  write_tracker(out.begin_object(), call, {written.receipt, live, written.through});
  out.member("received", written.receipt.counts.received).member("deleted", written.receipt.counts.changed);
  return {out.end_object().take()};
}

}  // namespace

FieldSetNo intern_fields(const Call& call, const Schema& schema, const std::vector<std::string>& names) {
  std::string bitmap(1, '\0');
  for (const std::string& name : names) {
    const Property* property = schema.find(name);
    if (property == nullptr && name != "overrides") {
      throw Problem(Fault::Invalid, "undefined_property",
                    fmt::format("{} in 'fields' is not a defined {} property", quoted(name),
                                name_of(schema.item_type())),
                    "fields");
    }
    // The id's cell says that the item exists, which is no property to replace.
    if (property != nullptr && property->number != prop::kId) field_set_add(bitmap, property->number);
  }
  return call.site->names->intern(NameKind::FieldSet, bitmap);
}

Routes ingest_routes() {
  constexpr std::string_view kItems = "/streaming-ingest/v1/{site}/{itemType}";
  return {{"PUT", kItems, scope::kIngest, write<Method::Put>,
           Accepts{"snapshotId", "wait", "fields", "fieldSet", "syncId", "mapping", "rejected"}},
          {"PATCH", kItems, scope::kIngest, write<Method::Patch>,
           Accepts{"snapshotId", "wait", "syncId", "mapping", "rejected"}},
          {"DELETE", "/streaming-ingest/v1/{site}/{itemType}/{id}", scope::kIngest, remove,
           Accepts{"snapshotId", "wait", "syncId", "_version"}},
          {"POST", "/streaming-ingest/v1/{site}/{itemType}/field-sets", scope::kIngest, create_field_set,
           Accepts{"snapshotId"}},
          {"POST", "/streaming-ingest/v1/{site}/{itemType}/syncs", scope::kIngest, begin_sync,
           Accepts{"snapshotId"}},
          {"POST", "/streaming-ingest/v1/{site}/{itemType}/syncs/{id}/finish", scope::kIngest, finish_sync,
           Accepts{"snapshotId", "wait", "expect", "force"}}};
}

}  // namespace skua::api
