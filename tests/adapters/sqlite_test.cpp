#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sqlite3.h>

#include <fstream>
#include <future>

#include "adapters/sqlite/instant.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/base/problems.hpp"
#include "core/batches/failures.hpp"
#include "core/site/recovery.hpp"
#include "support/catalog.hpp"
#include "support/temp_dir.hpp"

namespace skua {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Storage : public testing::Test {
 protected:
  Storage() { reopen(); }

  void reopen() {
    storage = {};
    storage = sqlite::open_storage(folder.path());
    epoch = storage.log->fence();
  }

  Sequence append(LogRecord record) {
    return storage.log->append(epoch, std::array{std::make_shared<const LogRecord>(std::move(record))});
  }

  Sequence append_change(const Documents& change, Micros time = 0) {
    return append({0, RecordKind::Documents, 0, time, encode(change), {}});
  }

  /// Writes to the catalog, and logs that as a batch of snapshot 1.
  Tick write(const std::string& body, const std::string& key = {}) {
    Slice slice = catalog.slice(Method::Put, body);
    slice.batch.id = catalog.ticks.take();
    slice.batch.idempotency_key = key;
    catalog.write(slice);
    append(catalog.log.back());
    return slice.batch.id;
  }

  /// Changes a file behind the storage's back.
  void tamper(std::string_view file, const char* sql) {
    storage = {};
    sqlite3* database = nullptr;
    sqlite3_open((folder.path() / file).c_str(), &database);
    EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
  }

  test::TempDir folder;
  SiteStorage storage;
  uint64_t epoch = 0;
  test::Catalog catalog;
};

TEST_F(Storage, TheLogKeepsItsId) {
  const std::string id = storage.log->id();
  reopen();
  EXPECT_EQ(storage.log->id(), id);
}

TEST_F(Storage, DocumentsAndSequencesOutlastAnEmptiedLog) {
  append_change({{"a", "1"}, {"b", "2"}});
  append_change({{"a", ""}});
  storage.ledger->release(2, 0);
  storage.log->trim(2);
  reopen();
  EXPECT_EQ(storage.ledger->recover().documents, (Documents{{"b", "2"}}));
  EXPECT_EQ(append_change({{"c", "3"}}), 3);
}

TEST_F(Storage, FailedAndKeyedBatchesOutlastTheirRecords) {
  const Tick plain = write(R"({"id": "A"})");
  const Tick keyed = write(R"({"id": "B"})", "key");
  const Tick failed = write(R"({"id": "C", "price": "free"})");
  storage.ledger->release(3, catalog.now);
  EXPECT_FALSE(storage.ledger->receipt(plain));
  EXPECT_EQ(storage.ledger->receipt("", "key").value().batch.id, keyed);
  EXPECT_FALSE(storage.ledger->receipt("another client", "key"));

  storage.ledger->release(3, catalog.now + 2 * kDay);
  EXPECT_FALSE(storage.ledger->receipt(keyed));
  Failures& failures = storage.ledger->failures();
  const StoredPart part = failures.part(failures.parts({.batches = {failed}}, 0, 1).at(0)).value();
  EXPECT_EQ(unpack(part.packed).records.at(0).text, R"({"id": "C", "price": "free"})");
  EXPECT_GT(storage.ledger->recover().next_tick, failed);
}

TEST_F(Storage, ASnapshotIsRecoveredFromItsCheckpointAndTheRecordsAfterIt) {
  storage.checkpoints->create(1, {});
  // The long descriptions cut the block into parts.
  for (const char* id : {"A", "B", "C"}) {
    write(std::string(R"({"id": ")") + id + R"(", "description": ")" + std::string(3 << 20, 'x') + "\"}");
  }
  const Image older = catalog.store.take_dirty();
  write(R"({"id": "A", "price": 1})");
  storage.checkpoints->save(1, catalog.store.take_dirty());
  storage.checkpoints->save(1, older);
  write(R"({"id": "B", "price": 2})");
  storage.ledger->release(4, 0);
  storage.log->trim(4);
  reopen();

  test::Catalog recovered;
  recover_store(recovered.store, 1, storage);
  for (const char* id : {"A", "B", "C"}) EXPECT_TRUE(recovered.view(id) == catalog.view(id)) << id;
}

TEST_F(Storage, RecoveryRefusesACheckpointThatTheLogNoLongerReaches) {
  storage.checkpoints->create(1, {});
  write(R"({"id": "A"})");
  storage.ledger->release(1, 0);
  storage.log->trim(1);
  test::Catalog recovered;
  EXPECT_EQ(problem_of([&] { recover_store(recovered.store, 1, storage); }).fault(), Fault::Damaged);
}

TEST_F(Storage, AChangedByteIsNoticed) {
  write(R"({"id": "A"})");
  tamper("log.db", "UPDATE records SET body = body || x'00'");
  reopen();
  EXPECT_THAT(problem_of([&] { storage.log->read({}); }).what(), HasSubstr("log.db is damaged"));
}

class TamperedCheckpoint : public Storage, public testing::WithParamInterface<const char*> {};

TEST_P(TamperedCheckpoint, IsRefusedByName) {
  std::string body;
  for (size_t id = 0; id <= kBlockSlots; ++id) body += R"({"id": ")" + std::to_string(id) + "\"}\n";
  write(body);
  storage.checkpoints->create(1, catalog.store.take_dirty());
  tamper("snapshot-1.db", "CREATE TABLE earlier AS SELECT * FROM blocks");
  reopen();
  write(R"({"id": "0", "price": 1})");
  storage.checkpoints->save(1, catalog.store.take_dirty());
  tamper("snapshot-1.db", GetParam());
  const auto recover = [&] {
    reopen();
    test::Catalog recovered;
    recover_store(recovered.store, 1, storage);
  };
  EXPECT_THAT(problem_of(recover).what(), HasSubstr("snapshot-1.db is damaged"));
}

