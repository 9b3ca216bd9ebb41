#include "protocol/site_signals.hpp"

#include "core/engine/render.hpp"
#include "core/signals/history.hpp"

namespace skua::protocol {
namespace {

using namespace signals;

/// How often a position is stored that no row goes with.
constexpr Micros kIdlePositionEvery = kMinute;

Position position_at(Log& log, Sequence sequence) {
  const auto records = log.read({.after = sequence - 1, .with_body = false, .max_records = 1});
  return {log.id(), sequence, records.empty() ? 0 : records.front().time};
}

}  // namespace

SiteSignals::SiteSignals(Site& owner, Registry& registry, Clock time)
    : site(owner),
      clock(std::move(time)),
      is_ending([&] { return !owner.running || registry.stopping; }),
      writer(registry.parquet),
      lakes(registry.lakes(owner.name)),
      consumer(*owner.storage.signal_log, *lakes.signals, *writer, [this] { return schema()->columns(); }),
      position_stored_at_(clock()) {}

std::shared_ptr<const signals::Schema> SiteSignals::schema() {
  const std::lock_guard lock(schema_mutex_);
  const auto documents = site.view.get()->settings();
  const auto found = documents->find(signals::Schema::kKey);
  const std::string_view stored = found == documents->end() ? std::string_view() : found->second;
  if (!schema_ || stored != stored_schema_) {
    schema_ = std::make_shared<signals::Schema>(stored);
    stored_schema_ = stored;
  }
  return schema_;
}

void SiteSignals::write_signals(const Stop& stop) {
  try {
    log.ask(Append());
  } catch (const Problem& problem) {
    // Only searches are lost, and what follows may make room.
    if (problem.fault() != Fault::Overloaded && problem.fault() != Fault::DiskFull) throw;
  }
  consumer.catch_up(site.storage.signal_log->last(), stop);
}

Sequence SiteSignals::write_history(const Stop& stop, bool with_state) {
  Log& source = *site.storage.log;
  Lake& lake = *lakes.catalog;
  const auto turn = lake.take_turn(stop);
  const signals::Position stored = lake.position(source.id());
  // After a restore, the table may have changes that the catalog has lost.
  const bool has_gone_back = stored.log != source.id();
  const Sequence after = std::max(history_through_, resume_after(source, stored));
  const bool is_overtaken = after < source.trimmed();
  Addition addition(*writer);
  Sequence through =
      is_overtaken ? add_state(addition, stop) : add_deltas(addition, source, *site.names, after, stop);
  if ((with_state || has_gone_back) && !is_overtaken) add_state(addition, stop);
  if (addition.rows > 0 || is_overtaken || has_gone_back ||
      (through > after && clock() >= position_stored_at_ + kIdlePositionEvery)) {
    lake.add(addition, history_columns(), position_at(source, through), stop);
    position_stored_at_ = clock();
  }
  if (is_overtaken && addition.rows > 0) overtaken_at = clock();
  return history_through_ = through;
}

void SiteSignals::write_all_history(const Stop& stop) {
  for (const Sequence last = site.storage.log->last(); write_history(stop) < last;) continue;
}

SiteSignals::ActiveStores SiteSignals::active_stores() const {
  Sequence applied = site.storage.log->last();
  const SiteViewPtr view = site.view.get();
  ByType<std::shared_ptr<const Store>> stores;
  for (const ItemType type : kItemTypes) {
    const Snapshot* active = view->active(holder_of(type));
    if (active == nullptr) continue;
    const LiveSnapshotPtr live = site.snapshots.find(active->number).value_or(nullptr);
    if (!live || !live->stored.has(0))
      throw Problem(Fault::Unavailable, "loading", "the catalog is still loading");
    applied = std::min<Sequence>(applied, live->applied_through);
    stores[type] = live->store.get();
  }
  return {std::move(stores), applied};
}

/// Returns a record whose deltas, and all before, the rows include.
Sequence SiteSignals::add_state(Addition& addition, const Stop& stop) const {
  const Micros now = clock();
  const ActiveStores active = active_stores();
  const auto& stores = active.stores;
  HistoryRow row{.time = now, .sequence = active.applied, .op = "state"};
  const RegionsPtr regions =
      stores[ItemType::Region] ? stores[ItemType::Region]->regions() : std::make_shared<Regions>();
  JsonWriter out;
  for (const ItemType type : kItemTypes) {
    if (!stores[type]) continue;
    const CategoryTreePtr categories = stores[type]->categories();
    row.type = type;
    stores[type]->scan(type, 0, [&](ItemNo /*number*/, const ItemPtr& item) {
      throw_if(stop);
      write_item(out, *item, type, *categories, *regions, *site.names);
      const std::string whole = out.take();
      row.id = item->id;
      row.changes = whole;
      add_history(addition, row);
      ++row.entry;
      return true;
    });
  }
  return row.sequence;
}

Table table_of(const Site& site, Which which) {
  SiteSignals& shared = *site.signals;
  if (which == Which::Signals) {
    shared.write_signals(shared.is_ending);
    // The files first: a column is defined before any file has it.
    Table table = shared.lakes.signals->table({});
    table.columns = shared.schema()->columns();
    return table;
  }
  if (site.sinks.find(kStorageSink)->state == SinkState::Running) shared.write_all_history(shared.is_ending);
  return shared.lakes.catalog->table(history_columns());
}

void hurry_storage(const Site& site) {
  if (site.signals && !site.signals->is_history_awaited.exchange(true)) site.sink_control.send(Reconsider());
}

}  // namespace skua::protocol
