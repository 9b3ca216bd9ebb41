#include <fmt/format.h>

#include "api/routes.hpp"
#include "core/engine/guard.hpp"
#include "core/site/copy.hpp"

namespace skua::api {
namespace {

/// How many times kPatience an activation waits for the index.
constexpr int kIndexWaits = 20;

const Snapshot& named(const Call& call) { return call.view->snapshot(call.path("id")); }

void write_snapshot(JsonWriter& out, const Call& call, const Snapshot& snapshot) {
  out.begin_object().member("id", snapshot_id(snapshot.number)).member("name", snapshot.name);
  out.member("type", name_of(snapshot.type)).member("state", name_of(snapshot.state));
  out.member("createdAt", format_time(snapshot.created));
  const auto for_each_held = [&](std::string_view name, auto&& value_of) {
    out.key(name).begin_object();
    for (const ItemType type : kItemTypes) {
      if (snapshot.collections[type] != 0) out.member(name_of(type), value_of(type));
    }
    out.end_object();
  };
  for_each_held("collections", [&](ItemType type) { return collection_id(snapshot.collections[type]); });
  const auto store = snapshot.state == SnapshotState::Archive ? nullptr : call.open(snapshot)->store.get();
  for_each_held("counts",
                [&](ItemType type) { return store ? store->count(type) : snapshot.archived_counts[type]; });
  out.end_object();
}

Response describe(Call& call, SnapshotNo number) {
  call.refresh_view();
  JsonWriter out;
  write_snapshot(out, call, call.view->snapshot(number));
  return {out.take()};
}

Snapshot read_snapshot(const Json& body, const SiteView& view) {
  Snapshot snapshot;
  snapshot.name = name_in(body);
  const std::string_view type = body.at("type").as_string();
  if (type != "product" && type != "place") {
    throw invalid("type", fmt::format("'type' must be product or place, not {}", quoted(type)));
  }
  snapshot.type = type == "product" ? SnapshotType::Product : SnapshotType::Place;
  const Json& collections = body.at("collections").as_object();
  collections.allow_only({"product", "category", "content", "region"});
  for (const Json& member : collections) {
    if (!member.is_null())
      snapshot.collections[parse_item_type(member.key)] = view.collection(member.as_string()).number;
  }
  check_collections(view, snapshot);
  return snapshot;
}

Response create(Call& call) {
  const Json& body = call.json();
  body.allow_only({"name", "type", "collections", "from"});
  CreateSnapshot message{read_snapshot(body, *call.view), std::make_shared<Image>()};
  message.snapshot.missed_from = call.site->ticks.take();
  if (const Json* from = body.optional("from")) {
    const Snapshot source = call.view->snapshot(from->as_string());
    if (source.type != message.snapshot.type) {
      throw invalid("from",
                    fmt::format("{} is a {} snapshot", snapshot_id(source.number), name_of(source.type)));
    }
    Image image = call.open(source)->actor.ask(TakeImage());
    call.refresh_view();
    *message.items =
        copy_image(std::move(image), call.view->schemas(source), call.view->schemas(message.snapshot));
  }
  return describe(call, call.site->actor.ask(std::move(message)));
}

Response list(Call& call) {
  return page_of(call, "snapshots", call.view->snapshots(),
                 [&](JsonWriter& out, SnapshotNo /*number*/, const Snapshot& snapshot) {
                   write_snapshot(out, call, snapshot);
                 });
}

Response get(Call& call) { return describe(call, named(call).number); }

/// Refuses to put `next`, or nothing if it is nullptr, in place of the active snapshot if too much would go.
void guard_switch(const Call& call, const Snapshot& active, const Snapshot* next) {
  if (call.parameters.flag("force") || &active == next) return;
  const int percent = call.service.settings.engine.max_drop_percent;
  const auto before = call.open(active)->store.get();
  const auto after =
      next != nullptr ? call.open(*next)->store.get() : std::make_shared<Store>(call.site->names);
  if (active.type == SnapshotType::Product) {
    const RegionsPtr regions = call.regions();
    guard_drop("products", before->count(ItemType::Product), after->count(ItemType::Product), percent);
    guard_drop("store offers", count_offers(*before, *regions), count_offers(*after, *regions), percent);
  } else if (const Snapshot* holder = call.view->active(SnapshotType::Product)) {
    const auto products = call.open(*holder)->store.get();
    guard_drop("store offers", count_offers(*products, *before->regions()),
               count_offers(*products, *after->regions()), percent);
  }
}

void await_index(const Call& call, const Snapshot& snapshot) {
  const LiveSnapshotPtr live = call.open(snapshot);
  live->wants_index = true;
  live->actor.send(Reconsider());
  const Sequence written = live->store.get()->sequence();
  for (int waits = 0; !live->indexed.has(written, kPatience); ++waits) {
    if (waits == kIndexWaits || call.open(snapshot) != live) {
      throw Problem(Fault::Unavailable, "indexing", "the snapshot's index is not yet current; try again");
    }
  }
}

Response move(Call& call, SnapshotState state) {
  const Snapshot& snapshot = named(call);
  check_move(snapshot, state);
  MoveSnapshot message{snapshot.number, state, std::nullopt};
  if (state != SnapshotState::Complete) {
    const Snapshot* active = call.view->active(snapshot.type);
    message.expected_active = active != nullptr ? active->number : 0;
    if (state == SnapshotState::Active) {
      if (active != nullptr) guard_switch(call, *active, &snapshot);
      await_index(call, snapshot);
    } else if (active == &snapshot) {
      guard_switch(call, snapshot, nullptr);
    }
  }
  call.site->actor.ask(message);
  return describe(call, message.snapshot);
}

Response complete(Call& call) { return move(call, SnapshotState::Complete); }
Response archive(Call& call) { return move(call, SnapshotState::Archive); }

Response activate(Call& call) {
  if (call.parameters.flag("carry"))
    throw invalid("carry", "activation carries no writes over, so 'carry' must be false");
  return move(call, SnapshotState::Active);
}

Response drop(Call& call) {
  call.site->actor.ask(DropSnapshot{named(call).number});
  return object_with("id", call.path("id"));
}

}  // namespace

Routes snapshot_routes() {
  constexpr Scopes kLook = scope::kRead | scope::kIngest;
  constexpr std::string_view kAll = "/streaming-snapshot/v1/{site}/snapshots";
  constexpr std::string_view kOne = "/streaming-snapshot/v1/{site}/snapshots/{id}";
  return {{"POST", kAll, scope::kAdmin, create},
          {"GET", kAll, kLook, list, Accepts{"limit", "cursor"}},
          {"GET", kOne, kLook, get},
          {"DELETE", kOne, scope::kAdmin, drop},
          {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/complete", scope::kAdmin, complete},
          {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/activate", scope::kAdmin, activate,
           Accepts{"force", "carry"}},
          {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/archive", scope::kAdmin, archive,
           Accepts{"force"}}};
}

}  // namespace skua::api
