// Short texts: JSON, numbers, times, addresses, tokens, mappings, signals and the documents of requests.

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "api/target.hpp"
#include "config/settings.hpp"
#include "config/yaml_json.hpp"
#include "core/base/json_merge.hpp"
#include "core/base/json_scan.hpp"
#include "core/base/text.hpp"
#include "core/batches/filter.hpp"
#include "core/dataflows/dataflow.hpp"
#include "core/feeds/partner.hpp"
#include "core/find/html.hpp"
#include "core/import/spellings.hpp"
#include "core/jobs/schedule.hpp"
#include "core/learning/settings.hpp"
#include "core/mapping/mapping.hpp"
#include "core/signals/signal.hpp"
#include "core/site/client.hpp"
#include "core/site/collection.hpp"
#include "core/site/deltas.hpp"
#include "fuzz/targets.hpp"
#include "support/doc.hpp"

namespace skua::fuzz {
namespace {

/// 2027-01-01T00:00:00Z.
constexpr Micros kNewYear = 1'798'761'600 * kSecond;

void run_json(std::string_view bytes) {
  const JsonDocument document(bytes);
  require(is_utf8(bytes), "JSON is UTF-8");
  // A bare number has no end until something follows it.
  const std::string element = std::string(bytes) + ",";
  const size_t end = json_scan::value_end(element, json_scan::skip_space(element, 0));
  require(end != json_scan::kNone && json_scan::skip_space(element, end) == bytes.size(),
          "the scanner ends where the parser does");
  const std::string canonical = canonical_json(document.root());
  const std::string written = JsonWriter().value(document.root()).take();
  for (const std::string& text : {canonical, written}) {
    require_json(text);
    require_same(canonical_json(JsonDocument(text).root()), canonical, "a value survives being written");
  }
}

void run_merge_patch(std::string_view bytes) {
  const Inputs parts = parts_of(bytes, 2);
  // Applying a text as a patch drops its nulls, which no patch can set.
  const std::string before = apply_merge_patch("{}", parts[0]);
  const std::string after = apply_merge_patch(before, parts[1]);
  require_same(apply_merge_patch(before, make_merge_patch(before, after)), after, "a difference applies");
}

void run_number_or_time(std::string_view bytes) {
  if (const std::optional<Decimal> number = Decimal::parse(bytes)) {
    std::string stored;
    number->encode(stored);
    require(Decimal::decode(stored) == *number, "a number survives being stored");
    require(Decimal::parse(number->to_string()) == number, "a number survives being written");
    require((number->to_double() < 0) <= (*number < Decimal()), "a double keeps the sign");
    if (const auto whole = number->to_integer()) require(Decimal(*whole) == *number, "an integer is exact");
  }
  if (const std::optional<Decimal> time = parse_datetime(bytes)) {
    require(parse_datetime(format_datetime(*time)) == time, "a time survives being written");
    require(to_seconds(to_micros(*time)) >= *time, "microseconds round up");
  }
}

void run_spelling(std::string_view bytes) {
  const std::string text = repair_utf8(bytes);
  require(is_utf8(text), "repaired text is UTF-8");
  const importing::Readings amount = importing::read_amount(text);
  for (const std::string& number : {amount.american, amount.european})
    require(number.find_first_not_of("0123456789.eE+-") == std::string::npos, "an amount is a plain number");
  const importing::Readings date = importing::read_date(text);
  for (const std::string& time : {date.american, date.european, importing::read_serial(text)})
    require(time.empty() || parse_datetime(time), "a date is read as one that the server takes: " + time);
  for (const std::string& element : importing::read_list(text, "tags"))
    require(is_utf8(element), "a list is cut between characters");
  importing::read_bracketed(text);
  std::string buffer;
  require(is_utf8(find::strip_html(text, buffer)), "the text of HTML is UTF-8");
}

void run_address(std::string_view bytes) {
  const std::string_view path = api::path_in(bytes);
  for (const std::string& part : api::parse_path(path)) require(is_utf8(part), "a path is UTF-8");
  const Parameters parameters = api::parse_query(bytes.substr(std::min(path.size() + 1, bytes.size())));
  const std::string written = api::target_of("", parameters);
  require(api::parse_query(written.substr(written.empty() ? 0 : 1)).pairs() == parameters.pairs(),
          "parameters survive being written");
  is_taken([&] { read_filter(parameters); });
}

/// Has ten records, which nothing reads.
class NamedLog final : public Log {
 public:
  const std::string& id() const override { return id_; }
  uint64_t fence() override { return 0; }
  Sequence append(uint64_t /*epoch*/, std::span<const LogRecordPtr> /*records*/) override { return 0; }
  std::vector<LogRecord> read(const LogQuery& /*query*/) override { return {}; }
  Sequence last() const override { return 10; }
  Sequence trimmed() const override { return 0; }
  Sequence last_expired(Micros /*before*/, size_t /*max_bytes*/) override { return 0; }
  void trim(Sequence /*through*/) override {}
  void redact(RecordKind /*kind*/, const std::function<bool(std::string&)>& /*edit*/) override {}

