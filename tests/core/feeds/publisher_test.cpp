#include "core/feeds/publisher.hpp"

#include "adapters/objects/folder.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/catalog/fixture.hpp"
#include "core/feeds/listing.hpp"
#include "core/feeds/replay.hpp"
#include "support/feed_copy.hpp"
#include "support/temp_dir.hpp"

// Publishing with a clock that the test sets, and faults that only a test can plant.

namespace skua::feeds {
namespace {

using namespace test;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;
using testing::ThrowsMessage;
using testing::UnorderedElementsAre;

class Publishing : public EngineTest {
 protected:
  Publishing() {
    put(R"([{"id": "a", "name": "A"}, {"id": "a1", "name": "One", "parent_id": "a"}, {"id": "b"}])",
        ItemType::Category);
    put(R"({"id": "x", "price": 10, "categories": ["a1"], "overrides": {"region": {"north": {"properties": {"stock": 2}}}}}
           {"id": "y", "price": 20, "categories": ["b"]})");
    partner.entitlement.categories = {"*"};
    restart();
  }

  void restart() {
    desk = std::make_shared<Desk>(storage.notebook, "p");
    publisher.emplace(desk, cutter, clock, [this](Check check, bool passed, std::string message) {
      failures[check] = passed ? "" : std::move(message);
    });
  }

  Source source() {
    for (size_t next = storage.log->last(); next < log.size(); ++next) {
      const LogRecordPtr record = std::make_shared<LogRecord>(log[next]);
      storage.log->append(epoch, {&record, 1});
    }
    return {
        1, shared_store, store.sequence(), {store.categories(), store.regions(), schemas[ItemType::Product]}};
  }

  Baseline baseline() { return {std::make_shared<Partner>(partner), cutter.take()}; }

  std::string run(std::string (Publisher::*task)(feeds::Run), const std::optional<Baseline>& wanted = {}) {
    now += kSecond;
    Visit own(warehouse, [] { return false; });
    return (*publisher.*task)({own, wanted ? *wanted : baseline(), 2 * kDay, 20});
  }

  std::vector<Listed> listed(DeltaRequest request = {}) {
    Visit own(warehouse, [] { return false; });
    if (request.from == 0) request.from = desk->publication()->edition->deltas_from;
    return list_deltas(own, *desk->publication(), request, now - 2 * kDay);
  }

  std::string text_of(const File& file) const { return gunzip(objects->get(file.key)); }

  std::vector<std::string> summaries(const std::vector<Listed>& files) const {
    std::vector<std::string> found;
    for (const Listed& entry : files) {
      for (const Doc& line : json_lines(text_of(entry.file))) found.push_back(summary_of(line));
    }
    return found;
  }

  /// Publishes the next deltas in an hour of their own, and gives them.
  std::vector<std::string> next_deltas() {
    now += kHour;
    run(&Publisher::update);
    return summaries(listed({.from = hour_of(now)}));
  }

  std::string realtime(std::string_view id) {
    std::string lines;
    add_realtime_lines(lines, source(), Lens(std::make_shared<Partner>(partner), source().frame), id);
    return lines;
  }

  /// A cut that claims to be current, but has another version of the first product, or none.
  Baseline doctored(const ItemPtr& first) {
    Baseline planted = baseline();
    const auto cut = std::make_shared<Cut>(*planted.cut);
    const auto block = std::make_shared<Cut::Block>(*cut->blocks[0]);
    (*block)[0] = first;
    cut->blocks[0] = block;
    return {planted.partner, cut};
  }

  std::string written(Format format, Content content, std::string_view lines) {
    Visit own(warehouse, [] { return false; });
    const Columns columns = Lens(std::make_shared<Partner>(partner), source().frame).columns();
    const auto writer = open_file(own, {format, content, columns});
    writer->add(lines);
    return text_of(writer->finish());
  }

