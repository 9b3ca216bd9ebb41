#include "protocol/failed_signals.hpp"

#include "core/batches/failures.hpp"

namespace skua::protocol {
namespace {

/// What is left of a part, packed, once the records that match have gone. Their positions go to `erased`.
std::string without(const std::string& packed, const std::function<bool(std::string_view)>& matches,
                    std::vector<uint64_t>& erased) {
  FailedRecords part = unpack(packed);
  std::erase_if(part.records, [&](const FailedRecord& record) {
    if (!matches(record.text)) return false;
    erased.push_back(record.position);
    return true;
  });
  return erased.empty() ? packed : pack(part.records);
}

/// Empties the rejected signals that match in an Outcome's head, and says if there were any. They keep their
/// places, since later records count on those. A replay's have no text to match, so all lose their id and
/// error.
bool blank_out(std::string& encoded, const std::function<bool(std::string_view)>& matches) {
  auto head = decode<WriteHead>(encoded);
  if (!head.batch.is_signals) return false;
  bool has_changed = false;
  const FailedRecords rejected = unpack(head.packed_rejections);
  for (const FailedRecord& record : rejected.records) {
    Rejection& rejection = head.rejections.emplace_back(record.whole());
    const bool is_replayed = head.replay.replay != 0;
    if (is_replayed ? record.message == "erased" : !matches(record.text)) continue;
    rejection.id.clear();
    rejection.message = "erased";
    if (!is_replayed) rejection.text = "{}";
    has_changed = true;
  }
  if (has_changed) encoded = encode(head);
  return has_changed;
}

}  // namespace

void keep_failed_signals(const Site& site, BatchInfo batch, const Counts& counts,
                         std::vector<Rejection> rejections) {
  WriteHead head;
  head.batch = std::move(batch);
  head.batch.is_signals = true;
  head.first_tick = head.batch.id;
  Append append;
  size_t bytes = 0;
  for (Rejection& rejection : rejections) {
    head.ends_batch = &rejection == &rejections.back();
    bytes += head.rejections.emplace_back(std::move(rejection)).text.size();
    if (!head.ends_batch && head.rejections.size() < Slice::kMaxRecords && bytes < Slice::kMaxBytes) continue;
    if (head.ends_batch) head.counts = counts;
    append.records.push_back(ledger_record(RecordKind::Outcome, head, head.batch.arrived));
    head.rejections.clear();
    bytes = 0;
  }
  if (!append.records.empty()) site.log.ask(std::move(append));
}

uint64_t erase_failed_signals(const Site& site, ObjectStore& objects, Micros now,
                              const std::function<bool(std::string_view text)>& matches) {
  constexpr size_t kAll = std::numeric_limits<int64_t>::max();
  Failures& failures = site.storage.ledger->failures();
  uint64_t total = 0;
  for (const Tick batch :
       failures.batches({.type = std::string(kSignalsType)}, Failures::Status::Failed, 0, kAll)) {
    std::map<Sequence, std::string> parts;
    Append discards;
    for (const Sequence number : failures.parts({.batches = {batch}}, 0, kAll)) {
      const std::optional<StoredPart> part = failures.part(number);
      if (!part) continue;
      Discard discard{{}, number};
      parts[number] = without(packed_records(*part, objects), matches, discard.positions);
      total += discard.positions.size();
      if (!discard.positions.empty())
        discards.records.push_back(ledger_record(RecordKind::Discard, discard, now));
    }
    if (!discards.records.empty()) site.log.ask(std::move(discards));
    // An object also holds the parts that have been settled, whose signals may be anyone's. So the batch
    // comes back to disk, and the object goes.
    const Fate fate = failures.fate(batch).value_or(Fate());
    if (fate.in_objects == 0 || fate.discarded + fate.replayed.received == 0) continue;
    for (const auto& [number, packed] : parts) failures.rewrite(number, packed);
  }
  // The log has them as they came, and those too that were replayed or discarded since.
  site.storage.log->redact(RecordKind::Outcome, [&](std::string& head) { return blank_out(head, matches); });
  while (failures.shrink()) continue;
  if (!failures.litter().empty()) site.scheduler.ask(RunJob{kBatchesArchive});
  return total;
}

}  // namespace skua::protocol
