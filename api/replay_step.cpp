#include "api/replay_step.hpp"

#include <fmt/format.h>

#include "api/session.hpp"
#include "core/batches/envelopes.hpp"
#include "core/site/deltas.hpp"
#include "core/site/legacy.hpp"
#include "protocol/signal_intake.hpp"

namespace skua::api {
namespace {

/// Where a batch's records go. A snapshot that was active lives on in the one that is.
const Snapshot& destination(const SiteView& view, const Replay& replay, const Receipt& first,
                            BatchInfo& batch) {
  std::optional<std::string> id;
  if (!replay.snapshot.empty() && view.snapshot(replay.snapshot).type == holder_of(first.type)) {
    id = replay.snapshot;
  } else if (!first.batch.live) {
    const Snapshot& own = view.snapshot(first.snapshot);
    if (own.state != SnapshotState::Archive || !own.was_active) id = snapshot_id(own.number);
  }
  batch.live = !id;
  const Snapshot& holder = view.holder(first.type, id);
  if (holder.state != SnapshotState::Archive) return holder;
  throw Problem(Fault::Conflict, "archived",
                fmt::format("the snapshot {} is archived; replay into another", snapshot_id(holder.number)));
}

/// A Problem that trying again would not cure becomes the step's refusal.
void unless_refused(ReadyStep& step, const auto& work) {
  try {
    if (!step.refusal) work();
  } catch (const Problem& problem) {
    if (problem.fault() > Fault::Conflict) throw;
    step.refusal = problem;
  }
}

WriteHead refuse(const ReadyStep& step) {
  WriteHead head;
  for (const RawRecord& record : step.records)
    head.rejections.push_back(make_rejection(record, {}, *step.refusal));
  head.counts.received = head.counts.rejected = step.records.size();
  return head;
}

}  // namespace

ReadyStep StepMaker::make(const Replay& replay, Sequence part, uint64_t after, size_t count) {
  Ledger& ledger = *site_->storage.ledger;
  const std::optional<StoredPart> stored = ledger.failures().part(part);
  const std::optional<Receipt> first = stored ? ledger.receipt(stored->batch) : std::nullopt;
  if (!first) return {};

  ReadyStep step;
  step.revision = stored->revision;
  step.slice = std::make_shared<Slice>();
  Slice& slice = *step.slice;
  const std::string& mapping = replay.has_mapping ? replay.mapping : first->batch.mapping;
  unless_refused(step, [&] {
    if (!mapping.empty()) slice.rules.mapping = site_->view.get()->mapping(mapping);
  });
  if (part != part_) {
    records_ = unpack(packed_records(*stored, *service_.registry.objects));
    if (slice.rules.mapping) records_ = with_envelopes_joined(std::move(records_), *slice.rules.mapping);
  }
  part_ = part;
  slice.body = records_.bytes;
  slice.replay = {replay.number, part, {}, replay.is_dry_run};
  for (const FailedRecords failing = still_failing(records_, unpack(stored->standing));
       const FailedRecord& record : failing.records) {
    if (record.position <= after || !replay.filter.takes(record.property, record.code)) continue;
    step.ends_part = step.records.size() < count;
    if (!step.ends_part) break;
    step.records.push_back({record.text, record.key, record.line, record.position});
    slice.replay.positions.push_back(record.position);
    slice.received.push_back(record.received);
  }
  if (step.records.empty()) return {};

  slice.batch = first->batch;
  // Its sync has finished, or has counted it already.
  slice.batch.sync = 0;
  unless_refused(step, [&] { address(step, replay, *first); });
  return step;
}

void StepMaker::address(ReadyStep& step, const Replay& replay, const Receipt& first) const {
  InnerRequest none({});
  Call call(router_, service_, none);
  call.site = site_;
  call.refresh_view();
  Slice& slice = *step.slice;
  ParseRules& rules = slice.rules;
  rules.arrived = first.batch.arrived;
  rules.limits = service_.live.get().limits;
  if (first.batch.is_signals) return;

  const Snapshot& snapshot = destination(*call.view, replay, first, slice.batch);
  rules.method = first.batch.method == Method::Patch ? Method::Patch : Method::Put;
  rules.schema = call.view->collection(snapshot.collections[first.type]).schema;
  rules.regions = call.regions();
  if (const uint32_t set = first.batch.field_set; set != 0)
    rules.only = FieldSet{set - 1, site_->names->name(NameKind::FieldSet, set - 1)};
  step.live = call.open(snapshot);
  TickRange spared = spared_by(snapshot, first.batch.live, first.snapshot);
  const Snapshot* last = last_live(*call.view, snapshot.type);
  if (last != nullptr && last != &snapshot && (first.batch.live || !spared.has(slice.received.front()))) {
    step.witness = call.open(*last);
    spared = spared_by(*last, first.batch.live, first.snapshot);
  }
  slice.spared_from = spared.first;
  slice.spared_until = spared.end;
  prepare(slice, step.records, *step.live->store.get());
}

struct StepWriter::Sandbox {
  Sandbox(Site& site, Image image, const EngineSettings& settings)
      : store(site.names), ticks(site.ticks.take()) {
    store.restore(std::move(image));
    store.finish_loading();
    bench.emplace(store, ticks, settings);
  }