  TempDir folder;
  SiteStorage storage = sqlite::open_storage(folder.path());
  uint64_t epoch = storage.log->fence();
  ObjectStorePtr objects = objects::open_folder(folder.path() / "objects", folder.path() / "scratch");
  std::shared_ptr<const Store> shared_store{&store, [](const Store*) {}};
  Clock clock = [this] { return now; };
  Cutter cutter{storage.log, clock, [this] { return source(); }};
  Warehouse warehouse{objects, nullptr, "feeds/"};
  Partner partner;
  DeskPtr desk;
  std::optional<Publisher> publisher;
  std::map<Check, std::string> failures;
};

TEST_F(Publishing, OnlyTheLinesThatChangedAreSentAlsoAfterARestart) {
  run(&Publisher::snapshot);
  for (const int stock : {3, 4}) {
    patch(fmt::format(
        R"({{"id": "x", "overrides": {{"region": {{"north": {{"properties": {{"stock": {}}}}}}}}}}})",
        stock));
    EXPECT_THAT(next_deltas(), ElementsAre("upsert x//north"));
    restart();
  }
  patch(R"({"id": "x", "colour": "private", "overrides": {"region": null}} {"id": "y", "_delete": true})");
  EXPECT_THAT(next_deltas(), UnorderedElementsAre("remove x//north", "remove y", "remove y//"));
  EXPECT_THAT(next_deltas(), IsEmpty());
}

TEST_F(Publishing, ARestartAfterTheLogWasTrimmedLosesNothing) {
  run(&Publisher::snapshot);
  patch(R"({"id": "y", "_delete": true})");
  source();
  storage.log->trim(storage.log->last());
  restart();
  EXPECT_THAT(next_deltas(), UnorderedElementsAre("remove y", "remove y//"));
}

TEST_F(Publishing, HoursMakeDaysAndThenExpire) {
  const Micros start = now;
  run(&Publisher::snapshot);
  for (const Micros later : {kMinute, kMinute, kHour, kDay}) {
    now += later;
    patch(fmt::format(R"({{"id": "y", "stock": {}}})", now));
    run(&Publisher::update);
  }
  const auto names = [&](const DeltaRequest& request) {
    std::vector<std::string> found;
    for (const Listed& entry : listed(request))
      found.push_back(fmt::format("{} {}", entry.name, entry.file.records));
    return found;
  };
  EXPECT_THAT(names({}), ElementsAre("deltas/2027-01-01T00.1.jsonl.gz 4", "deltas/2027-01-01T01.2.jsonl.gz 2",
                                     "deltas/2027-01-02T01.3.jsonl.gz 2"));
  EXPECT_THAT(names({.daily = true}),
              ElementsAre("deltas/2027-01-01.1.jsonl.gz 6", "deltas/2027-01-02.3.jsonl.gz 2"));
  EXPECT_THAT(names({.from = start + kHour, .daily = true}),
              ElementsAre(HasSubstr("01-01.2"), HasSubstr("01-02.3")));

  now += kDay + kHour;
  run(&Publisher::update);
  EXPECT_THAT(names({.from = start}), SizeIs(3)) << "the snapshot still needs them";
  run(&Publisher::snapshot);
  EXPECT_THAT([&] { listed({.from = start}); },
              ThrowsMessage<Problem>(HasSubstr("before 2027-01-01T02 have expired")));
  EXPECT_THAT(names({.from = start + 2 * kHour}), SizeIs(1));
  EXPECT_THAT(desk->publication()->parts, SizeIs(1));
}

TEST_F(Publishing, AReplacedFileStaysForTheGraceAndThenGoes) {
  run(&Publisher::snapshot);
  const Edition old = *desk->publication()->edition;
  patch(R"({"id": "y", "price": 21})");
  run(&Publisher::snapshot);
  const auto sweep = [&](Micros later) {
    return warehouse.sweep(
        [&] {
          Ids keys;
          desk->publication()->add_keys(keys);
          return keys;
        },
        now += later, kHour);
  };
  EXPECT_EQ(sweep(0), 0U);
  EXPECT_EQ(sweep(kHour - 1), 0U);
  EXPECT_EQ(sweep(1), 2U);
  EXPECT_TRUE(objects->stat(old.partitions[0].file(Stream::Prices).key)) << "it did not change";
  EXPECT_FALSE(objects->stat(old.partitions[1].file(Stream::Prices).key));
}

TEST_F(Publishing, ASaleIsUnseenUntilItStarts) {
  patch(R"({"id": "y", "sale_price": 7.77, "sale_start": "2027-01-01T00:30:00Z",
            "overrides": {"sku": {"s": {"properties": {"sale_price": 6.66}}}}})");
  run(&Publisher::snapshot);
  for (const Stream stream : kStreams) {
    EXPECT_THAT(
        text_of(desk->publication()->edition->partitions[1].file(stream)) + realtime("y"),
        AllOf(HasSubstr("20"), Not(HasSubstr("7.77")), Not(HasSubstr("6.66")), Not(HasSubstr("sale_start"))));
  }
  now += kHour;
  Catalog::run(sweep_sales());
  EXPECT_THAT(next_deltas(), ElementsAre("upsert y", "upsert y/s/"));
  EXPECT_THAT(realtime("y"), HasSubstr(R"("effective_price":6.66)"));
}

TEST_F(Publishing, HiddenVariantsHaveNoLineAndAHiddenOfferIsUnavailable) {
  put(R"({"id": "v", "price": 5, "overrides": {
    "sku": {"s": {"properties": {}}, "m": {"properties": {"price": 6}}, "secret": {"properties": {"hidden": true, "price": 1}}},
    "region": {"north": {"properties": {"stock": 3}, "sku": {"m": {"properties": {"hidden": true}}}},
               "south": {"sku": {"m": {"properties": {"price": 7}}}}}}})");
  EXPECT_EQ(Doc(json_lines(realtime("v"))).only({"sku", "region", "price", "available"}), R"([
    {"sku": "m", "price": 6, "available": true}, {"sku": "s", "price": 5, "available": true},
    {"sku": "s", "region": "north", "price": 5, "available": true},
    {"sku": "m", "region": "north", "price": null, "available": false},
    {"sku": "m", "region": "south", "price": 7, "available": true}])");
  run(&Publisher::snapshot);
  EXPECT_THAT(text_of(desk->publication()->edition->partitions[0].file(Stream::Products)),
              AllOf(HasSubstr(R"("min_price":5)"), Not(HasSubstr("secret"))));
}

