#include <fmt/format.h>

#include "api/failures.hpp"
#include "api/routes.hpp"
#include "core/base/text.hpp"
#include "core/batches/envelopes.hpp"
#include "core/batches/failures.hpp"
#include "core/site/deltas.hpp"
#include "protocol/signal_intake.hpp"

namespace skua::api {
namespace {

constexpr int64_t kDefaultRecords = 10;
constexpr int64_t kMaxRecords = 1000;

/// How records were sent, or would be.
struct Sending {
  BatchInfo batch;
  ItemType type = ItemType::Product;
  /// nullptr if no snapshot could take them, and for signals.
  const Snapshot* snapshot = nullptr;
};

/// Maps and validates records, and stores nothing.
class Preview {
 public:
  Preview(const Call& call, mapping::MappingPtr mapping, int64_t limit)
      : call_(call), mapping_(std::move(mapping)), limit_(limit), limits_(call.service.live.get().limits) {
    out_.begin_object().key("records").begin_array();
  }

  const mapping::Mapping& rules() const { return *mapping_; }
  bool is_full() const { return passed_ + failed_ >= limit_ || out_.size() > kMaxPageBytes; }

  /// `failure` is the record's present error, if it is a failed one.
  void add(const RawRecord& raw, const Sending& sending, const Rejection* failure) {
    out_.begin_object();
    if (failure != nullptr) {
      out_.member("trackingId", tracking_id(*call_.site->storage.log, sending.batch.id));
      write_error(out_.key("errorsBefore").begin_array(), *failure);
      out_.end_array();
    }
    std::optional<Rejection> error = write_before_and_after(raw, sending);
    if (std::optional<Rejection> refusal = validate(raw, sending)) error = std::move(refusal);
    out_.key("errors").begin_array();
    if (error) write_error(out_, *error);
    out_.end_array().end_object();
    ++(error ? failed_ : passed_);
  }

  Response reply() {
    out_.end_array().key("counts").begin_object().member("passed", passed_).member("failed", failed_);
    return {out_.end_object().end_object().take()};
  }

 private:
  std::optional<Rejection> write_before_and_after(const RawRecord& raw, const Sending& sending) {
    JsonDocument document;
    const Json* before = nullptr;
    try {
      const std::string key(raw.key.empty() ? "" : document.parse(raw.key).text);
      before = &document.parse(raw.text, limits_.nesting);
      out_.member("before", *before);
      mapping::Mapper mapper(mapping_, limits_, sending.batch.arrived);
      const Json& after =
          sending.batch.is_signals ? mapper.map(*before) : mapper.map_item(*before, key, raw.position);
      out_.member("after", after);
      return {};
    } catch (const Problem& problem) {
      if (before == nullptr) out_.member("before", repair_utf8(raw.text.substr(0, limits_.record_bytes)));
      out_.key("after").null();
      return make_rejection(raw, {}, problem);
    }
  }

  std::optional<Rejection> validate(const RawRecord& raw, const Sending& sending) const {
    const BatchInfo& batch = sending.batch;
    if (batch.is_signals) {
      const SignalBatch signals{
          .mapping = mapping_, .arrived = batch.arrived, .limits = limits_, .is_dry_run = true};
      SignalsTaken taken = take_signals(*call_.site, signals, {&raw, 1});
      return taken.rejections.empty() ? std::nullopt : std::optional(std::move(taken.rejections.front()));
    }
    if (sending.snapshot == nullptr) return {};
    ParseRules rules{batch.method == Method::Patch ? Method::Patch : Method::Put,
                     call_.view->collection(sending.snapshot->collections[sending.type]).schema,
                     call_.regions(),
                     {},
                     limits_,
                     mapping_,
                     batch.arrived};
    if (batch.field_set != 0)
      rules.only =
          FieldSet{batch.field_set - 1, call_.site->names->name(NameKind::FieldSet, batch.field_set - 1)};
    RecordParser parser(rules);
    try {
      parser.parse(raw);
      return {};
    } catch (const Problem& problem) {
      return make_rejection(raw, parser.id(), problem);
    }
  }

