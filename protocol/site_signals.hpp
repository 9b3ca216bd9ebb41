#pragma once

#include "core/signals/buffers.hpp"
#include "core/signals/consumer.hpp"
#include "core/signals/pages.hpp"
#include "core/signals/schema.hpp"
#include "protocol/signals.hpp"

namespace skua::protocol {

/// What one run of a site shares for its signals and its tables. Any thread may use all of it.
struct SiteSignals {
  SiteSignals(Site& owner, Registry& registry, Clock time);

  /// As the site's documents have it now.
  std::shared_ptr<const signals::Schema> schema();

  /// Blocks until the table of signals has all that was acknowledged, and the searches so far.
  void write_signals(const signals::Stop& stop);
  /// Blocks until the catalog's table has more of the site's log, and returns the last record that it has.
  /// It writes the whole catalog in place of deltas that the log has lost, or if `with_state`.
  Sequence write_history(const signals::Stop& stop, bool with_state = false);
  /// The same, until it has all that the log has now.
  void write_all_history(const signals::Stop& stop);

  struct ActiveStores {
    /// nullptr for a type that no active snapshot holds.
    ByType<std::shared_ptr<const Store>> stores;
    /// They have this record and all before it.
    Sequence applied = 0;
  };
  /// Throws a Problem while one is loading.
  ActiveStores active_stores() const;

  Site& site;
  const Clock clock;
  /// Whether the site or the server is ending.
  const signals::Stop is_ending;
  const std::shared_ptr<parquet::Writer> writer;
  const signals::Lakes lakes;

  /// The only writer of the signals' log. Each append takes the waiting searches with it, ahead of itself.
  Address<LogActor> log;
  signals::Consumer consumer;
  signals::SearchBuffer searches;
  signals::RecentIds recent_ids;
  /// When the oldest signal came that was posted and is in no file. 0 if there is none.
  std::atomic<Micros> posted_since = 0;
  /// Held from reading the schema until a change to it is logged.
  std::mutex changing_schema;
  /// Held by an erasure until it is logged, and by a replay from seeing that signals still fail until they
  /// are settled. So no replay brings back what was erased.
  std::mutex settling;

  signals::DailyAllowance page_bytes;
  signals::DailyAllowance page_rejections;
  signals::Crowds crowds;

  /// See hurry_storage.
  std::atomic<bool> is_history_awaited = false;
  /// When the whole catalog was last written because the log had been trimmed too far.
  std::atomic<Micros> overtaken_at = 0;

 private:
  Sequence add_state(signals::Addition& addition, const signals::Stop& stop) const;

  std::mutex schema_mutex_;
  std::string stored_schema_;
  std::shared_ptr<const signals::Schema> schema_;

  // Only with the turn of the catalog's lake.
  /// It may be past the stored position, over records that had no deltas.
  Sequence history_through_ = 0;
  Micros position_stored_at_ = 0;
};

}  // namespace skua::protocol
