#include "core/sinks/follower.hpp"

#include "core/engine/write_record.hpp"

namespace skua {
namespace {

// A batch ends at either, so that no other snapshot or live change waits long for it.
constexpr size_t kBatchItems = 8192;
constexpr size_t kBatchBytes = size_t{4} << 20;

/// About how much of an item a mirror must look at.
size_t weight(const ItemPtr& before, const ItemPtr& after) {
  if (!after) return 0;
  const bool may_share = before && before->head.same_as(after->head);
  size_t bytes = after->head.bytes().size();
  for (size_t i = 0; i < after->offers.size(); ++i) {
    const bool is_shared =
        may_share && i < before->offers.size() && before->offers[i].same_as(after->offers[i]);
    if (!is_shared) bytes += after->offers[i].bytes().size();
  }
  return bytes;
}

/// Whether two versions differ in no more than stamps.
bool look_alike(const ItemPtr& one, const ItemPtr& other) {
  return one && other && one->changed == other->changed && one->clock == other->clock && one->id == other->id;
}

}  // namespace

Follower::Follower(Mirror& mirror, SnapshotNo snapshot, const Store& store, Log& log,
                   std::function<Schemas()> schemas)
    : mirror_(mirror),
      snapshot_(snapshot),
      store_(store),
      log_(log),
      schemas_(std::move(schemas)),
      through_(store.sequence()) {
  const Mirror::Copy copy = mirror_.open(snapshot_, schemas_());
  cursor_ = copy.cursor;
  // A cursor past the log's end means that the data folder was replaced by an older copy.
  if (!cursor_ || *cursor_ > log_.last()) {
    scans_.push_back({copy.is_empty ? Scan::Aim::Load : Scan::Aim::Repair});
    return;
  }
  // The mirror has these versions, unless a record after the cursor names them. The log is never behind the
  // store, so its end must be read after them.
  for (const ItemType type : kItemTypes) {
    std::vector<ItemPtr>& items = given_[type];
    for (size_t asked = 0; items.size() == asked; asked += kBatchItems) {
      std::ranges::move(store_.range(type, asked, kBatchItems), std::back_inserter(items));
    }
  }
  through_ = std::max(through_, *cursor_);
  last_missed_ = log_.last();
  unread_after_ = cursor_;
}

std::optional<Sequence> Follower::position() const {
  const bool is_rebuilding = !scans_.empty() && scans_.front().aim <= Scan::Aim::Repair;
  const bool has_missed = unread_after_ || !missed_.empty() || !missed_part_.numbers.empty() ||
                          !std::ranges::all_of(missed_deletes_.values, &std::set<std::string>::empty);
  return is_rebuilding || has_missed ? std::nullopt : std::optional(through_);
}

uint64_t Follower::behind() const {
  if (position()) return 0;
  uint64_t items = missed_.size() + missed_part_.numbers.size();
  if (scans_.empty() || scans_.front().aim > Scan::Aim::Repair) return items;
  for (const ItemType type : kItemTypes) items += store_.count(type);
  return items - std::min(items, scans_.front().findings.compared);
}

ItemPtr& Follower::given(ItemType type, ItemNo number) {
  if (given_[type].size() <= number) given_[type].resize(size_t{number} + 1);
  return given_[type][number];
}

MirrorBatch Follower::new_batch(ItemType type) const {
  return {snapshot_, type, schemas_()[type], store_.categories()};
}

void Follower::write(const MirrorBatch& batch) {
  if (const std::optional<Sequence> reached = position()) {
    cursor_ = reached;
  } else if (!scans_.empty() && scans_.front().aim <= Scan::Aim::Repair) {
    cursor_.reset();
  }
  mirror_.write(batch, cursor_);
}

bool Follower::take(Backlog::Part& part) {
  const std::vector<ItemPtr> items = store_.get(part.type, part.numbers);
  MirrorBatch batch = new_batch(part.type);
  size_t taken = 0;
  for (size_t bytes = 0; taken < items.size() && bytes < kBatchBytes; ++taken) {
    const ItemPtr& after = items[taken];
    ItemPtr before = std::exchange(given(part.type, part.numbers[taken]), after);
    if (look_alike(before, after)) continue;
    if (before && (!after || before->id != after->id)) {
      // Its tombstone expired before the mirror heard of the deletion.
      if (before->exists && !exists(store_.find(part.type, before->id)))
        batch.changes.push_back({before->id, nullptr, nullptr});
      before = nullptr;
    }
    bytes += weight(mirror_.rewrites_items() ? nullptr : before, after);
    if (after) batch.changes.push_back({after->id, std::move(before), after});
  }
  // Once it has caught up, an item that it was never given is new.
  batch.all_new = position() && std::ranges::all_of(batch.changes, [](const ItemChange& change) {
                    return !change.before && exists(change.after);
                  });
  part.numbers.erase(part.numbers.begin(), part.numbers.begin() + taken);
  if (part.numbers.empty()) through_ = std::max(through_, part.through.value_or(0));
  if (!batch.changes.empty()) write(batch);
  return part.numbers.empty();
}

void Follower::skip_to(Sequence settled) {
  if (!position()) return;
  if (store_.sequence() <= through_) through_ = std::max(through_, settled);
  if (cursor_ != through_) write(new_batch(ItemType::Product));
}

void Follower::check(bool mends, bool counts_pending, Reply<Findings> reply) {
  scans_.push_back({mends ? Scan::Aim::Mend : Scan::Aim::Report, counts_pending, std::move(reply)});
}

void Follower::abandon_checks(const Problem& problem) {
  for (; !scans_.empty() && scans_.back().aim > Scan::Aim::Repair; scans_.pop_back())
    scans_.back().reply(problem);
}

void Follower::work() {
  const bool was_behind = !position();
  if (unread_after_) {
    read_missed();
  } else if (!missed_part_.numbers.empty() || !missed_.empty()) {
    if (missed_part_.numbers.empty()) missed_part_ = missed_.take(kBatchItems);
    take(missed_part_);
  } else if (!std::ranges::all_of(missed_deletes_.values, &std::set<std::string>::empty)) {
    remove_missed();
  } else if (!scans_.empty()) {
    advance(scans_.front());
  }
  if (was_behind) skip_to(0);
}

void Follower::read_missed() {
  const Sequence after = *unread_after_;
  const std::vector<LogRecord> records = log_.read({.after = after, .snapshot = snapshot_});
  if (log_.trimmed() > after && store_.sequence() > after) {
    is_overtaken_ = true;
    unread_after_.reset();
    given_ = {};
    missed_ = {};
    missed_deletes_ = {};
    scans_.push_front({Scan::Aim::Repair});
    return;
  }
  for (const LogRecord& record : records) {
    if (record.kind != RecordKind::Write) continue;
    const ItemType type = decode<WriteHead>(record.head).type;
    for_each_entry(record.body, [&](uint32_t /*index*/, const Entry& entry) {
      if (!entry.has(Entry::kDelta | Entry::kClock)) return true;
      given(type, entry.number) = nullptr;
      missed_.add(type, {&entry.number, 1});
      if (entry.has(Entry::kDeletes)) missed_deletes_[type].emplace(entry.id);
      return true;
    });
  }
  const bool has_more = !records.empty() && records.back().sequence < last_missed_;
  unread_after_ = has_more ? std::optional(records.back().sequence) : std::nullopt;
}

/// Covers the deleted items whose tombstones have expired, so that no number leads to them.
void Follower::remove_missed() {
  const ItemType type =
      *std::ranges::find_if(kItemTypes, [&](ItemType t) { return !missed_deletes_[t].empty(); });
  MirrorBatch batch = new_batch(type);
  for (std::set<std::string>& ids = missed_deletes_[type];
       !ids.empty() && batch.changes.size() < kBatchItems;) {
    std::string id = std::move(ids.extract(ids.begin()).value());
    if (!store_.find(type, id)) batch.changes.push_back({std::move(id), nullptr, nullptr});
  }
  if (!batch.changes.empty()) write(batch);
}

void Follower::advance(Scan& scan) {
  if (scan.type == kItemTypes.size()) {
    scan.reply(std::move(scan.findings));
    scans_.pop_front();
    return;
  }
  const ItemType type = kItemTypes.at(scan.type);
  if (!schemas_()[type] || (!scan.next && scan.aim == Scan::Aim::Load)) {
    ++scan.type;
    scan.next = 0;
  } else if (scan.next) {
    scan_items(scan, type);
  } else {
    scan_ids(scan, type);
  }
}

void Follower::scan_items(Scan& scan, ItemType type) {
  const std::vector<ItemPtr> items = store_.range(type, *scan.next, kBatchItems);
  if (items.empty()) return scan.next.reset();
  MirrorBatch batch = new_batch(type);
  batch.all_new = scan.aim == Scan::Aim::Load;
  std::vector<bool> counts;
  for (size_t i = 0, bytes = 0; i < items.size() && bytes < kBatchBytes; ++i) {
    const ItemPtr& item = items[i];
    ItemPtr& known = given(type, (*scan.next)++);
    if (exists(item)) ++scan.findings.compared;
    // In a load, an item that is known has already gone as a live change.
    if (!item || (batch.all_new && (known || !item->exists))) continue;
    counts.push_back(scan.counts_pending || look_alike(known, item));
    if (scan.aim != Scan::Aim::Report) known = item;
    bytes += weight(nullptr, item);
    batch.changes.push_back({item->id, nullptr, item});
  }
  if (!batch.all_new && !batch.changes.empty()) {
    const std::vector<std::optional<Mismatch>> mismatches = mirror_.compare(batch);
    std::vector<ItemChange> compared = std::exchange(batch.changes, {});
    for (size_t i = 0; i < compared.size(); ++i) {
      if (!mismatches[i]) continue;
      if (counts[i]) scan.findings.add({snapshot_, type, compared[i].id, *mismatches[i]});
      batch.changes.push_back(std::move(compared[i]));
    }
  }
  if (scan.aim != Scan::Aim::Report && !batch.changes.empty()) write(batch);
}

void Follower::scan_ids(Scan& scan, ItemType type) {
  const std::vector<std::string> ids = mirror_.ids(snapshot_, type, scan.last_id);
  if (ids.empty()) {
    ++scan.type;
    scan.next = 0;
    return scan.last_id.reset();
  }
  scan.last_id = ids.back();
  MirrorBatch batch = new_batch(type);
  for (const std::string& id : ids) {
    // An item with a tombstone was compared under its number.
    if (store_.find(type, id)) continue;
    scan.findings.add({snapshot_, type, id, Mismatch::Extra});
    batch.changes.push_back({id, nullptr, nullptr});
  }
  if (scan.aim != Scan::Aim::Report && !batch.changes.empty()) write(batch);
}

}  // namespace skua