 private:
  std::string id_ = "a1b2";
};

void run_delta_cursor(std::string_view bytes) {
  const NamedLog log;
  if (const Tick batch = parse_tracking_id(log, bytes))
    require_same(tracking_id(log, batch), bytes, "a batch has one tracking id");
  const DeltaCursor cursor = DeltaCursor::parse(bytes, log);
  require(cursor.sequence >= 1 && cursor.sequence <= log.last() + 1, "a cursor is a place in the log");
  require(DeltaCursor::parse(cursor.text(log), log) == cursor, "a cursor survives being written");
}

Client token_holder() {
  Client client;
  client.id = "default-0123abcd";
  client.scopes = scope::kRead | scope::kFind;
  client.secret_hash = "5ec2e7";
  return client;
}

std::string issued_token() { return make_token(token_holder(), scope::kFind, kNewYear + kHour, "signing"); }

void run_token(std::string_view bytes) {
  static const std::string issued = issued_token();
  const Scopes scopes = scopes_of(bytes, token_holder(), kNewYear, "signing");
  require(scopes == (bytes == issued ? scope::kFind : 0), "only the token that was issued has a scope");
}

void map_with(std::string_view definition, std::string_view record) {
  const auto rules = std::make_shared<mapping::Mapping>(JsonDocument(definition).root());
  mapping::Mapper mapper(rules, {}, kNewYear);
  const std::string mapped = mapper.map_text(record);
  require_json(mapped);
  if (rules->is_repeatable()) require_same(mapper.map_text(record), mapped, "a mapper keeps no state");
}

const std::string& expressions_page() {
  static const std::string page = project_file("docs/expressions.md");
  return page;
}

/// What the manual's examples read.
std::string example_record() {
  const std::string& page = expressions_page();
  const size_t start = page.find('{', page.find("```json"));
  return page.substr(start, page.find("```", start) - start);
}

void run_expression(std::string_view bytes) {
  static const std::string record = example_record();
  map_with(
      fmt::format(R"({{"mappings": [{{"sourceType": "EXPRESSION", "destination": "x", "source": {}}}]}})",
                  test::json_string(repair_utf8(bytes))),
      record);
}

/// The examples in the manual's tables.
Inputs expression_seeds() {
  Inputs seeds;
  for (const absl::string_view line : absl::StrSplit(expressions_page(), '\n')) {
    const Inputs cells = absl::StrSplit(line, "` | `");
    if (cells.size() < 2) continue;
    const std::string& cell = cells[cells.size() - 2];
    const std::string example = cell.substr(cell.rfind('`') + 1);
    if (is_taken([&] { run_expression(example); })) seeds.push_back(example);
  }
  require(seeds.size() > 50, "the manual has examples");
  return seeds;
}

void run_mapping(std::string_view bytes) {
  const Inputs parts = parts_of(bytes, 2);
  map_with(parts[0], parts[1]);
}

Inputs mapping_seeds() {
  return {joined({R"({"passThrough": true, "mappings": [
      {"sourceType": "ATTRIBUTE", "source": "body.lines[*].cost", "destination": "offers[*].price"},
      {"sourceType": "ATTRIBUTE", "source": "body.tags[0]", "destination": "labels[1].first"},
      {"sourceType": "STATIC", "source": "EUR", "destination": "currency"},
      {"sourceType": "EXPRESSION", "source": "${Item No}.upper() + '-' + body.tags[0]", "destination": "id"}]})",
                  R"({"Item No": "a", "body": {"lines": [{"cost": 1.5}, {"cost": "2"}], "tags": ["x"]}})"})};
}

void run_signal(std::string_view bytes) {
  const Inputs parts = parts_of(bytes, 2);
  const signals::Schema schema = signals::Schema().extended(JsonDocument(parts[0]).root());
  require_same(signals::Schema(schema.stored()).stored(), schema.stored(), "a schema survives being stored");
  signals::mentions(parts[1], schema, signals::column::kUser, "u1");
  const JsonDocument signal(parts[1]);
  signals::SignalEncoder encoder(schema, "default", kNewYear, {});
  size_t cells = 0;
  for (ByteReader in(encoder.encode(signal.root(), [] { return "made"; }).cells); !in.done(); ++cells) {
    if (const uint64_t mark = in.varint()) in.take(mark - 1);
  }
  require(cells <= schema.fields().size(), "a row fits its columns");
}

