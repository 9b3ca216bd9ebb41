#include "core/feeds/cut.hpp"

#include <algorithm>

#include "core/engine/write_record.hpp"

namespace skua::feeds {
namespace {

/// Calls `visit(ItemType, const Entry&)` for a snapshot's writes after one sequence and up to another, while
/// it returns true. Says whether that was all of them.
bool read_writes(Log& log, SnapshotNo snapshot, Sequence after, Sequence through, auto&& visit) {
  bool goes_on = true;
  while (after < through) {
    const std::vector<LogRecord> records = log.read({.after = after, .snapshot = snapshot});
    if (log.trimmed() > after) return false;
    if (records.empty()) break;
    for (const LogRecord& record : records) {
      if (record.kind != RecordKind::Write || record.sequence > through) continue;
      const ItemType type = decode<WriteHead>(record.head).type;
      for_each_entry(record.body,
                     [&](uint32_t /*index*/, const Entry& entry) { return goes_on = visit(type, entry); });
      if (!goes_on) return false;
    }
    after = records.back().sequence;
  }
  return true;
}

ItemPtr unless_deleted(ItemPtr item) { return exists(item) ? std::move(item) : nullptr; }

/// Reads the whole store, and keeps the blocks that are right.
void scan(Cut& cut, const Store& store) {
  for (size_t index = 0;; ++index) {
    std::vector<ItemPtr> items = store.range(ItemType::Product, index * Cut::kBlockItems, Cut::kBlockItems);
    if (items.empty()) return cut.blocks.resize(index);
    Cut::Block block;
    for (size_t i = 0; i < items.size(); ++i) block[i] = unless_deleted(std::move(items[i]));
    if (index == cut.blocks.size()) cut.blocks.emplace_back();
    if (!cut.blocks[index] || *cut.blocks[index] != block)
      cut.blocks[index] = std::make_shared<const Cut::Block>(std::move(block));
  }
}

}  // namespace

Source Source::nothing() {
  static const Frame kEmpty{std::make_shared<CategoryTree>(), std::make_shared<Regions>(),
                            std::make_shared<Schema>(ItemType::Product)};
  return {0, nullptr, 0, kEmpty};
}

CutPtr Cutter::take() {
  const std::lock_guard lock(mutex_);
  const Source source = source_();
  const bool follows = last_ && source.store && source.store == last_store_.lock();
  const auto cut = follows ? std::make_shared<Cut>(*last_) : std::make_shared<Cut>();
  cut->serial = ++serial_;
  if (!follows) cut->store_serial = serial_;
  cut->time = clock_();
  cut->snapshot = source.snapshot;
  cut->sequence = source.sequence;
  cut->frame = source.frame;
  if (source.store && !(follows && update(*cut, *source.store))) scan(*cut, *source.store);
  last_store_ = source.store;
  return last_ = cut;
}

void Cutter::rest() {
  const std::lock_guard lock(mutex_);
  last_ = nullptr;
}

/// False if the log does not reach back, or holds so much that a scan is quicker.
bool Cutter::update(Cut& cut, const Store& store) const {
  std::vector<ItemNo> numbers;
  const auto note = [&, most = size_t{cut.size()} / 8 + 1024](ItemType type, const Entry& entry) {
    if (type == ItemType::Product) numbers.push_back(entry.number);
    return numbers.size() <= most;
  };
  if (!read_writes(*log_, cut.snapshot, last_->sequence, cut.sequence, note)) return false;
  std::ranges::sort(numbers);
  const std::vector<ItemPtr> items = store.get(ItemType::Product, numbers);
  std::shared_ptr<Cut::Block> open;
  for (size_t i = 0; i < numbers.size(); ++i) {
    ItemPtr item = unless_deleted(items[i]);
    if (cut.at(numbers[i]) == item.get()) continue;
    const size_t index = numbers[i] / Cut::kBlockItems;
    if (cut.blocks.size() <= index) cut.blocks.resize(index + 1, std::make_shared<const Cut::Block>());
    if (cut.blocks[index] != open)
      cut.blocks[index] = open = std::make_shared<Cut::Block>(*cut.blocks[index]);
    (*open)[numbers[i] % Cut::kBlockItems] = std::move(item);
  }
  return true;
}

std::optional<Ids> Cutter::changed_since(Sequence sequence, const Cut& cut) const {
  // Either cut may have writes beyond its sequence, so the log is read to its end.
  const Sequence end = log_->last();
  if (sequence > end) return std::nullopt;
  Ids ids;
  const auto note = [&](ItemType type, const Entry& entry) {
    if (!entry.has(Entry::kDelta | Entry::kClock)) return true;
    if (type != ItemType::Product) return type != ItemType::Category;
    if (!entry.id.empty()) ids.emplace(entry.id);
    if (const Item* item = cut.at(entry.number)) ids.insert(item->id);
    return true;
  };
  if (const Source now = source_(); now.snapshot == cut.snapshot && now.sequence == sequence) {
    // An idle snapshot needs no log, which may have been trimmed past it long ago.
    if (log_->trimmed() > sequence) sequence = log_->trimmed();
  }
  return read_writes(*log_, cut.snapshot, sequence, end, note) ? std::optional(std::move(ids)) : std::nullopt;
}

void for_each_change(const Cut& before, const Cut& after, bool all,
                     const std::function<void(const Item*, const Item*)>& visit) {
  // An item has another number in a rebuilt snapshot, or once it was deleted and has come back.
  absl::flat_hash_map<absl::string_view, const Item*> displaced;
  std::vector<const Item*> arrived;
  const size_t shared = all ? 0 : std::min(before.blocks.size(), after.blocks.size());
  for (size_t index = 0; index < std::max(before.blocks.size(), after.blocks.size()); ++index) {
    if (index < shared && before.blocks[index] == after.blocks[index]) continue;
    for (ItemNo number = index * Cut::kBlockItems; number < (index + 1) * Cut::kBlockItems; ++number) {
      const Item* was = before.at(number);
      const Item* is = after.at(number);
      if (was == is && !all) continue;
      if (was != nullptr && is != nullptr && was->id == is->id) {
        visit(was, is);
        continue;
      }
      if (was != nullptr) displaced[was->id] = was;
      if (is != nullptr) arrived.push_back(is);
    }
  }
  for (const Item* is : arrived) {
    const auto was = displaced.extract(is->id);
    visit(was ? was.mapped() : nullptr, is);
  }
  for (const auto& [id, was] : displaced) visit(was, nullptr);
}

}  // namespace skua::feeds
