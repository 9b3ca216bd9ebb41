#include "api/activation.hpp"

#include "core/batches/failures.hpp"
#include "core/engine/guard.hpp"
#include "core/site/legacy.hpp"

namespace skua::api {
namespace {

/// How many times kPatience an activation waits for the index.
constexpr int kIndexWaits = 20;

}  // namespace

Activation::Activation(Call& call, const Snapshot* active, const Snapshot* next, bool carries) : call_(call) {
  if (active != nullptr) active_ = {*active, call.open(*active)};
  if (next != nullptr) next_ = {*next, call.open(*next)};
  const Snapshot* source = carries && next != nullptr ? last_live(*call.view, next->type) : nullptr;
  if (source != nullptr && source != next) source_ = {*source, call.open(*source)};
}

std::shared_ptr<const Store> Activation::store_of(const Side& side) const {
  if (!side.live) return std::make_shared<Store>(call_.site->names);
  side.live->last_used = call_.service.clock();
  return side.live->store.get();
}

/// Gives a tick such that both stores have every write with an earlier one.
Tick Activation::settle() const {
  const Tick now = call_.site->ticks.take();
  for (const Side* side : {&active_, &next_}) {
    if (side->live) side->live->actor.ask(Drain());
  }
  return now;
}

void Activation::gather(TickRange ticks, const std::function<void(Carriage)>& take) {
  if (!source_.live) return;
  ticks.late_before = next_.snapshot->missed_from;
  // Read after the writes have settled, so that it defines all of their properties.
  const SiteViewPtr view = call_.site->view.get();
  gather_live_writes(*store_of(source_), ticks, view->schemas(*source_.snapshot),
                     view->schemas(*next_.snapshot), take);
}

/// The next snapshot as it would be after the carry-over, which is done to a private copy.
std::shared_ptr<const Store> Activation::rehearse(Counts& carried) {
  if (!source_.live) return store_of(next_);
  const auto copy = std::make_shared<Store>(call_.site->names);
  Ticks ticks(settle());
  std::optional<Workbench> bench;
  gather({next_.snapshot->missed_from, ticks.take()}, [&](const Carriage& carriage) {
    if (!bench) {
      copy->restore(next_.live->actor.ask(TakeImage()));
      copy->finish_loading();
      bench.emplace(*copy, ticks, call_.service.settings.engine);
    }
    carried += plan_carriage(*bench, carriage, {}, call_.arrived).head.counts;
    bench->overlay.seal();
    bench->overlay.commit(0);
  });
  return bench ? copy : store_of(next_);
}

void Activation::guard(const Store& after) const {
  if (!active_.snapshot) return;
  const int percent = call_.service.settings.engine.max_drop_percent;
  const auto before = store_of(active_);
  if (active_.snapshot->type == SnapshotType::Product) {
    const RegionsPtr regions = call_.regions();
    guard_drop("products", before->count(ItemType::Product), after.count(ItemType::Product), percent);
    if (const uint64_t lost = count_lost_offers(*before, after, *regions); lost > 0) {
      const uint64_t offers = std::max(lost, count_offers(*before, *regions));
      guard_drop("store offers", offers, offers - lost, percent);
    }
  } else if (const Snapshot* holder = call_.view->active(SnapshotType::Product)) {
    const auto products = call_.open(*holder)->store.get();
    guard_drop("store offers", count_offers(*products, *before->regions()),
               count_offers(*products, *after.regions()), percent);
  }
}

Activation::Preview Activation::preview() {
  Preview preview;
  const auto after = rehearse(preview.carried);
  for_each_difference(*store_of(active_), *after, 0, [&](DifferencePlace, ItemType type, const Entry& entry) {
    return preview.changes.add(type, entry);
  });
  try {
    guard(*after);
  } catch (const Problem& problem) {
    if (problem.code() != "guard") throw;
    preview.refusal = problem;
  }
  return preview;
}

void Activation::carry(TickRange ticks) {
  ByType<Tick> batches;
  gather(ticks, [&](Carriage carriage) {
    Tick& id = batches[carriage.type];
    if (id == 0) id = call_.site->ticks.take();
    BatchInfo batch;
    batch.id = id;
    batch.method = Method::Patch;
    batch.live = true;
    batch.arrived = call_.arrived;
    next_.live->last_used = call_.service.clock();
    carried_ +=
        next_.live->actor.ask(Carry{std::make_shared<Carriage>(std::move(carriage)), batch}).receipt.counts;
  });
}

/// Leaves tombstones and stamps wherever a failed record could otherwise undo a later write, or the switch.
void Activation::bury(Tick since) const {
  const Snapshot* last = next_.live ? last_live(*call_.view, next_.snapshot->type) : nullptr;
  if (last == nullptr || last->number == next_.snapshot->number) return;
  const Tick oldest_failure = call_.site->storage.ledger->failures().oldest();
  const Tick now = call_.site->ticks.take();
  if (oldest_failure > now) return;
  Drop drop{now};
  if (next_.snapshot->collections[ItemType::Content] == 0) drop.not_held = ItemType::Content;
  gather_legacy(*call_.open(*last)->store.get(), *store_of(next_), since, oldest_failure, drop,
                [&](Carriage stamps) {
                  next_.live->last_used = call_.service.clock();
                  next_.live->actor.ask(Carry{std::make_shared<Carriage>(std::move(stamps)), {}});
                });
}

/// Also brings sales up to date, which an archived snapshot does not do by itself.
void Activation::await_index(int waits) const {
  if (!next_.live) return;
  if (const auto find = call_.site->sinks.find("find"); find && find->state == SinkState::Paused) {
    throw Problem(Fault::Conflict, "find_paused", "Find is paused, so the snapshot's index cannot catch up");
  }
  next_.live->actor.ask(RefreshSales());
  const Sequence written = store_of(next_)->sequence();
  while (!next_.live->indexed.has(written, kPatience)) {
    if (--waits == 0 || !call_.site->running || call_.open(*next_.snapshot) != next_.live) {
      throw Problem(Fault::Unavailable, "indexing", "the snapshot's index is not yet current; try again");
    }
  }
}

/// Logs the difference, for all items or only some, and adds its parts to the record.
void Activation::stage(Switch& record, const ItemIds* only) const {
  DifferencePacker packer(call_.service.clock(), [&](LogRecordPtr part) {
    if (next_.live) next_.live->last_used = call_.service.clock();
    record.parts.push_back(call_.site->log.ask(Append{{std::move(part)}}));
  });
  const auto add = [&](DifferencePlace, ItemType type, const Entry& entry) {
    packer.add(type, entry);
    return true;
  };
  if (only != nullptr) {
    for_each_difference(*store_of(active_), *store_of(next_), *only, add);
  } else {
    for_each_difference(*store_of(active_), *store_of(next_), 0, add);
  }
  packer.flush();
}

Counts Activation::run(bool force) {
  if (Counts rehearsed; !force) guard(*rehearse(rehearsed));
  if (next_.live) {
    next_.live->wants_index = true;
    next_.live->actor.send(Reconsider());
  }
  const Sequence logged = call_.site->storage.log->last();
  const Tick carried_until = settle();
  if (source_.live) carry({next_.snapshot->missed_from, carried_until});
  bury(0);
  await_index(kIndexWaits);

  const Tick staged_from = settle();
  Switch record;
  stage(record, nullptr);
  record.staged = record.parts.size();

  const SnapshotNo active = active_.snapshot ? active_.snapshot->number : 0;
  MoveSnapshot move{next_.snapshot ? next_.snapshot->number : active,
                    next_.snapshot ? SnapshotState::Active : SnapshotState::Archive, active};
  move.lease = call_.site->actor.ask(HoldSnapshots{move});
  carry({carried_until});
  // What is dropped must be marked later than any record that has failed meanwhile.
  const bool has_new_failures =
      !call_.site->storage.ledger->failures().parts({.without_signals = true}, logged + 1, 1).empty();
  bury(has_new_failures ? 0 : carried_until);
  await_index(1);
  for (const Side* side : {&active_, &next_})
    add_changed_since(*store_of(*side), staged_from, record.restated);
  stage(record, &record.restated);
  if (!record.parts.empty()) move.switch_record = encode(record);
  move.carried = source_.live != nullptr;
  call_.site->actor.ask(std::move(move));
  return carried_;
}

}  // namespace skua::api