  void commit() {
    bench->overlay.seal();
    bench->overlay.commit(0);
  }

  Store store;
  Ticks ticks;
  std::optional<Workbench> bench;
};

bool StepWriter::write(const ReadyStep& step) {
  const Slice& slice = *step.slice;
  if (step.live && !slice.replay.is_dry_run) {
    try {
      learn_from_witness(step, *step.live->store.get(), [&](Carriage stamps) {
        step.live->actor.ask(Carry{std::make_shared<Carriage>(std::move(stamps)), {}});
      });
      step.live->actor.ask(Write{step.slice});
      return true;
    } catch (const Problem& problem) {
      if (problem.code() == kSuperseded || problem.code() == "archived") return false;
      throw;
    }
  }
  WriteHead outcome = step.refusal ? refuse(step) : step.live ? rehearse(step) : take_signals(step);
  outcome.batch = slice.batch;
  outcome.replay = slice.replay;
  // The ledger has the records already.
  for (Rejection& rejection : outcome.rejections) rejection.text.clear();
  site_->log.ask(Append{{ledger_record(RecordKind::Outcome, outcome, service_.clock())}});
  return true;
}

void StepWriter::learn_from_witness(const ReadyStep& step, const Store& store,
                                    const std::function<void(Carriage)>& take) {
  if (!step.witness || informed_.contains(step.live)) return;
  gather_legacy(*step.witness->store.get(), store, 0, site_->storage.ledger->failures().oldest(), {}, take);
  informed_.insert(step.live);
}

WriteHead StepWriter::rehearse(const ReadyStep& step) {
  std::shared_ptr<Sandbox>& sandbox = sandboxes_[step.live];
  if (!sandbox)
    sandbox = std::make_shared<Sandbox>(*site_, step.live->actor.ask(TakeImage()), service_.settings.engine);
  learn_from_witness(step, sandbox->store, [&](const Carriage& stamps) {
    plan_carriage(*sandbox->bench, stamps, {}, service_.clock());
    sandbox->commit();
  });
  Plan plan = plan_write(*sandbox->bench, *step.slice, service_.clock());
  sandbox->commit();
  WriteHead head;
  head.counts = plan.head.counts;
  head.rejections = std::move(plan.head.rejections);
  return head;
}

/// Signals have a log of their own, so a kill may come between their append and the step's. The retry key
/// makes the second attempt add nothing.
WriteHead StepWriter::take_signals(const ReadyStep& step) const {
  const Slice& slice = *step.slice;
  const SignalBatch batch{.mapping = slice.rules.mapping,
                          .arrived = slice.batch.arrived,
                          .retry_key = tracking_id(*site_->storage.log, slice.batch.id),
                          .limits = slice.rules.limits,
                          .is_dry_run = slice.replay.is_dry_run};
  SignalsTaken taken = protocol::take_signals(*site_, batch, step.records);
  WriteHead head;
  head.counts = taken.counts;
  head.rejections = std::move(taken.rejections);
  return head;
}

}  // namespace skua::api
