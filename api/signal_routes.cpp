#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <thread>

#include "api/learning.hpp"
#include "api/logs.hpp"
#include "api/signals.hpp"
#include "config/yaml_json.hpp"
#include "core/base/text.hpp"
#include "core/signals/signal.hpp"
#include "core/site/deltas.hpp"
#include "protocol/failed_signals.hpp"
#include "protocol/signal_intake.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

constexpr size_t kMaxSignalsInBatch = 1'000'000;
constexpr size_t kMaxSchemaBytes = size_t{1} << 20;

/// Nothing is kept about a batch without failed records, so its tracking id holds all that Status says of it.
struct Tracker {
  Sequence through = 0;
  uint64_t received = 0;
  uint64_t changed = 0;
  uint64_t rejected = 0;

  std::string id(const Log& log) const {
    return fmt::format("{}-{}-{}-{}-{}", log.id(), through, received, changed, rejected);
  }

  static std::optional<Tracker> parse(const Log& log, const std::string& id) {
    const std::vector<absl::string_view> parts = absl::StrSplit(id, '-');
    Tracker tracker;
    const bool is_one =
        parts.size() == 5 && parts[0] == log.id() && absl::SimpleAtoi(parts[1], &tracker.through) &&
        absl::SimpleAtoi(parts[2], &tracker.received) && absl::SimpleAtoi(parts[3], &tracker.changed) &&
        absl::SimpleAtoi(parts[4], &tracker.rejected);
    if (!is_one || tracker.through > log.last() || tracker.changed > tracker.received ||
        tracker.rejected > tracker.received - tracker.changed)
      return std::nullopt;
    return tracker;
  }
};

std::vector<RawRecord> split(std::string_view body, size_t most) {
  std::vector<RawRecord> records;
  for (Splitter splitter(body, false); const std::optional<RawRecord> record = splitter.next();) {
    if (records.size() == most) {
      throw Problem(Fault::TooLarge, "too_many_signals",
                    fmt::format("a request with this token has at most {} signals", most));
    }
    records.push_back(*record);
  }
  return records;
}

/// Makes a batch's rejections durable, counts it for the alerts, and returns its tracking id.
std::string account_for(const Call& call, const SignalBatch& batch, std::string_view body,
                        SignalsTaken& taken, const std::optional<Page>& page) {
  Site& site = *call.site;
  WriteHead tally;
  tally.counts = taken.counts;
  if (!taken.rejections.empty()) tally.rejections = {taken.rejections.front()};
  site.intake.add(tally, Intake::Of::Signals);
  if (taken.rejections.empty() || (page && !page->may_keep_rejected(taken.rejections.size()))) {
    const Log& log = *site.storage.signal_log;
    return Tracker{taken.through != 0 ? taken.through : log.last(), taken.counts.received,
                   taken.counts.changed, taken.counts.rejected}
        .id(log);
  }
  BatchInfo info;
  info.id = site.ticks.take();
  info.arrived = call.arrived;
  info.client = call.caller.id();
  if (batch.mapping) info.mapping = batch.mapping->reference();
  if (!batch.retry_key.empty()) {
    // Kept twice, the rejections of a retry would be replayed twice.
    const Digest request = digest(body, digest(batch.retry_key + " " + info.mapping).low);
    info.idempotency_key = fmt::format("signals {:x} {:x}", request.high, request.low);
    if (const auto first = site.storage.ledger->receipt(info.client, info.idempotency_key))
      return tracking_id(*site.storage.log, first->batch.id);
  }
  keep_failed_signals(site, info, taken.counts, std::move(taken.rejections));
  return tracking_id(*site.storage.log, info.id);
}