TEST_F(Publishing, AMalformedFileIsNeverPublished) {
  run(&Publisher::snapshot);
  const PublicationPtr before = desk->publication();
  const size_t stored = objects->list_all("").size();
  const auto broken = std::make_shared<Item>(*store.find(ItemType::Product, "x"));
  broken->id = "not UTF-8: \xff";
  EXPECT_THAT([&] { run(&Publisher::update, doctored(broken)); },
              ThrowsMessage<Problem>(HasSubstr("was not published")));
  EXPECT_EQ(desk->publication(), before);
  EXPECT_EQ(objects->list_all("").size(), stored + 1) << "only the journal, which no partner gets";
  EXPECT_THAT(next_deltas(), IsEmpty());
}

TEST_F(Publishing, EachFormatRefusesALineWithTheWrongShape) {
  const std::string rest = R"("effective_price":1,"stock":null,"available":true,"currency":null})";
  const std::vector<std::tuple<Content, std::string, std::string>> faults{
      {Content::Prices, R"({"id":"x","price":1)", "JSON"},
      {Content::Prices, R"({"price":1,)" + rest, "'id' is missing"},
      {Content::Prices, R"({"id":"x",)" + rest, "'price' is missing"},
      {Content::Prices, R"({"id":"x","price":"1",)" + rest, "'price' is a string"},
      {Content::Products, R"({"id":"x"})", "'available' is missing"},
      {Content::Products, R"({"id":"x","available":true,"categories":"a"})", "'categories' is a string"},
      {Content::Products, R"({"id":"x","available":true,"colour":"red"})", "'colour' is no property that"},
      {Content::Deltas, R"({"feed":"products","op":"patch","id":"x"})", "'op' is missing or unknown"},
      {Content::Deltas, R"({"feed":"products","op":"remove","id":"x","price":1})",
       "'price' does not belong"}};
  for (const Format format : {Format::JsonLines, Format::Csv, Format::Merchant}) {
    for (const auto& fault : faults) {
      EXPECT_THAT([&] { written(format, std::get<0>(fault), std::get<1>(fault) + "\n"); },
                  ThrowsMessage<Problem>(AllOf(HasSubstr("malformed"), HasSubstr(std::get<2>(fault)))));
    }
  }
  EXPECT_THAT(objects->list_all(""), IsEmpty());
}

