#include "protocol/feeds.hpp"

#include <fmt/format.h>

namespace skua::protocol {
namespace {

std::shared_ptr<const Store> store_of(const Site& site, const Snapshot& snapshot) {
  constexpr Micros kPatience = 30 * kSecond;
  const LiveSnapshotPtr live = site.snapshots.find(snapshot.number).value_or(nullptr);
  if (live && live->stored.has(0, kPatience)) return live->store.get();
  throw Problem(Fault::Unavailable, "loading",
                fmt::format("the snapshot {} is still loading; try again", snapshot_id(snapshot.number)));
}

feeds::Source source_of(const Site& site) {
  const SiteViewPtr view = site.view.get();
  feeds::Source source = feeds::Source::nothing();
  if (const Snapshot* places = view->active(SnapshotType::Place))
    source.frame.regions = store_of(site, *places)->regions();
  if (const Snapshot* products = view->active(SnapshotType::Product)) {
    source.snapshot = products->number;
    source.store = store_of(site, *products);
    source.sequence = source.store->sequence();
    source.frame.tree = source.store->categories();
    source.frame.schema = view->schemas(*products)[ItemType::Product];
  }
  return source;
}

}  // namespace

// With the log's id in the prefix, two servers that share a bucket never sweep each other's files.
Feeds::Feeds(Site& site, const Registry& registry, const Clock& clock)
    : cutter(site.storage.log, clock, [&site] { return source_of(site); }),
      warehouse(registry.objects, registry.parquet,
                fmt::format("feeds/{}/{}/", site.name, site.storage.log->id())),
      site_(site) {}

std::shared_ptr<const feeds::Partners> Feeds::partners() {
  const std::lock_guard lock(mutex_);
  if (const auto documents = site_.view.get()->settings(); documents != documents_) {
    partners_ = std::make_shared<feeds::Partners>(feeds::partners_in(*documents));
    documents_ = documents;
  }
  return partners_;
}

feeds::PartnerPtr Feeds::find(std::string_view name) {
  const auto all = partners();
  const auto found = all->find(name);
  return found == all->end() ? nullptr : found->second;
}

feeds::DeskPtr Feeds::desk(const feeds::Partner& partner) {
  const std::lock_guard lock(mutex_);
  feeds::DeskPtr& desk = desks_[partner.id];
  if (!desk) desk = std::make_shared<feeds::Desk>(site_.storage.notebook, partner.id);
  return desk;
}

void Feeds::forget(const feeds::Partner& partner) {
  desk(partner)->close();
  const std::lock_guard lock(mutex_);
  desks_.erase(partner.id);
}

void Feeds::forget_desks() {
  const std::lock_guard lock(mutex_);
  desks_.clear();
}

size_t Feeds::sweep(Micros now, Micros grace) {
  const auto listed = [&] {
    feeds::Ids keys;
    const auto all = partners();
    for (const auto& [name, partner] : *all) desk(*partner)->publication()->add_keys(keys);
    return keys;
  };
  return warehouse.sweep(listed, now, grace);
}

}  // namespace skua::protocol
