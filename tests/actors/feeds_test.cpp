#include "protocol/feeds.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "actors/stage.hpp"
#include "adapters/duckdb/database.hpp"
#include "adapters/duckdb/read_back.hpp"
#include "adapters/duckdb/row_scan.hpp"
#include "core/base/archive.hpp"
#include "core/ports/object_store.hpp"
#include "core/ports/parquet.hpp"

namespace skua::actors {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

using Damage = std::function<void(const fs::path&)>;

/// Runs the server's errands in this process, and can damage each file that it has written.
class FaultyParquet final : public parquet::Writer {
 public:
  Damage damage;

  std::unique_ptr<parquet::Spool> spool() override { return std::make_unique<Rows>(); }

  void write(std::span<const parquet::File> files, const std::function<bool()>& /*should_stop*/) override {
    for (const parquet::File& file : files) {
      const std::string rows = file.target.string() + ".rows";
      std::ofstream(rows, std::ios::binary) << dynamic_cast<Rows&>(*file.rows).bytes;
      duckdb::Database database;
      duckdb::write_parquet(database,
                            encode(std::vector{duckdb::Conversion{rows, file.columns, file.target}}));
      if (damage) damage(file.target);
    }
  }

  std::vector<parquet::Contents> read_back(std::span<const parquet::File> files,
                                           const std::function<bool()>& /*should_stop*/) override {
    std::vector<std::string> paths;
    for (const parquet::File& file : files) paths.push_back(file.target);
    duckdb::Database database;
    return decode<std::vector<parquet::Contents>>(duckdb::read_back(database, encode(paths)));
  }

 private:
  struct Rows final : parquet::Spool {
    void add(std::string_view row) override {
      const auto length = static_cast<duckdb::RowLength>(row.size());
      bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(row);
    }
    void close() override {}

    std::string bytes;
  };
};

/// Leaves valid Parquet, which holds what the query makes of the `original`.
Damage rewritten(const std::string& query) {
  return [query](const fs::path& file) {
    const std::string path = duckdb::literal(file.string());
    duckdb::Database().query("CREATE TABLE original AS FROM read_parquet(" + path + "); COPY (" + query +
                             ") TO " + path + " (FORMAT parquet)");
  };
}

/// Keeps the magic bytes and the footer.
void overwrite_first_page(const fs::path& file) {
  std::fstream(file, std::ios::binary | std::ios::in | std::ios::out).seekp(4) << std::string(16, '\xff');
}

void cut_short(const fs::path& file) { fs::resize_file(file, fs::file_size(file) / 2); }

/// The partner `acme` takes Parquet, and has a snapshot of one product.
class ParquetFeeds : public Stage {
 protected:
  ParquetFeeds() {
    environment.registry.parquet = writer;
    restart();
    partner.name = partner.id = "acme";
    partner.entitlement.items = {"*"};
    partner.format = feeds::Format::Parquet;
    partner.created = now;
    ask(site()->actor, Amend{{{partner.key(), feeds::document_of(partner)}}});
    ask(live()->actor, put(R"({"id": "A", "price": 5})"));
    perform(FeedTask::Snapshot);
  }

  void perform(FeedTask task) { ask(site()->feeds->actor, RunFeeds{task, partner.name}); }
  feeds::PublicationPtr published() const { return site()->feeds->desk(partner)->publication(); }

  /// The latest result of the check `files`, as the disk has it.
  feeds::Verdict stored_result() const {
    return feeds::Desk(site()->storage.notebook, partner.id)
        .records()
        .verdicts.at(feeds::Check::Files)
        .front();
  }

  std::vector<std::string> firing() const {
    std::vector<std::string> topics;
    const auto book = environment.registry.alert_books.find("shop").value();
    for (const auto& [id, alert] : book->alerts()) {
      if (alert.is_firing()) topics.push_back(alert.trouble.topic.kind + " " + alert.trouble.topic.subject);
    }
    return topics;
  }

  std::ptrdiff_t stored_parquet_files() const {
    return std::ranges::count_if(environment.registry.objects->list_all(""),
                                 [](const ObjectInfo& object) { return object.key.ends_with(".parquet"); });
  }

  void expect_refusal(FeedTask task, const Damage& damage, const std::string& why) {
    SCOPED_TRACE(why);
    const feeds::PublicationPtr before = published();
    const std::ptrdiff_t files = stored_parquet_files();
    writer->damage = damage;
    EXPECT_THAT([&] { perform(task); },
                ThrowsMessage<Problem>(AllOf(HasSubstr(why), Not(HasSubstr(folder.path().string())))));
    EXPECT_EQ(published()->edition, before->edition);
    EXPECT_EQ(published()->parts.size(), before->parts.size());
    EXPECT_EQ(stored_parquet_files(), files);
    advance(kSecond);
    EXPECT_THAT(firing(), ElementsAre("feed_malformed acme"));
    EXPECT_FALSE(stored_result().passed);
    EXPECT_THAT(stored_result().message, HasSubstr(why));
  }

  std::shared_ptr<FaultyParquet> writer = std::make_shared<FaultyParquet>();
  feeds::Partner partner;
};

TEST_F(ParquetFeeds, AMalformedDeltaFileIsAnAlertAndAStoredResultUntilAGoodOneIsPublished) {
  EXPECT_TRUE(stored_result().passed);
  EXPECT_THAT(firing(), IsEmpty());
  ask(live()->actor, put(R"({"id": "A", "price": 6})"));

  const std::vector<std::pair<Damage, std::string>> faults{
      {cut_short, "cannot be read as Parquet"},
      {overwrite_first_page, "cannot be read as Parquet"},
      {rewritten("FROM original LIMIT 1"), "has 1 records, and should have 2"},
      {rewritten("SELECT * EXCLUDE (price) FROM original"), "columns, and should have"},
      {rewritten("SELECT * RENAME (price AS cost) FROM original"), "column 6 is 'cost'"},
      {rewritten("SELECT * REPLACE (price::DOUBLE AS price) FROM original"), "column 6 is 'price' DOUBLE"},
      {rewritten("SELECT * REPLACE (NULL::VARCHAR AS id) FROM original"), "'id' is null in 2"},
      {rewritten("SELECT * REPLACE (NULL::VARCHAR AS op) FROM original"), "'op' is null in 2"}};
  for (const auto& [damage, why] : faults) expect_refusal(FeedTask::Update, damage, why);

  writer->damage = nullptr;
  perform(FeedTask::Update);
  ASSERT_EQ(published()->parts.size(), 1U);
  EXPECT_EQ(published()->parts[0].file.records, 2U);
  EXPECT_TRUE(stored_result().passed);
  advance(kMinute);
  EXPECT_THAT(firing(), IsEmpty());
}

TEST_F(ParquetFeeds, AMalformedSnapshotLeavesTheLastGoodOne) {
  // A removal has no `available`, and passes.
  ask(live()->actor, put(R"({"id": "A", "hidden": true} {"id": "B", "price": 6})"));
  perform(FeedTask::Update);
  expect_refusal(FeedTask::Snapshot, rewritten("SELECT * REPLACE (NULL::BOOLEAN AS available) FROM original"),
                 "'available' is null in 1");
}

}  // namespace
}  // namespace skua::actors