Inputs signal_seeds() {
  return {joined({"{}", R"({"id": "s1", "type": "click", "timestamp": "2026-12-31T10:00:00+01:00", "params":
      {"query": "tea", "docId": 7, "user_id": "u1", "count": "2", "filterQueries": ["b", "a"], "x": {"y": 1}}})"}),
          joined({R"({"fields": {"total": {"type": "decimal", "default": 1.5}, "paid": {"type": "boolean"},
      "at": {"type": "timestamp"}, "n": {"type": "int", "required": true}}, "mapping": {"params.o.sum": "total"}})",
                  R"({"type": "order", "timestamp": 1798761000000, "n": 3, "paid": "true", "at": "2026-01-01",
      "params": {"o": {"sum": "12.50"}}})"})};
}

/// Gives one document to the parser of each kind. At least one takes a seed.
void run_document(std::string_view bytes) {
  const JsonDocument document(bytes);
  const Json& body = document.root();
  const auto taken = std::to_array<bool>(
      {is_taken([&] {
         const Micros every = parse_schedule(&body);
         const JsonDocument written(test::json_string(format_length(every)));
         require(parse_length(written.root(), "every") == every, "a length of time survives being written");
       }),
       is_taken([&] {
         JsonWriter out;
         write_definition(out, parse_definition("colour", body, ItemType::Product));
         require_json(out.take());
       }),
       is_taken([&] {
         JsonWriter out;
         dataflows::parse_dataflow("flow", body).write_members(out.begin_object());
         require_json(out.end_object().take());
       }),
       is_taken([&] {
         feeds::Partner partner;
         feeds::amend(partner, body);
         const feeds::Partners stored = feeds::partners_in({{partner.key(), feeds::document_of(partner)}});
         require(stored.begin()->second->entitlement == partner.entitlement,
                 "an entitlement is stored whole");
       }),
       is_taken([&] {
         learning::Settings settings;
         settings.update(body);
         require_json(settings.json());
       }),
       is_taken([&] { read_filter(body); })});
  if (std::ranges::count(taken, true) == 0) throw invalid("", "it is no document of any kind");
}

Inputs document_seeds() {
  return {
      R"({"every": "1.5h"})",
      "90",
      R"({"type": "decimal", "list": true, "default": [1.5], "findAttributeSettings": {"sortable": true}})",
      R"({"type": "geo", "default": {"lat": 1, "lon": 2}, "public": true})",
      R"({"source": "s3://bucket/in/", "target": {"itemType": "product", "sync": true}, "schedule": "15m",
              "options": {"id": "code", "map": {"a": "name"}, "decimalMark": "comma", "delimiter": ";"}})",
      R"({"categories": ["*"], "excludeItems": ["A1"], "regions": [], "format": "csv"})",
      R"({"weights": {"add_to_cart": 3}, "maxBoost": 2})",
      R"({"from": "2027-01-01", "reason": "price:wrong_type", "itemType": "product"})"};
}

void run_yaml(std::string_view bytes) {
  const std::string text(bytes);
  if (std::string json; is_taken([&] { json = config::yaml_as_json(text); }))
    is_taken([&] { JsonDocument{json}; });
  config::parse_settings(text, "the input");
}

}  // namespace

Targets text_targets() {
  return {
      {"json", run_json,
       [] {
         return Inputs{R"({"b": [1.50e1, -0, true, null], "a": "\u00e9\ud83d\ude00\n", "b": {"": {}}} )"};
       }},
      {"merge_patch", run_merge_patch,
       [] {
         return Inputs{joined({R"({"a": {"b": 1, "c": [2]}, "d": "e"})", R"({"a": {"b": null}, "d": {}})"})};
       }},
      {"number_or_time", run_number_or_time,
       [] {
         return Inputs{"-12.50e-3", "9223372036854775807", "2027-03-04T09:30:00.25+01:00", "0001-01-01"};
       }},
      {"spelling", run_spelling,
       [] {
         return Inputs{
             "$1,234.50",          "1 234,50 €",      "(12)",
             "04/03/2027 9:30 PM", "March 4th, 2027", "46460.5",
             "['a', 'b']",         "a\\|b|c",         "<p>&eacute;&#x41;<script>x</script><!-- y --></p>"};
       }},
      {"address", run_address,
       [] {
         return Inputs{"/downloads/v1/default/feeds/a%2Fb.gz?partner=acme&expires=1798765200&signature=0f",
                       "/batches/v1/default/?from=2027-01-01&reason=price:wrong_type&client=a+b%C3%A9"};
       }},
      {"delta_cursor", run_delta_cursor, [] { return Inputs{"a1b2-7-3", "a1b2-11-0"}; }},
      {"token", run_token, [] { return Inputs{issued_token()}; }},
      {"expression", run_expression, expression_seeds},
      {"mapping", run_mapping, mapping_seeds},
      {"signal", run_signal, signal_seeds},
      {"document", run_document, document_seeds},
      {"yaml", run_yaml, [] {
         return Inputs{
             "limits: {body_bytes: 1.5MiB}\njobs:\n  feeds.delta: {every: 15m}\nlog_level: &a info\n"
             "kafka: {brokers: 'host:9092', sources: [{topic: t, target: {itemType: product}}]}\n"};
       }}};
}

}  // namespace skua::fuzz
