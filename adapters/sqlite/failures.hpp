#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "adapters/sqlite/database.hpp"
#include "core/batches/failures.hpp"

namespace skua::sqlite {

/// The ledger's tables of failed records and replays.
class SqliteFailures final : public Failures {
 public:
  static const char* const kTables;
  /// Takes the ledger's lock, and has it follow the log.
  using CatchUp = std::function<std::unique_lock<std::mutex>()>;

  /// After `caught_up` the database may be read, and after `committed` also written.
  SqliteFailures(Database& database, CatchUp caught_up, CatchUp committed)
      : database_(database), caught_up_(std::move(caught_up)), committed_(std::move(committed)) {}

  std::vector<Tick> batches(const FailureFilter& filter, Status status, Tick after, size_t count) override;
  std::optional<Fate> fate(Tick batch) override;
  std::vector<Cause> causes(const FailureFilter& filter, size_t skip, size_t count) override;
  Totals totals(const FailureFilter& filter) override;
  std::vector<Sequence> parts(const FailureFilter& filter, Sequence first, size_t count) override;
  std::optional<StoredPart> part(Sequence number) override;
  uint64_t revision(Sequence part) override;
  Tick oldest() override;
  ReplayProgress progress(uint32_t replay) override;
  Tick next_to_move(Micros before, uint64_t max_bytes) override;
  void expect(const std::string& object) override;
  void moved(const std::string& object, std::span<const Place> places) override;
  void rewrite(Sequence part, std::string_view packed) override;
  std::vector<std::string> litter() override;
  void forget(const std::string& object) override;
  bool shrink() override;

  // For the ledger, within its transaction. `rejected` is a head's rejections, unpacked.

  void add_part(const LogRecord& record, const WriteHead& head, const FailedRecords& rejected);
  void add_step(const LogRecord& record, const WriteHead& head, const FailedRecords& rejected);
  void add(const Discard& discard, Micros time);
  void add(const ReplayEnd& end, Micros time);
  void drop_document(std::string_view key);
  /// Forgets the batches that were settled before then.
  void release(Micros before);

 private:
  /// `sql` has `{}` where the filter's condition goes, on `failures` and `causes`. Its own values are ?9 and
  /// ?10.
  Rows select(std::string_view sql, const FailureFilter& filter, int64_t first, int64_t second);
  std::vector<Sequence> matching_parts(const FailureFilter& filter, Sequence first, size_t count);
  ReplayProgress stored_progress(uint32_t replay);
  void save(uint32_t replay, const ReplayProgress& progress);
  void count_causes(Tick batch, Sequence part, std::span<const FailedRecord> standing);
  using Change = std::function<std::vector<FailedRecord>(std::span<const FailedRecord>)>;
  /// Changes a part's standing, and its batch's count. Gives the batch, and how many records left.
  std::pair<Tick, uint64_t> settle(Sequence part, Micros time, const Change& change);
  /// A signal's id and error may name a shopper, and once its text has gone no erasure could tell whom. So
  /// they last only while it fails.
  void forget_signals(Tick batch, Sequence part, std::span<const FailedRecord> before,
                      std::span<const FailedRecord> after);
  void erase_bytes(Sequence part, std::span<const uint64_t> positions);
  void store_bytes(Sequence part, std::string_view packed);

  Database& database_;
  CatchUp caught_up_;
  CatchUp committed_;
  /// Database knows a statement by its address.
  std::set<std::string> statements_;
  /// Bound without a copy, so it must outlast the rows.
  std::string batch_list_;
};

}  // namespace skua::sqlite
