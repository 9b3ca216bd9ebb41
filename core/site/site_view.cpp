#include "core/site/site_view.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/base/archive.hpp"
#include "core/base/problem.hpp"
#include "core/mapping/library.hpp"

namespace skua {
namespace {

/// The number in an id such as `s12`, or 0. Whatever follows it is ignored.
uint32_t number_in(std::string_view id) {
  uint32_t number = 0;
  if (!id.empty()) std::from_chars(id.begin() + 1, id.end(), number);
  return number;
}

bool consume(std::string_view& key, std::string_view prefix) {
  if (!key.starts_with(prefix)) return false;
  key.remove_prefix(prefix.size());
  return true;
}

Problem unknown(std::string_view kind, std::string_view id) {
  return {Fault::NotFound, fmt::format("unknown_{}", kind),
          fmt::format("there is no {} {}", kind, quoted(id))};
}

/// Replaces a shared value by a copy that may be changed, the first time only.
template <class T>
T& writable(std::shared_ptr<const T>& shared, std::shared_ptr<T>& copy) {
  if (!copy) shared = copy = std::make_shared<T>(*shared);
  return *copy;
}

template <class Map>
void put_or_erase(Map& map, const typename Map::key_type& key, std::string_view value) {
  if (value.empty()) {
    map.erase(key);
  } else {
    map[key] = decode<typename Map::mapped_type>(value);
  }
}

}  // namespace

bool is_site_name(std::string_view name) {
  return !name.empty() && name.size() <= 24 && name.front() >= 'a' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string_view::npos;
}

SiteView SiteView::with(const Documents& change, Names& names) const {
  SiteView next = *this;
  std::map<CollectionNo, std::shared_ptr<Schema>> schemas;
  std::shared_ptr<std::map<std::string, Client, std::less<>>> clients;
  std::shared_ptr<Documents> settings;
  std::shared_ptr<mapping::Library> library;
  JsonDocument json;
  // In key order, a collection comes before its definitions.
  for (const auto& [whole_key, value] : change) {
    std::string_view key = whole_key;
    if (consume(key, Collection::kKey)) {
      put_or_erase(next.collections_, number_in(key), value);
      if (value.empty()) continue;
      Collection& collection = next.collections_[number_in(key)];
      if (static_cast<size_t>(collection.type) >= kItemTypes.size())
        throw Problem(Fault::Damaged, "damaged", "a stored collection is of an unknown item type");
      const auto old = collections_.find(collection.number);
      collection.schema =
          old != collections_.end() ? old->second.schema : std::make_shared<Schema>(collection.type);
    } else if (consume(key, Collection::kPropertyKey)) {
      const auto owner = next.collections_.find(number_in(key));
      if (owner == next.collections_.end()) continue;
      Schema& schema = writable(owner->second.schema, schemas[owner->first]);
      const std::string_view name = key.substr(key.find('/') + 1);
      schema.remove(name);
      if (value.empty()) continue;
      Property property = parse_definition(name, json.parse(value), schema.item_type());
      property.number = names.intern(NameKind::Property, name);
      schema.put(std::move(property));
    } else if (consume(key, Snapshot::kKey)) {
      put_or_erase(next.snapshots_, number_in(key), value);
    } else if (consume(key, Client::kKey)) {
      put_or_erase(writable(next.clients_, clients), std::string(key), value);
    } else if (consume(key, mapping::Library::kKey)) {
      if (!library) next.mappings_ = library = std::make_shared<mapping::Library>(mappings());
      library->apply(key, value);
    } else if (value.empty()) {
      writable(next.settings_, settings).erase(whole_key);
    } else {
      writable(next.settings_, settings)[whole_key] = value;
    }
  }
  return next;
}

const Collection& SiteView::collection(CollectionNo number) const {
  const auto found = collections_.find(number);
  if (found == collections_.end()) throw unknown("collection", collection_id(number));
  return found->second;
}

const Collection& SiteView::collection(std::string_view id) const {
  if (collection_id(number_in(id)) != id) throw unknown("collection", id);
  return collection(number_in(id));
}

const Snapshot& SiteView::snapshot(SnapshotNo number) const {
  const auto found = snapshots_.find(number);
  if (found == snapshots_.end()) throw unknown("snapshot", snapshot_id(number));
  return found->second;
}

const Snapshot& SiteView::snapshot(std::string_view id) const {
  if (snapshot_id(number_in(id)) != id) throw unknown("snapshot", id);
  return snapshot(number_in(id));
}

const Snapshot* SiteView::active(SnapshotType type) const {
  const auto found = std::find_if(snapshots_.rbegin(), snapshots_.rend(), [type](const auto& entry) {
    return entry.second.type == type && entry.second.state == SnapshotState::Active;
  });
  return found != snapshots_.rend() ? &found->second : nullptr;
}

const Snapshot& SiteView::holder(ItemType type, std::optional<std::string_view> id) const {
  const Snapshot* found = id ? &snapshot(*id) : active(holder_of(type));
  if (found == nullptr) {
    throw Problem(Fault::Conflict, "no_active_snapshot",
                  fmt::format("the site has no active {} snapshot; activate one, or import a file",
                              name_of(holder_of(type))));
  }
  if (found->collections[type] == 0) {
    throw invalid("itemType", fmt::format("the snapshot {} has no {} collection", snapshot_id(found->number),
                                          name_of(type)));
  }
  return *found;
}

Schemas SiteView::schemas(const Snapshot& snapshot) const {
  Schemas schemas;
  for (const ItemType type : kItemTypes) {
    if (snapshot.collections[type] != 0) schemas[type] = collection(snapshot.collections[type]).schema;
  }
  return schemas;
}

const mapping::Library& SiteView::mappings() const {
  static const mapping::Library kNone;
  return mappings_ ? *mappings_ : kNone;
}

mapping::MappingPtr SiteView::mapping(std::string_view reference) const {
  return mappings().find(reference).compiled();
}

uint32_t SiteView::take_number(std::string_view kind, Documents& change) const {
  const std::string key = fmt::format("last/{}", kind);
  const auto last = settings_->find(key);
  const uint32_t number = (last == settings_->end() ? 0 : decode<uint32_t>(last->second)) + 1;
  change[key] = encode(number);
  return number;
}

}  // namespace skua
