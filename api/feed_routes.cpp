#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "api/downloads.hpp"
#include "api/partners.hpp"
#include "api/target.hpp"
#include "core/feeds/listing.hpp"
#include "core/feeds/replay.hpp"
#include "protocol/feeds.hpp"

// The partner's side: its files, the realtime API and the taxonomy.

namespace skua::api {
namespace {

constexpr size_t kMostIds = 100;

/// A request that a partner may make now. An administrator may make it in a partner's name.
class FeedCall {
 public:
  explicit FeedCall(Call& call)
      : call_(call), shared_(*call.site->feeds), is_own_(!call.caller.may(scope::kAdmin)) {
    const std::optional<std::string_view> named = call.parameters.one("partner");
    if (!is_own_ && !named)
      throw forbidden("forbidden",
                      "this address needs a partner's token, or an administrator's with partner=NAME");
    if (is_own_ && named && named != call.caller.client->name)
      throw forbidden("forbidden", "the token is another partner's");
    partner = shared_.find(is_own_ ? call.caller.client->name : *named);
    if (!partner || (is_own_ && partner->client_id != call.caller.id()))
      throw Problem(Fault::NotFound, "unknown_partner", "there is no such partner", "partner");
    if (!is_own_) return;
    if (partner->suspended) throw forbidden("suspended", "this partner is suspended");
    const int64_t rate = partner->requests_per_second;
    if (!call.service.rate_limit.admits(std::hash<std::string>()(partner->id), rate, rate, call.arrived))
      throw Problem(Fault::Overloaded, "rate_limited",
                    fmt::format("this partner may make {} requests a second", rate));
  }

  feeds::PartnerPtr partner;

  feeds::Source source() const { return shared_.cutter.source(); }
  feeds::Visit visit() const {
    return {shared_.warehouse, [&registry = call_.service.registry] { return registry.stopping.load(); }};
  }

  /// Nothing is listed that was made for an earlier entitlement, so this may wait for the partner's actor.
  feeds::PublicationPtr publication() const {
    const feeds::DeskPtr desk = shared_.desk(*partner);
    if (const auto ready = desk->publication(); ready->edition && ready->edition->suits(*partner))
      return ready;
    const auto outcome = std::make_shared<std::promise<bool>>();
    std::future<bool> succeeded = outcome->get_future();
    const Reply<std::string> reply(
        [outcome](const Result<std::string>& result) { outcome->set_value(result.problem() == nullptr); });
    shared_.actor.send(RunFeeds{.task = FeedTask::Update, .partner = partner->name, .reply = reply});
    const bool has_ended =
        succeeded.wait_for(std::chrono::microseconds(kPatience)) == std::future_status::ready;
    if (has_ended && succeeded.get() && desk->publication()->edition) return desk->publication();
    throw Problem(Fault::Unavailable, "preparing", "the snapshot is not ready yet; try again");
  }

  /// The ids that `category` stands for. One that the partner may not see is like one that does not exist,
  /// unless it is among `former`.
  std::optional<feeds::Ids> categories(const feeds::Lens& lens, const feeds::Ids& former = {}) const {
    const std::optional<std::string_view> given = call_.parameters.one("category");
    if (!given) return std::nullopt;
    feeds::Ids ids = lens.categories_named(*given);
    if (ids.empty() && former.contains(*given)) ids.emplace(*given);
    if (!ids.empty()) return ids;
    throw Problem(Fault::NotFound, "unknown_category", fmt::format("there is no category {}", quoted(*given)),
                  "category");
  }
  std::optional<feeds::Ids> categories(const feeds::Publication& publication) const {
    if (!call_.parameters.one("category")) return std::nullopt;
    return categories(feeds::Lens(partner, source().frame), publication.categories);
  }

  void write_files(JsonWriter& out, const std::vector<feeds::Listed>& files) const {
    const Signer signer(call_, *partner);
    out.key("files").begin_array();
    for (const auto& [name, category, format, file, hour] : files) {
      out.begin_object().member("name", name).member("url", signer.url(file.key)).key("category");
      category.empty() ? out.null() : out.value(category);
      if (hour) out.member("hour", feeds::format_hour(*hour));
      out.member("format", name_of(format)).member("records", file.records).member("bytes", file.bytes);
      out.member("sha256", file.sha256).end_object();
    }
    out.end_array();
  }

  /// Counts the request. Lookups are too many to list one by one.
  Response answer(std::string_view kind, std::string body, bool is_listed = true) const {
    constexpr size_t kMostBytes = 300;
    if (is_own_) {
      const std::string what = is_listed ? target_of(path_in(call_.request.target()), call_.parameters) : "";
      shared_.desk(*partner)->note({call_.arrived, std::string(kind), repair_utf8(what.substr(0, kMostBytes)),
                                    body.size(), call_.request.peer()});
    }
    return {.body = std::move(body), .headers = {{"Cache-Control", "no-store"}}};
  }