TEST_F(Publishing, BadCsvAndXmlAreCaughtOnTheirWayOut) {
  Visit visit(warehouse, [] { return false; });
  const auto expect_refusal = [&](std::unique_ptr<Inspector> inspector, const char* text, const char* why) {
    GzipFile file(visit, "gz", std::move(inspector));
    file.text = text;
    EXPECT_THAT([&] { file.finish(1); }, ThrowsMessage<Problem>(HasSubstr(why)));
  };
  const Columns columns{{"id"}, {"name"}};
  expect_refusal(csv_inspector(columns), "id,name\r\nx\r\n", "row 2 has 1 cells");
  expect_refusal(csv_inspector(columns), "id,name\r\n,n\r\n", "row 2 has no id");
  expect_refusal(csv_inspector(columns), "id,name\r\nx,\"n\r\n", "quote");
  expect_refusal(csv_inspector(columns), "id,name\r\n", "0 records, and should have 1");
  expect_refusal(merchant_inspector(), "<rss><item><g:id>a & b</g:id></item></rss>", "not well-formed");
  expect_refusal(merchant_inspector(), "<rss><item><g:id>a</g:id></item></rss>", "item 1 lacks");
  EXPECT_THAT(objects->list_all(""), IsEmpty());
}

TEST_F(Publishing, TextStaysTextInCsvAndXml) {
  const std::string line =
      R"({"id":"-1","name":"=cmd|\"a\",\n<b>&\u0001\uffff","price":-2.5,"available":true})"
      "\n";
  EXPECT_THAT(written(Format::Csv, Content::Products, line),
              AllOf(HasSubstr("\r\n\"'-1\",,\"'=cmd|\"\"a\"\",\n<b>&"), HasSubstr(",-2.5,")));
  EXPECT_THAT(written(Format::Merchant, Content::Products, line),
              HasSubstr("<g:title>=cmd|\"a\",\n&lt;b&gt;&amp;  </g:title>"));
}

TEST_F(Publishing, NoValueThatIngestTakesStopsAFeed) {
  Property op = custom("op", Tag::Integer);
  op.is_public = true;
  define(op);
  partner.entitlement.properties = {"*"};
  run(&Publisher::snapshot);
  EXPECT_EQ(
      outcome(put(
          R"({"id": "\"\\\u0000,\"price\":é", "price": "1e300", "sale_price": "-1e-399", "op": 1, "extra": [null, {}],
    "stock": -9223372036854775808, "sale_end": "9999-12-31T23:59:59-05:00", "categories": ["nowhere", "b", "b"]})")),
      "changed=1");
  for (const Format format : {Format::Csv, Format::Merchant, Format::JsonLines}) {
    partner.format = format;
    EXPECT_EQ(run(&Publisher::reconcile), "snapshot plus deltas equals the catalog");
  }
  EXPECT_THAT(text_of(listed().back().file), HasSubstr(R"("_op":1)"));
}