INSTANTIATE_TEST_SUITE_P(By, TamperedCheckpoint,
                         testing::Values("DELETE FROM blocks WHERE block = 1", "DELETE FROM checkpoint",
                                         "UPDATE blocks SET block = 2 WHERE block = 1",
                                         "UPDATE blocks SET type = 9", "UPDATE blocks SET part = 1",
                                         "REPLACE INTO blocks SELECT * FROM earlier",
                                         "UPDATE checkpoint SET header = x'7f' || substr(header, 2)"));

TEST_F(Storage, AMissingLogIsNotTakenForAnEmptySite) {
  append_change({{"a", "1"}});
  storage.ledger->follow();
  storage = {};
  std::filesystem::remove(folder.path() / "log.db");
  EXPECT_THAT(problem_of([&] { reopen(); }).what(), HasSubstr("the log beside it is missing"));
}

TEST_F(Storage, EachKindOfFileIsRefusedByNameIfItIsNewer) {
  storage.checkpoints->create(1, {});
  for (const char* file : {"log.db", "site.db", "snapshot-1.db"}) {
    tamper(file, "PRAGMA user_version = 99");
    EXPECT_THAT(problem_of([&] { reopen(); }).what(), AllOf(HasSubstr(file), HasSubstr("version 99")));
    tamper(file, "PRAGMA user_version = 1");
  }
}

TEST_F(Storage, ErasingWaitsForABackupWithoutHoldingUpAppends) {
  const auto is_on_disk = [&](std::string_view text) {
    std::ostringstream bytes;
    for (const char* file : {"log.db", "log.db-wal"}) bytes << std::ifstream(folder.path() / file).rdbuf();
    return bytes.str().find(text) != std::string::npos;
  };
  append({0, RecordKind::Outcome, 0, 0, "a shopper's name", {}});
  ASSERT_TRUE(is_on_disk("a shopper's name"));
  std::optional<sqlite::Instant> backup(std::set{folder.path() / "log.db"});
  backup->let_writers_go();
  auto erased = std::async([&] {
    storage.log->redact(RecordKind::Outcome,
                        [](std::string& head) { return !std::exchange(head, "nobody").empty(); });
  });
  EXPECT_EQ(erased.wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  append_change({{"a", "1"}});
  backup.reset();
  erased.get();
  EXPECT_FALSE(is_on_disk("a shopper's name"));
}

TEST(SiteFolder, ThatHasLostItsSignalsIsRefusedUntilThatIsAccepted) {
  const test::TempDir folder;
  sqlite::open_storage(folder.path());
  std::filesystem::remove(folder.path() / "signals.db");
  EXPECT_THAT([&] { sqlite::open_storage(folder.path()); },
              testing::ThrowsMessage<Problem>(testing::HasSubstr("signals.db is missing")));
  std::ofstream(folder.path() / "signals.db").close();
  EXPECT_EQ(sqlite::open_storage(folder.path()).signal_log->last(), 0);
}

}  // namespace
}  // namespace skua