  const Call& call_;
  mapping::MappingPtr mapping_;
  int64_t limit_;
  Limits limits_;
  JsonWriter out_;
  int64_t passed_ = 0;
  int64_t failed_ = 0;
};

const Snapshot* active_for(const Call& call, ItemType type) {
  const Snapshot* active = call.view->active(holder_of(type));
  return active != nullptr && active->collections[type] != 0 ? active : nullptr;
}

void add_given(Preview& preview, const Call& call, const Json& body) {
  if (body.optional("batches") != nullptr || body.optional("filter") != nullptr)
    throw invalid("records", "give 'records', or choose failed ones, but not both");
  Sending sending;
  sending.batch.arrived = call.arrived;
  const std::string_view method = body.string_or("method", "PUT");
  if (method != "PUT" && method != "PATCH") throw invalid("method", "'method' is PUT or PATCH");
  sending.batch.method = method == "PUT" ? Method::Put : Method::Patch;
  const std::string_view type = body.string_or("itemType", "product");
  sending.batch.is_signals = type == kSignalsType;
  if (!sending.batch.is_signals) {
    sending.type = parse_item_type(type);
    sending.snapshot = active_for(call, sending.type);
  }
  uint64_t position = 0;
  for (const Json& record : body.at("records").as_array()) {
    if (preview.is_full()) return;
    ++position;
    preview.add({JsonWriter().value(record).take(), {}, position, position}, sending, nullptr);
  }
}

FailureFilter filter_in(const Call& call, const Json& body) {
  if (body.optional("itemType") != nullptr || body.optional("method") != nullptr)
    throw invalid("records", "'itemType' and 'method' describe 'records'; 'filter' chooses failed ones");
  const Json* conditions = body.optional("filter");
  FailureFilter filter = conditions != nullptr ? read_filter(*conditions) : FailureFilter();
  const Json* batches = body.optional("batches");
  for (const std::string& id : batches != nullptr ? batches->as_strings() : std::vector<std::string>())
    filter.batches.push_back(batch_named(call, id, "batches").batch.id);
  return filter;
}

void add_failed(Preview& preview, const Call& call, const Json& body) {
  Ledger& ledger = *call.site->storage.ledger;
  FailureReader reader(ledger.failures(), *call.service.registry.objects, filter_in(call, body));
  while (!preview.is_full()) {
    const FailedRecords part = with_envelopes_joined(reader.next(), preview.rules());
    if (part.records.empty()) return;
    const std::optional<Receipt> receipt = ledger.receipt(reader.batch());
    if (!receipt) continue;
    Sending sending{receipt->batch, receipt->type, active_for(call, receipt->type)};
    const auto named = call.view->snapshots().find(receipt->snapshot);
    if (!receipt->batch.live && named != call.view->snapshots().end()) sending.snapshot = &named->second;
    for (const FailedRecord& record : part.records) {
      if (preview.is_full()) return;
      const Rejection failure = record.error();
      preview.add({record.text, record.key, record.line, record.position}, sending, &failure);
    }
  }
}

Response preview_with(const Call& call, const Json& body, mapping::MappingPtr mapping) {
  const Json* records = body.optional("records");
  const Json* given_limit = body.optional("limit");
  const int64_t limit = given_limit != nullptr ? given_limit->as_integer()
                        : records != nullptr   ? kMaxRecords
                                               : kDefaultRecords;
  if (limit < 1 || limit > kMaxRecords)
    throw invalid("limit", fmt::format("'limit' must be 1 to {}", kMaxRecords));
  Preview preview(call, std::move(mapping), limit);
  records != nullptr ? add_given(preview, call, body) : add_failed(preview, call, body);
  return preview.reply();
}

Response preview_stored(Call& call) {
  const Json& body = options_of(call);
  body.allow_only({"records", "itemType", "method", "batches", "filter", "limit"});
  return preview_with(call, body, call.view->mapping(call.path("name")));
}

Response preview_given(Call& call) {
  const Json& body = call.json();
  body.allow_only({"mappings", "passThrough", "description", "records", "itemType", "method", "batches",
                   "filter", "limit"});
  JsonWriter out;
  out.begin_object()
      .member("mappings", body.at("mappings"))
      .member("passThrough", body.boolean_or("passThrough", true));
  return preview_with(call, body,
                      std::make_shared<mapping::Mapping>(JsonDocument(out.end_object().take()).root()));
}

}  // namespace

Routes mapping_preview_routes() {
  return {{"POST", "/mappings/v1/{site}/preview", scope::kAdmin, preview_given},
          {"POST", "/mappings/v1/{site}/{name}/preview", scope::kAdmin, preview_stored}};
}

}  // namespace skua::api
