#include <fmt/format.h>

#include "api/activation.hpp"
#include "api/routes.hpp"
#include "core/batches/failures.hpp"
#include "core/site/copy.hpp"
#include "core/site/deltas.hpp"
#include "core/site/legacy.hpp"

namespace skua::api {
namespace {

const Snapshot& named_snapshot(const Call& call) { return call.view->snapshot(call.path("id")); }

void write_members(JsonWriter& out, const Call& call, const Snapshot& snapshot) {
  out.member("id", snapshot_id(snapshot.number)).member("name", snapshot.name);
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
}

/// `add` writes further members.
Response describe(Call& call, SnapshotNo number, const std::function<void(JsonWriter&)>& add = {}) {
  call.refresh_view();
  JsonWriter out;
  write_members(out.begin_object(), call, call.view->snapshot(number));
  if (add) add(out);
  return {out.end_object().take()};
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

Response create_snapshot(Call& call) {
  const Json& body = call.json();
  body.allow_only({"name", "type", "collections", "from"});
  CreateSnapshot message{read_snapshot(body, *call.view), std::make_shared<Image>()};
  message.snapshot.live_from = message.snapshot.missed_from = call.site->ticks.take();
  if (const Json* from = body.optional("from")) {
    const Snapshot source = call.view->snapshot(from->as_string());
    if (source.type != message.snapshot.type) {
      throw invalid("from",
                    fmt::format("{} is a {} snapshot", snapshot_id(source.number), name_of(source.type)));
    }
    const Snapshot* last = last_live(*call.view, source.type);
    inherit(message.snapshot, source, last != nullptr && last->number == source.number,
            call.site->storage.ledger->failures().oldest());
    Image image = call.open(source)->actor.ask(TakeImage());
    call.refresh_view();
    *message.items =
        copy_image(std::move(image), call.view->schemas(source), call.view->schemas(message.snapshot));
  }
  return describe(call, call.site->actor.ask(std::move(message)));
}

Response list_snapshots(Call& call) {
  return page_of(call, "snapshots", call.view->snapshots(),
                 [&](JsonWriter& out, SnapshotNo /*number*/, const Snapshot& snapshot) {
                   write_members(out.begin_object(), call, snapshot);
                   out.end_object();
                 });
}

Response get_snapshot(Call& call) { return describe(call, named_snapshot(call).number); }

Response complete(Call& call) {
  const SnapshotNo number = named_snapshot(call).number;
  call.site->actor.ask(MoveSnapshot{number, SnapshotState::Complete, std::nullopt});
  return describe(call, number);
}

Response archive(Call& call) {
  const Snapshot& snapshot = named_snapshot(call);
  const Snapshot* active = call.view->active(snapshot.type);
  const bool force = call.parameters.flag("force");
  if (active == &snapshot) {
    Activation(call, active, nullptr, false).run(force);
  } else {
    call.site->actor.ask(
        MoveSnapshot{snapshot.number, SnapshotState::Archive, active != nullptr ? active->number : 0});
  }
  return describe(call, snapshot.number);
}

Response activate(Call& call) {
  const Snapshot& snapshot = named_snapshot(call);
  const Snapshot* active = call.view->active(snapshot.type);
  const bool force = call.parameters.flag("force");
  Activation activation(call, active, &snapshot, call.parameters.flag("carry", true));
  check_move(snapshot, SnapshotState::Active);
  if (!call.parameters.flag("dryRun")) {
    const Counts carried = active != &snapshot ? activation.run(force) : Counts();
    return describe(call, snapshot.number, [&](JsonWriter& out) { write_counts(out, carried, "carried"); });
  }
  const Activation::Preview preview = activation.preview();
  return describe(call, snapshot.number, [&](JsonWriter& out) {
    preview.changes.write(out.member("dryRun", true).key("changes"));
    write_counts(out, preview.carried, "carried");
    if (preview.refusal && !force) out.member("refusal", preview.refusal->what());
  });
}

/// The deltas that would turn this snapshot into the other, or their counts.
Response compare(Call& call) {
  const Snapshot& other = call.view->snapshot(call.path("other"));
  if (other.type != named_snapshot(call).type)
    throw invalid("other", "a product snapshot cannot be compared with a place snapshot");
  const auto before = call.open(named_snapshot(call))->store.get();
  const auto after = call.open(other)->store.get();
  JsonWriter out;
  if (call.parameters.choice("responseStyle", {"full", "count"}) == "count") {
    DifferenceCounts counts;
    for_each_difference(*before, *after, 0, [&](DifferencePlace, ItemType type, const Entry& entry) {
      return counts.add(type, entry);
    });
    counts.write(out);
    return {out.take()};
  }
  out.begin_object().key("deltas").begin_array();
  size_t room = call.page_size();
  std::string cursor;
  for_each_difference(
      *before, *after, call.page_start(), [&](DifferencePlace place, ItemType type, const Entry& entry) {
        if (room-- == 0 || out.size() >= kMaxPageBytes) {
          cursor = std::to_string(place);
          return false;
        }
        write_change(out.begin_object().member("itemType", name_of(type)).member("id", entry.id), entry,
                     before->names());
        out.end_object();
        return true;
      });
  write_cursor(out.end_array(), cursor);
  return {out.end_object().take()};
}

Response drop_snapshot(Call& call) {
  call.site->actor.ask(DropSnapshot{named_snapshot(call).number});
  return object_with("id", call.path("id"));
}

}  // namespace

Routes snapshot_routes() {
  constexpr Scopes kLook = scope::kRead | scope::kIngest;
  constexpr std::string_view kAll = "/streaming-snapshot/v1/{site}/snapshots";
  constexpr std::string_view kOne = "/streaming-snapshot/v1/{site}/snapshots/{id}";
  return {{"POST", kAll, scope::kAdmin, create_snapshot},
          {"GET", kAll, kLook, list_snapshots, Accepts{"limit", "cursor"}},
          {"GET", kOne, kLook, get_snapshot},
          {"GET", "/streaming-snapshot/v1/{site}/snapshots/{id}/diff/{other}", scope::kRead, compare,
           Accepts{"responseStyle", "limit", "cursor"}},
          {"DELETE", kOne, scope::kAdmin, drop_snapshot},
          {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/complete", scope::kAdmin, complete},
          {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/activate", scope::kAdmin, activate,
           Accepts{"force", "carry", "dryRun"}},
          {"POST", "/streaming-snapshot/v1/{site}/snapshots/{id}/archive", scope::kAdmin, archive,
           Accepts{"force"}}};
}

}  // namespace skua::api