/// The signals are durable, so a failure here must not make their sender try again.
bool reaches_storage(const Call& call, Sequence through) {
  SiteSignals& shared = *call.site->signals;
  const auto gives_up = [&] { return shared.is_ending() || shared.clock() > call.arrived + kPatience; };
  try {
    // A page waits for the consumer's own pace, or it could have a file written for each request.
    while (is_page_key(call.caller) && call.site->storage.signal_log->trimmed() < through) {
      signals::throw_if(gives_up);
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    if (!is_page_key(call.caller)) shared.write_signals(gives_up);
    return true;
  } catch (const Problem&) {
    return false;
  }
}

Response post(Call& call) {
  const bool waits = call.parameters.choice("wait", {"find", "all"}) == "all";
  SignalBatch batch{.mapping = {}, .arrived = call.arrived, .limits = call.service.live.get().limits};
  if (const auto name = call.parameters.one("mapping")) batch.mapping = call.view->mapping(*name);
  if (const std::string_view key = call.request.header("Idempotency-Key"); !key.empty())
    batch.retry_key = fmt::format("key {}", key);
  const std::optional<Page> page = Page::of(call);
  const auto body = call.service.bodies.read(
      call.request, std::min(batch.limits.body_bytes, page ? signals::kMaxPageRequestBytes : SIZE_MAX));
  auto turn = call.turn_to_write(*body);
  const std::vector<RawRecord> records = split(*body, page ? signals::kMaxPageSignals : kMaxSignalsInBatch);
  if (page && !page->may_store(records.size(), body->size())) {
    throw Problem(Fault::Overloaded, "daily_limit",
                  "keys for web pages have sent as many signals as they may for now, from this address "
                  "(browsers.daily_bytes_per_address) or from all (browsers.daily_bytes)");
  }
  if (page) batch.from_page = [&](const signals::Interest& interest) { return page->may_teach(interest); };
  SignalsTaken taken = take_signals(*call.site, batch, records);

  JsonWriter out;
  write_counts(out.begin_object(), taken.counts);
  out.key("errors").begin_array();
  for (size_t i = 0; i < std::min(taken.rejections.size(), kMaxErrorsInReply); ++i)
    write_error(out, taken.rejections[i]);
  const std::string id = account_for(call, batch, *body, taken, page);
  Trace::note_batch(id, taken.counts);
  out.end_array().key("statusTracker").begin_object().member("trackingId", id);
  out.member("trackingInstant", format_time(call.arrived)).end_object();
  turn.reset();
  if (waits && !reaches_storage(call, taken.through)) out.key("behind").array(std::array{kStorageSink});
  return {out.end_object().take()};
}

Response show(const signals::Schema& schema) {
  JsonWriter out;
  schema.write(out);
  return {out.take()};
}

Response get_schema(Call& call) { return show(*call.site->signals->schema()); }

Response put_schema(Call& call) {
  const auto body = call.service.bodies.read(call.request, kMaxSchemaBytes);
  JsonDocument request;
  try {
    request.parse(*body);
  } catch (const Problem&) {
    request.parse(config::yaml_as_json(*body));
  }
  SiteSignals& shared = *call.site->signals;
  const std::lock_guard lock(shared.changing_schema);
  const signals::Schema schema = shared.schema()->extended(request.root().as_object());
  call.amend({{std::string(signals::Schema::kKey), schema.stored()}});
  return show(schema);
}

void write_table(JsonWriter& out, std::string_view name, signals::Lake& lake) {
  const signals::Table table = lake.table({});
  out.key(name).begin_object();
  for (const bool is_raw : {true, false}) {
    signals::TableFile sum;
    size_t files = 0;
    for (const signals::TableFile& file : table.files) {
      if (file.is_raw != is_raw) continue;
      ++files;
      sum.rows += file.rows;
      sum.bytes += file.bytes;
    }
    out.key(is_raw ? "raw" : "compacted").begin_object().member("files", files).member("rows", sum.rows);
    out.member("bytes", sum.bytes).end_object();
  }
  out.end_object();
}

Response describe(Call& call) {
  Log& log = *call.site->storage.signal_log;
  uint64_t buffered = 0;
  const Sequence last = log.last();
  for (Sequence after = 0; after < last;) {
    const std::vector<LogRecord> records = log.read({.after = after, .with_body = false});
    for (const LogRecord& record : records) buffered += signals::Head::of(record).rows;
    after = records.empty() ? last : records.back().sequence;
  }
  JsonWriter out;
  out.begin_object().member("buffered", buffered);
  write_table(out, "signals", *call.site->signals->lakes.signals);
  write_table(out, "catalog", *call.site->signals->lakes.catalog);
  return {out.end_object().take()};
}

template <size_t kColumn>
Response erase(Call& call) {
  SiteSignals& shared = *call.site->signals;
  const std::string& id = call.path("id");
  if (!is_utf8(id)) throw invalid("id", "the id is not UTF-8");
  const auto schema = shared.schema();
  std::unique_lock settling(shared.settling);
  const uint64_t failed = erase_failed_signals(
      *call.site, *call.service.registry.objects, call.arrived,
      [&](std::string_view text) { return signals::mentions(text, *schema, kColumn, id); });
  const Sequence erasure = shared.log.ask(
      Append{{signals::erasure_record(schema->fields()[kColumn].column.name, id, shared.clock())}});
  settling.unlock();
  // If what follows fails, the consumer carries it out.
  shared.posted_since = call.arrived;
  shared.consumer.catch_up(erasure, shared.is_ending);
  forget_learned(call);
  JsonWriter out;
  out.begin_object().member("erased", shared.consumer.erased_by(erasure)).member("failedRecords", failed);
  return {out.end_object().take()};
}

}  // namespace

std::optional<Response> signal_status(const Call& call) {
  const Log& log = *call.site->storage.signal_log;
  const std::optional<Tracker> tracker = Tracker::parse(log, call.path("trackingId"));
  if (!tracker) return std::nullopt;
  const std::string_view state = tracker->through <= log.trimmed() ? "done" : "pending";
  JsonWriter out;
  out.begin_object().member("trackingId", call.path("trackingId")).member("itemType", "signals");
  write_counts(out, {.received = tracker->received,
                     .changed = tracker->changed,
                     .unchanged = tracker->received - tracker->changed - tracker->rejected,
                     .rejected = tracker->rejected});
  out.member("state", state).key("services").begin_array();
  const auto write_service = [&](std::string_view name, std::string_view reached, uint64_t items) {
    out.begin_object().member("service", name).member("state", reached).member("items", items);
    out.key("millis").null().end_object();
  };
  write_service("ingest", "done", tracker->received);
  write_service(kStorageSink, state, tracker->changed);
  return Response{out.end_array().end_object().take()};
}

Routes signal_routes() {
  constexpr Scopes kPost = scope::kSignals | scope::kIngest;
  // Fusion's clients say when an index should show the signals. Here every query does.
  const Accepts options{"mapping", "wait", "commit", "commitWithin", "async", "pipeline"};
  return {{"POST", "/signals/v1/{site}", kPost, post, options},
          {"POST", "/api/signals/{site}", kPost, post, options},
          {"POST", "/api/apps/{app}/signals/{site}", kPost, post, options},
          {"GET", "/signals/v1/{site}", scope::kRead, describe},
          {"GET", "/signals/v1/{site}/schema", scope::kRead | scope::kIngest, get_schema},
          {"PUT", "/signals/v1/{site}/schema", scope::kAdmin, put_schema},
          {"DELETE", "/signals/v1/{site}/users/{id}", scope::kAdmin, erase<signals::column::kUser>},
          {"DELETE", "/signals/v1/{site}/sessions/{id}", scope::kAdmin, erase<signals::column::kSession>}};
}

}  // namespace skua::api
