#include "adapters/opensearch/snapshot_copy.hpp"

#include <fmt/format.h>

#include <span>

#include "core/base/secrets.hpp"
#include "core/site/lineage.hpp"

namespace skua::opensearch {
namespace {

/// Each override and each attribute is one. The default, 10,000, is less than a product may have regions.
constexpr int kMostNestedObjects = 100'000;
constexpr size_t kComparedAtOnce = 1000;

/// The source comes back as it was sent, so no number has been through a double.
bool is_same_source(const Json& stored, const std::string& wanted) {
  const std::string text = JsonWriter().value(stored).take();
  if (text == wanted) return true;
  JsonDocument document;
  return text == JsonWriter().value(document.parse(wanted, kMaxNesting + 8)).take();
}

}  // namespace

Refusals::Refusals(Link& link, SnapshotNo snapshot) : link_(link), snapshot_(snapshot) {
  Client::Scroll scroll(link.client, link.indices.state(),
                        fmt::format(R"({{"query":{{"term":{{"snapshot":{}}}}}}})", snapshot));
  for (const Json* hits = nullptr; !(hits = &scroll.next())->empty();) {
    for (const Json& hit : *hits) {
      const Json& stored = hit.at("_source");
      entries_[{parse_item_type(stored.at("itemType").text), std::string(stored.at("id").text)}] = {
          std::string(stored.at("reason").text), stored.at("time").as_integer()};
    }
  }
}

std::vector<SetAside> Refusals::list(uint64_t first, size_t count) const {
  std::vector<SetAside> rows;
  auto entry = std::next(entries_.begin(), static_cast<ptrdiff_t>(std::min<uint64_t>(first, size())));
  for (; entry != entries_.end() && rows.size() < count; ++entry) {
    const auto& [type, id] = entry->first;
    rows.push_back(
        {snapshot_, std::string(plural_of(type)), {{"id", id}}, entry->second.reason, entry->second.time});
  }
  return rows;
}

void Refusals::note(ItemType type, const std::string& id, const std::string& reason) {
  if (reason.empty() && (entries_.empty() || entries_.erase({type, id}) == 0)) return;
  Action& action = unsaved_.emplace_back();
  action.id = fmt::format("s{}-{}-{}", snapshot_, name_of(type), sha256_hex(id));
  if (reason.empty()) return;
  const Entry& entry = entries_[{type, id}] = {reason, system_time()};
  JsonWriter out;
  out.begin_object().member("snapshot", snapshot_).member("itemType", name_of(type)).member("id", id);
  action.source = out.member("reason", reason).member("time", entry.time).end_object().take();
}

void Refusals::forget_all() {
  while (!entries_.empty()) {
    const auto [type, id] = entries_.begin()->first;
    note(type, id, {});
  }
  flush();
}

void Refusals::flush() {
  link_.bulk.send(link_.indices.state(), unsaved_);
  for (const Action& action : unsaved_) {
    if (!action.refusal.empty()) throw trouble("cannot note an item as set aside: " + action.refusal);
  }
  unsaved_.clear();
}

Mirror::Copy SnapshotCopy::open(const Schemas& schemas) {
  const std::map<std::string, std::string> existing = link_.indices.list();
  Mirror::Copy copy{.cursor = {}, .is_empty = true};
  for (const ItemType type : kItemTypes) {
    const std::string name = link_.indices.of(snapshot_, type);
    if (schemas[type] && existing.contains(name) && adopt(type)) {
      define(schemas[type]);
      copy.is_empty = false;
      continue;
    }
    if (existing.contains(name)) link_.indices.remove(name);
    if (schemas[type]) create(schemas[type]);
  }
  Claim::Position& position = link_.claim.positions()[snapshot_];
  if (std::string now = fingerprint(); now != position.fingerprint) {
    // Every item will be written or compared, and so be refused again if it must.
    refusals_.forget_all();
    position = {{}, std::move(now)};
    link_.claim.save();
  }
  copy.cursor = position.cursor;
  return copy;
}

bool SnapshotCopy::adopt(ItemType type) {
  const std::string name = link_.indices.of(snapshot_, type);
  const Answer answer = link_.client.call("GET", fmt::format("/{}/_mapping", name));
  const Json& mapping = answer.body.root().at(name).at("mappings");
  const Json* meta = mapping.optional("_meta");
  const Json* ours = meta != nullptr ? meta->optional("skua") : nullptr;
  if (ours == nullptr || !are_related_logs(ours->at("log").text, link_.site.log_id)) return false;
  if (ours->at("format").as_integer() > kFormat) throw trouble(name + " is an index of a newer Skua");
  link_.indices.mend(name);
  indices_.emplace(type, Index{name, Layout(ours->at("fields").as_integer(), mapping.find("properties"))});
  return true;
}

void SnapshotCopy::create(const SchemaPtr& schema) {
  Index index{link_.indices.of(snapshot_, schema->item_type()), Layout(link_.most_fields, nullptr)};
  // The limit leaves as much again for fields that the operator adds.
  link_.indices.create(
      index.name,
      fmt::format(R"("settings":{{"mapping.total_fields.limit":{},"mapping.nested_objects.limit":{}}},)"
                  R"("mappings":{{"dynamic":false,"_meta":{{"skua":{{"format":{},"log":"{}","fields":{}}}}},)"
                  R"("properties":{}}})",
                  2 * link_.most_fields, kMostNestedObjects, kFormat, link_.site.log_id, link_.most_fields,
                  index.layout.extend(schema)));
  indices_.emplace(schema->item_type(), std::move(index));
}

void SnapshotCopy::define(const SchemaPtr& schema) {
  Index& index = indices_.at(schema->item_type());
  if (const std::string added = index.layout.extend(schema); !added.empty())
    link_.client.call("PUT", fmt::format("/{}/_mapping", index.name),
                      fmt::format(R"({{"properties":{}}})", added));
}

std::string SnapshotCopy::fingerprint() const {
  std::map<std::string, std::string> existing = link_.indices.list();
  std::string text;
  for (const auto& [type, index] : indices_) text += existing[index.name] + " ";
  return text;
}

bool SnapshotCopy::is_intact() {
  link_.claim.keep_alive();
  return fingerprint() == link_.claim.positions()[snapshot_].fingerprint;
}

void SnapshotCopy::write(const MirrorBatch& batch, std::optional<Sequence> cursor) {
  std::optional<Sequence>& stored = link_.claim.positions()[snapshot_].cursor;
  if (stored && !cursor) {
    stored.reset();
    link_.claim.save();
  }
  if (!batch.changes.empty()) write_items(batch);
  if (!cursor) return;
  for (auto& [type, index] : indices_) {
    if (index.needs_refresh) link_.client.refresh(index.name);
    index.needs_refresh = false;
  }
  // Otherwise the cursor follows within seconds: one that lags only makes a restart write some items again.
  if (!std::exchange(stored, cursor) || batch.changes.empty()) link_.claim.save();
}

void SnapshotCopy::write_items(const MirrorBatch& batch) {
  define(batch.schema);
  Index& index = indices_.at(batch.type);
  index.needs_refresh = true;
  DocumentWriter documents(index.layout, *batch.categories, *link_.site.names);
  for (std::span<const ItemChange> rest = batch.changes; !rest.empty();) {
    std::vector<Action> actions;
    for (size_t bytes = 0; actions.size() < rest.size() && bytes < link_.bulk.appetite();) {
      const ItemChange& change = rest[actions.size()];
      actions.push_back({document_id(change.id), exists(change.after) ? documents.write(*change.after) : ""});
      bytes += actions.back().source.size();
    }
    link_.bulk.send(index.name, actions);
    for (size_t i = 0; i < actions.size(); ++i) refusals_.note(batch.type, rest[i].id, actions[i].refusal);
    refusals_.flush();
    rest = rest.subspan(actions.size());
  }
}

std::vector<std::optional<Mismatch>> SnapshotCopy::compare(const MirrorBatch& batch) {
  define(batch.schema);
  const Index& index = indices_.at(batch.type);
  DocumentWriter documents(index.layout, *batch.categories, *link_.site.names);
  const auto mismatch_of = [&](const ItemChange& change, const Json& stored) -> std::optional<Mismatch> {
    if (const Json* error = stored.find("error")) throw trouble(Error(500, error).reason);
    if (refusals_.contains(batch.type, change.id)) return Mismatch::SetAside;
    if (!stored.at("found").as_boolean())
      return exists(change.after) ? std::optional(Mismatch::Missing) : std::nullopt;
    if (!exists(change.after)) return Mismatch::Extra;
    if (is_same_source(stored.at("_source"), documents.write(*change.after))) return std::nullopt;
    return Mismatch::Different;
  };

  std::vector<std::optional<Mismatch>> mismatches;
  while (mismatches.size() < batch.changes.size()) {
    const auto changes = std::span(batch.changes).subspan(mismatches.size());
    const size_t count = std::min(changes.size(), kComparedAtOnce);
    JsonWriter out;
    out.begin_object().key("ids").begin_array();
    for (const ItemChange& change : changes.first(count)) out.value(document_id(change.id));
    const Answer answer =
        link_.client.call("POST", fmt::format("/{}/_mget", index.name), out.end_array().end_object().take());
    const Json& found = answer.body.root().at("docs");
    if (found.size() != count) throw trouble("a reply to _mget lacks some of its documents");
    for (size_t i = 0; const Json& stored : found) mismatches.push_back(mismatch_of(changes[i++], stored));
  }
  return mismatches;
}

std::vector<std::string> SnapshotCopy::ids(ItemType type, bool starts) {
  Index& index = indices_.at(type);
  if (starts || !index.scroll) index.scroll.emplace(link_.client, index.name, R"({"_source":["id"]})");
  std::vector<std::string> ids;
  for (const Json& hit : index.scroll->next()) {
    const std::string_view given = hit.at("_id").text;
    const Json* source = hit.find("_source");
    const Json* own = source != nullptr ? source->find("id") : nullptr;
    ids.emplace_back(own != nullptr && document_id(own->text) == given ? own->text : given);
  }
  return ids;
}

}  // namespace skua::opensearch