 private:
  static Problem forbidden(const char* code, const char* message) {
    return {Fault::Forbidden, code, message};
  }

  Call& call_;
  Feeds& shared_;
  bool is_own_;
};

template <feeds::Stream Wanted>
Response snapshot(Call& call) {
  const FeedCall feed(call);
  const feeds::PublicationPtr publication = feed.publication();
  const feeds::Edition& edition = *publication->edition;
  feeds::Visit visit = feed.visit();
  JsonWriter out;
  out.begin_object().member("snapshotDate", format_time(edition.taken));
  feed.write_files(out, list_snapshot(visit, edition, Wanted, feed.categories(*publication)));
  out.member("deltasFrom", feeds::format_start(publication->start_of(edition.deltas_from)));
  return feed.answer(name_of(Wanted), out.end_object().take());
}

Response deltas(Call& call) {
  const FeedCall feed(call);
  const std::optional<std::string_view> from = call.parameters.one("from");
  feeds::DeltaRequest request{from ? feeds::parse_start(*from) : 0,
                              call.parameters.choice("frequency", {"hourly", "daily"}) == "daily",
                              feeds::format_of_deltas(feed.partner->format)};
  const feeds::PublicationPtr publication = feed.publication();
  if (!from) request.from = publication->start_of(publication->edition->deltas_from);
  request.categories = feed.categories(*publication);
  feeds::Visit visit = feed.visit();
  JsonWriter out;
  feed.write_files(out.begin_object(), list_deltas(visit, *publication, request,
                                                   call.arrived - call.service.live.get().feeds.keep));
  const Micros next = std::max(feeds::hour_of(request.from), publication->hour);
  out.member("next", feeds::format_start(publication->start_of(next)));
  return feed.answer("deltas", out.end_object().take());
}

Response taxonomy(Call& call) {
  const FeedCall feed(call);
  const feeds::Source source = feed.source();
  const feeds::Lens lens(feed.partner, source.frame);
  JsonWriter out;
  lens.write_taxonomy(out.begin_object().key("categories"), source.store.get(), feed.categories(lens));
  return feed.answer("taxonomy", out.end_object().take());
}

/// Each `id` is one id, or several with commas between them unless a product has just that id.
std::vector<std::string_view> ids_in(const Call& call, const std::function<ItemPtr(std::string_view)>& find) {
  std::vector<std::string_view> ids;
  size_t count = 0;
  const auto add = [&](std::string_view id) {
    if (++count > kMostIds) throw invalid("id", fmt::format("a request takes up to {} ids", kMostIds));
    if (std::ranges::find(ids, id) == ids.end()) ids.push_back(id);
  };
  for (const std::string_view given : call.parameters.all("id")) {
    if (given.find(',') == std::string_view::npos || find(given)) {
      add(given);
      continue;
    }
    for (const absl::string_view id : absl::StrSplit(as_absl(given), ',')) add({id.data(), id.size()});
  }
  if (ids.empty()) throw invalid("id", "'id' is missing: give it once for each product");
  return ids;
}

Response realtime(Call& call) {
  const FeedCall feed(call);
  const feeds::Source source = feed.source();
  const feeds::Lens lens(feed.partner, source.frame);
  const std::optional<feeds::Ids> categories = feed.categories(lens);
  const auto find = [&](std::string_view id) {
    const ItemPtr item = source.store ? source.store->find(ItemType::Product, id) : nullptr;
    return lens.sees(item.get()) ? item : nullptr;
  };
  const auto is_wanted = [&](std::string_view id) {
    const ItemPtr item = find(id);
    return item &&
           feeds::share_any(*categories, source.frame.tree->lineage_of(item->base().get(prop::kCategories)));
  };
  const std::optional<std::string_view> region = call.parameters.one("region");
  std::string body = R"({"items":[)";
  for (const std::string_view id : ids_in(call, find)) {
    if (!categories || is_wanted(id)) feeds::add_realtime_lines(body, source, lens, id, region);
  }
  if (body.back() == '\n') body.pop_back();
  std::ranges::replace(body, '\n', ',');
  return feed.answer("realtime", std::move(body += "]}"), false);
}

}  // namespace

Routes feed_routes() {
  const Accepts usual{"category", "partner"};
  return {
      {"GET", "/feeds/v1/{site}/realtime", scope::kFeeds, realtime,
       Accepts{"id", "region", "minCursor", "category", "partner"}},
      {"GET", "/feeds/v1/{site}/taxonomy", scope::kFeeds, taxonomy, usual},
      {"GET", "/feeds/v1/{site}/products", scope::kFeeds, snapshot<feeds::Stream::Products>, usual},
      {"GET", "/feeds/v1/{site}/price-availability", scope::kFeeds, snapshot<feeds::Stream::Prices>, usual},
      {"GET", "/feeds/v1/{site}/deltas", scope::kFeeds, deltas,
       Accepts{"from", "frequency", "category", "partner"}}};
}

}  // namespace skua::api
