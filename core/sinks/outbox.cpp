#include "core/sinks/outbox.hpp"

#include <absl/container/btree_map.h>
#include <fmt/format.h>

#include "core/base/give_way.hpp"
#include "core/engine/render.hpp"

namespace skua {
namespace {

constexpr size_t kOutboxDeltas = 16'384;
constexpr size_t kOutboxBytes = size_t{4} << 20;

JsonWriter& begin_change(JsonWriter& out, ItemType type, std::string_view id, std::string_view op) {
  return out.begin_object().member("itemType", name_of(type)).member("id", id).member("op", op);
}

}  // namespace

void Outbox::add_value(std::string_view object, bool is_for_all) {
  const size_t key_end = text_.size();
  text_.append(opening_).append(object.substr(1));
  cuts_.push_back({key_end, text_.size(), is_for_all});
}

void Outbox::add(ItemType type, std::string_view id, std::string_view object) {
  const size_t start = text_.size();
  text_.append(site_).append(1, '/').append(name_of(type)).append(1, '/').append(id);
  if (text_.size() - start + opening_.size() + object.size() <= max_bytes_) return add_value(object);
  JsonWriter out;
  add_value(begin_change(out, type, id, "reload").end_object().take());
}

void Outbox::add_notice(std::string_view op) {
  text_.append(site_);
  add_value(fmt::format(R"({{"op":"{}"}})", op), true);
}

bool Outbox::send_to(Publisher& publisher) {
  if (cuts_.empty()) return false;
  std::vector<Publisher::Message> messages;
  messages.reserve(cuts_.size());
  const std::string_view text = text_;
  for (size_t start = 0; const Cut& cut : cuts_) {
    messages.push_back({text.substr(start, cut.key_end - start),
                        text.substr(cut.key_end, cut.end - cut.key_end), cut.is_for_all});
    start = cut.end;
  }
  publisher.add(messages);
  text_.clear();
  cuts_.clear();
  return true;
}

DeltaCursor Outbox::add_deltas(Log& log, const DeltaCursor& from) {
  struct Written {
    ItemType type;
    std::string id;
    size_t end;
  };
  std::vector<Written> deltas;
  const auto note = [&](const DeltaCursor& /*after*/, ItemType type, const Entry& entry) {
    give_way(deltas.size(), 256);
    deltas.push_back({type, std::string(entry.id), page_.size()});
  };
  const DeltaCursor next = write_deltas(
      page_, log, names_,
      {.from = from, .snapshot = {}, .limit = kOutboxDeltas, .max_bytes = kOutboxBytes, .written = note});
  const std::string page = page_.take();
  // A bracket or a comma comes before each.
  for (size_t start = 1; const Written& delta : deltas) {
    add(delta.type, delta.id, std::string_view(page).substr(start, delta.end - start));
    start = delta.end + 1;
  }
  return next;
}

bool Outbox::add_states(const Store& store, ItemType type, const Regions& regions, ItemNo& next) {
  const CategoryTreePtr categories = store.categories();
  JsonWriter out;
  for (;;) {
    const std::vector<ItemPtr> items = store.range(type, next, kBlockSlots);
    for (const ItemPtr& item : items) {
      if (text_.size() >= kOutboxBytes) return true;
      give_way(next++, 256);
      if (!item) continue;
      begin_change(out, type, item->id, exists(item) ? "state" : "delete").key("changes");
      exists(item) ? write_item(out, *item, type, *categories, regions, names_) : void(out.null());
      add(type, item->id, out.end_object().take());
    }
    if (items.size() < kBlockSlots) return false;
  }
}

Findings find_unpublished(Log& log, const Names& names, DeltaCursor from, const ByType<SnapshotNo>& holders) {
  struct Span {
    bool existed;
    bool exists;
  };
  absl::btree_map<std::pair<ItemType, std::string>, Span> changed;
  const auto note = [&](const DeltaCursor& /*after*/, ItemType type, const Entry& entry) {
    changed.try_emplace({type, std::string(entry.id)}, Span{!entry.has(Entry::kCreates), false})
        .first->second.exists = !entry.has(Entry::kDeletes);
  };
  for (const Sequence last = log.last(); from.sequence <= last;) {
    JsonWriter out;
    from = write_deltas(out, log, names,
                        {.from = from, .snapshot = {}, .limit = kOutboxDeltas, .written = note});
  }
  Findings findings;
  findings.compared = changed.size();
  for (const auto& [item, span] : changed) {
    if (!span.existed && !span.exists) continue;
    const Mismatch present = span.existed ? Mismatch::Different : Mismatch::Missing;
    findings.add({holders[item.first], item.first, item.second, span.exists ? present : Mismatch::Extra});
  }
  return findings;
}

}  // namespace skua