TEST_F(Publishing, AFileOfManyBlocksComesBackWhole) {
  std::string lines;
  for (uint64_t n = 0; n < 20'000; ++n) {
    lines += fmt::format(R"({{"id":"{:x}{:x}","available":true}})"
                         "\n",
                         digest("", n).low, digest("", n).high);
  }
  EXPECT_TRUE(written(Format::JsonLines, Content::Products, lines) == lines);
}

TEST_F(Publishing, EachFigureHasItsAnomaly) {
  run(&Publisher::snapshot);
  const auto after = [&](const std::string& change) {
    patch(change);
    run(&Publisher::snapshot);
    return failures.at(Check::Anomaly);
  };
  EXPECT_EQ(after(R"({"id": "y", "price": 26})"), "");
  EXPECT_THAT(after(R"({"id": "y", "price": 2600})"), HasSubstr("the mean price went from 15.33 to 873.33"));
  EXPECT_THAT(after(R"({"id": "y", "stock": 0})"), HasSubstr("available lines went from 3 to 2"));
  EXPECT_THAT(after(R"({"id": "y", "price": null})"), HasSubstr("lines with a price went from 3 to 2"));
  EXPECT_THAT(after(R"({"id": "y", "hidden": true})"),
              HasSubstr("products went from 2 to 1, price lines went from 3 to 2"));
  EXPECT_EQ(after(R"({"id": "y", "price": 1})"), "");
}

TEST_F(Publishing, AWrongDeltaIsFoundAgainstTheRealtimeApiAndMended) {
  const ItemPtr stale = store.find(ItemType::Product, "x");
  patch(R"({"id": "x", "price": 11})");
  run(&Publisher::snapshot);
  run(&Publisher::update, doctored(stale));
  now += kHour;
  run(&Publisher::check);
  EXPECT_THAT(failures[Check::Realtime], HasSubstr("1 products differ from the realtime API, such as 'x'"));
  EXPECT_THAT(summaries(listed({.from = hour_of(now)})),
              ElementsAre("upsert x", "upsert x//", "upsert x//north"));
  run(&Publisher::check);
  EXPECT_EQ(failures[Check::Realtime], "");
}

TEST_F(Publishing, AChangeSinceTheLastDeltaIsNoFault) {
  run(&Publisher::snapshot);
  patch(R"({"id": "x", "price": 11} {"id": "y", "price": 21})");
  run(&Publisher::update);
  patch(R"({"id": "x", "price": 12})");
  EXPECT_EQ(run(&Publisher::check), "3 delta lines agree with the realtime API");
}

TEST_F(Publishing, ReconcilingMendsMissingWrongAndExtraLines) {
  const ItemPtr stale = store.find(ItemType::Product, "x");
  patch(
      R"({"id": "x", "price": 11, "overrides": {"region": {"north": null, "south": {"properties": {"stock": 1}}}}})");
  run(&Publisher::snapshot, doctored(stale));
  // It now goes by the log, which has nothing new.
  restart();
  EXPECT_THAT(next_deltas(), IsEmpty());
  run(&Publisher::reconcile);
  EXPECT_THAT(failures[Check::Reconcile],
              HasSubstr("4 lines differed from the catalog, of products such as 'x'"));
  EXPECT_THAT(summaries(listed()),
              ElementsAre("upsert x", "upsert x//", "upsert x//south", "remove x//north"));
  run(&Publisher::reconcile);
  EXPECT_EQ(failures[Check::Reconcile], "");
}

TEST_F(Publishing, DamageFoundAfterARestartIsMended) {
  run(&Publisher::snapshot);
  objects->put(desk->publication()->edition->partitions[1].file(Stream::Products).key, "junk");
  patch(R"({"id": "y", "price": 21})");
  restart();
  EXPECT_THAT(next_deltas(), ElementsAre("upsert y", "upsert y//"));
  EXPECT_THAT(failures[Check::Reconcile], HasSubstr("1 files were missing or damaged"));
  EXPECT_THAT(text_of(desk->publication()->edition->partitions[1].file(Stream::Products)), HasSubstr("21"));
}

}  // namespace
}  // namespace skua::feeds
