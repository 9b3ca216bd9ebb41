// What every Log must do.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <thread>

#include "adapters/cluster/replicated_log.hpp"
#include "adapters/kafka/cluster.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/base/problems.hpp"
#include "core/base/secrets.hpp"
#include "e2e/kafka_server.hpp"

namespace skua::e2e {
namespace {

class EveryLog : public testing::TestWithParam<std::string> {
 protected:
  EveryLog() { reopen(); }

  /// As after a crash. A log in Kafka loses its disk too.
  void reopen() {
    log = nullptr;
    if (GetParam() == "sqlite") {
      log = sqlite::open_log(folder.path() / "log.db");
    } else {
      const auto shared = kafka::open_cluster(KafkaServer::shared().settings())->open_log("shop");
      const auto replicated =
          std::make_shared<cluster::ReplicatedLog>(shared, sqlite::open_log(folder.path() / random_hex(8)));
      replicated->lead();
      log = replicated;
    }
    epoch = log->fence();
  }

  Sequence append(LogRecord record, size_t copies = 1) const {
    return log->append(epoch, std::vector(copies, std::make_shared<const LogRecord>(std::move(record))));
  }

  std::vector<Sequence> sequences(const LogQuery& query) const {
    std::vector<Sequence> found;
    for (const LogRecord& record : log->read(query)) found.push_back(record.sequence);
    return found;
  }

  TempDir folder;
  std::shared_ptr<Log> log;
  uint64_t epoch = 0;
};

TEST_P(EveryLog, KeepsRecordsInOrderAndFiltersThem) {
  for (const SnapshotNo snapshot : {1, 2, 1})
    append({0, RecordKind::Write, snapshot, 7, "head", std::string("\0b", 2)});
  reopen();
  EXPECT_THAT(sequences({.after = 1}), testing::ElementsAre(2, 3));
  EXPECT_THAT(sequences({.snapshot = 1}), testing::ElementsAre(1, 3));
  EXPECT_THAT(sequences({.max_bytes = 1}), testing::ElementsAre(1));
  EXPECT_EQ(log->read({}).at(0).body, std::string("\0b", 2));
  EXPECT_EQ(log->read({.with_body = false}).at(0).body, "");
}

TEST_P(EveryLog, AFencedWriterCannotAppend) {
  log->fence();
  EXPECT_EQ(problem_of([&] { append({}); }).code(), "fenced");
  reopen();
  EXPECT_EQ(log->last(), 0);
}

TEST_P(EveryLog, EachOfRacingAppendsGetsConsecutiveSequences) {
  std::vector<std::jthread> writers;
  for (const char* head : {"a", "b", "c"}) {
    writers.emplace_back([this, head] {
      for (int i = 0; i < 5; ++i) EXPECT_EQ(append({.head = head, .body = {}}, 4) % 4, 1);
    });
  }
  writers.clear();
  reopen();
  const std::vector<LogRecord> records = log->read({});
  ASSERT_EQ(records.size(), 60);
  for (size_t i = 0; i < records.size(); ++i) EXPECT_EQ(records[i].head, records[i / 4 * 4].head) << i;
}

TEST_P(EveryLog, RecordsExpireByAgeAndBySize) {
  for (const Micros time : {10, 20, 30, 40})
    append({.time = time, .head = std::string(1000, 'x'), .body = {}});
  reopen();
  EXPECT_EQ(log->last_expired(0, 1 << 20), 0);
  EXPECT_EQ(log->last_expired(30, 1 << 20), 2);
  EXPECT_EQ(log->last_expired(0, 2500), 1);
}

TEST_P(EveryLog, SequencesGoOnAfterAllWasTrimmed) {
  append({}, 3);
  log->trim(2);
  EXPECT_THAT(sequences({}), testing::ElementsAre(3));
  log->trim(3);
  EXPECT_EQ(log->trimmed(), 3);
  reopen();
  EXPECT_EQ(append({}), 4);
}

TEST_P(EveryLog, ARedactionLastsAndTouchesOnlyItsKind) {
  append({.kind = RecordKind::Outcome, .head = "ann", .body = {}});
  append({.kind = RecordKind::Outcome, .head = "bob", .body = {}});
  append({.kind = RecordKind::Write, .head = "ann", .body = {}});
  log->redact(RecordKind::Outcome, [](std::string& head) { return std::exchange(head, "erased") == "ann"; });
  reopen();
  std::vector<std::string> heads;
  for (const LogRecord& record : log->read({.max_records = 3})) heads.push_back(record.head);
  EXPECT_THAT(heads, testing::ElementsAre("erased", "bob", "ann"));
}

INSTANTIATE_TEST_SUITE_P(Sqlite, EveryLog, testing::Values("sqlite"));
INSTANTIATE_TEST_SUITE_P(Kafka, EveryLog, testing::Values("kafka"));

}  // namespace
}  // namespace skua::e2e
