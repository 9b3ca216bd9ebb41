#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "api/routes.hpp"
#include "core/base/text.hpp"
#include "core/engine/render.hpp"
#include "core/site/deltas.hpp"

namespace skua::api {
namespace {

bool holds_nothing(const Call& call) { return call.holds_nothing(call.item_type()); }

std::shared_ptr<const Store> store_of(const Call& call) {
  if (holds_nothing(call)) return std::make_shared<Store>(call.site->names);
  return call.open(call.holder(call.item_type()))->store.get();
}

Problem unknown_id(const Call& call) {
  return {Fault::NotFound, "unknown_id",
          fmt::format("there is no {} with the id {}{}", name_of(call.item_type()), quoted(call.path("id")),
                      holds_nothing(call) ? ", as no snapshot that would hold it is active" : ""),
          "id"};
}

Response get_item(Call& call) {
  const auto store = store_of(call);
  const ItemPtr item = store->find(call.item_type(), call.path("id"));
  if (!exists(item)) throw unknown_id(call);
  JsonWriter out;
  write_item(out, *item, call.item_type(), *store->categories(), *call.regions(), store->names());
  return {out.take()};
}

/// Where a listing goes on. Item numbers mean nothing in another snapshot, so it stays in its own.
struct Listing {
  Snapshot snapshot;
  ItemNo next = 0;
  std::string delta_cursor;

  static Listing start(Call& call) {
    // In this order, no write up to `logged` can be missing from the store.
    const Log& log = *call.site->storage.log;
    const Sequence logged = log.last();
    call.refresh_view();
    const Snapshot& snapshot = call.holder(call.item_type());
    return {snapshot, 0,
            DeltaCursor::after(std::min(logged, call.open(snapshot)->applied_through.load())).text(log)};
  }

  static Listing resume(const Call& call, std::string_view cursor) {
    const size_t first = cursor.find('.');
    const size_t second = cursor.find('.', first + 1);
    Listing listing;
    if (second == std::string_view::npos ||
        !absl::SimpleAtoi(as_absl(cursor.substr(first + 1, second - first - 1)), &listing.next)) {
      throw invalid("cursor", fmt::format("{} is not a cursor of this address", quoted(cursor)));
    }
    listing.snapshot = call.view->holder(call.item_type(), cursor.substr(0, first));
    listing.delta_cursor = cursor.substr(second + 1);
    return listing;
  }

  std::string cursor() const {
    return fmt::format("{}.{}.{}", snapshot_id(snapshot.number), next, delta_cursor);
  }
};

/// Its `deltaCursor` is ahead of the first activation, even of one that is being logged just now.
Response empty_listing(const Call& call) {
  const Log& log = *call.site->storage.log;
  JsonWriter out;
  write_cursor(out.begin_object().key("items").begin_array().end_array(), "");
  return {out.member("deltaCursor", DeltaCursor::after(log.trimmed()).text(log)).end_object().take()};
}

Response list_items(Call& call) {
  const ItemType type = call.item_type();
  const std::string_view style = call.parameters.choice("responseStyle", {"full", "id", "count"});
  if (style == "count") return object_with("count", store_of(call)->count(type));

  const std::optional<std::string_view> cursor = call.parameters.one("cursor");
  if (!cursor && holds_nothing(call)) return empty_listing(call);
  Listing listing = cursor ? Listing::resume(call, *cursor) : Listing::start(call);
  const auto store = call.open(listing.snapshot)->store.get();
  const CategoryTreePtr categories = store->categories();
  const RegionsPtr regions = call.regions();
  const auto turn = call.turn_to_read();
  JsonWriter out;
  out.begin_object().key("items").begin_array();
  size_t room = call.page_size();
  bool has_more = false;
  store->scan(type, listing.next, [&](ItemNo number, const ItemPtr& item) {
    listing.next = number;
    has_more = room-- == 0 || out.size() >= kMaxPageBytes;
    if (has_more) return false;
    if (style == "id") {
      out.value(item->id);
    } else {
      write_item(out, *item, type, *categories, *regions, store->names());
    }
    return true;
  });
  write_cursor(out.end_array(), has_more ? listing.cursor() : "");
  return {out.member("deltaCursor", listing.delta_cursor).end_object().take()};
}

Response history(Call& call) {
  const ItemPtr item = store_of(call)->find(call.item_type(), call.path("id"));
  if (!item || item->changed == 0) throw unknown_id(call);
  const Tick start = call.page_start();
  const auto turn = call.turn_to_read();
  JsonWriter out;
  const Tick next = write_history(out.begin_object().key("history"), call.site->storage, *call.site->names,
                                  item->id, start != 0 ? start : item->changed, call.page_size());
  write_cursor(out, next != 0 ? std::to_string(next) : "");
  return {out.end_object().take()};
}

}  // namespace

Routes view_routes() {
  return {{"GET", "/streaming-view/v1/{site}/{itemType}", scope::kRead, list_items,
           Accepts{"snapshotId", "minCursor", "responseStyle", "limit", "cursor"}},
          {"GET", "/streaming-view/v1/{site}/{itemType}/{id}", scope::kRead, get_item,
           Accepts{"snapshotId", "minCursor"}},
          {"GET", "/streaming-view/v1/{site}/{itemType}/{id}/history", scope::kRead, history,
           Accepts{"snapshotId", "minCursor", "limit", "cursor"}}};
}

}  // namespace skua::api
