#include "api/cluster.hpp"
#include "api/forwarding.hpp"
#include "core/base/text.hpp"
#include "core/learning/learned.hpp"
#include "core/ports/analyst.hpp"
#include "core/site/deltas.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

const Node& node_of(const Call& call) {
  if (call.service.registry.node != nullptr) return *call.service.registry.node;
  throw Problem(Fault::NotFound, "no_cluster", "this server is a single node: its config has no `cluster:`");
}

void write_standing(JsonWriter& out, const std::string& name, const SitePtr& site) {
  out.begin_object().member("site", name);
  out.member("role", !site ? "starting" : is_writer(*site) ? "writer" : "follower");
  if (site) {
    const Log& log = *site->storage.log;
    const Replica::Standing standing = site->storage.replica->standing();
    const Staleness lag = staleness_of(*site);
    standing.writer.empty() ? out.key("writer").null() : out.member("writer", standing.writer);
    out.member("cursor", DeltaCursor::after(site->writes ? log.last() : site->followed.load()).text(log));
    out.member("lagRecords", lag.records).member("lagMillis", lag.time / kMillisecond);
    if (!standing.trouble.empty()) out.member("error", repair_utf8(standing.trouble));
  }
  out.end_object();
}

Response show_node(Call& call) {
  JsonWriter out;
  out.begin_object().member("advertise", node_of(call).address());
  out.member("role", call.service.settings.cluster.role).key("sites").begin_array();
  for (const auto& [name, site] : call.service.registry.sites.all()) write_standing(out, name, site);
  return {out.end_array().end_object().take()};
}

/// No node forwards these addresses, so only a node's own requests bear the mark.
template <Response (*kHandle)(Call&, const Site&)>
Response for_nodes(Call& call) {
  if (dynamic_cast<const Forwarded*>(&call.request) == nullptr)
    throw Problem(Fault::Forbidden, "forbidden", "this address is for the nodes of a cluster");
  const SitePtr site = call.service.find_site(call.path("name"));
  return site && is_writer(*site) ? kHandle(call, *site) : not_the_writer();
}

Response take_searches(Call& call, const Site& site) {
  constexpr size_t kMostBytes = size_t{32} << 20;
  auto record = std::make_shared<LogRecord>(LogRecord{.time = call.arrived, .head = {}, .body = {}});
  const auto body = call.service.bodies.read_as_sent(call.request, kMostBytes);
  ByteReader in(*body);
  Decoder{in}(record->kind, record->head, record->body);
  site.signals->log.ask(Append{{std::move(record)}});
  return {"{}"};
}

Response give_learned(Call& call, const Site& site) {
  constexpr size_t kPartBytes = size_t{1} << 20;
  const auto learned = call.service.registry.analyst->learned(site.name);
  const std::optional<std::string_view> layer = learned->layer(call.path("layer"));
  if (!layer) throw Problem(Fault::NotFound, "unknown_layer", "that layer has been replaced");
  return {.body = {}, .content_type = "text/plain", .stream = [learned, left = *layer]() mutable {
            const std::string_view part = left.substr(0, kPartBytes);
            left.remove_prefix(part.size());
            return std::string(part);
          }};
}

}  // namespace

Staleness staleness_of(const Site& site) {
  Log& log = *site.storage.log;
  const Replica::Standing standing = site.storage.replica->standing();
  Staleness lag;
  Micros since = standing.troubled_since;
  if (const Sequence followed = site.followed; !site.writes && followed < standing.last) {
    lag.records = standing.last - followed;
    // The first record that it lacks, or else the last that it has.
    const Sequence after = std::min(followed, std::max<Sequence>(log.last(), 1) - 1);
    for (const LogRecord& record : log.read({.after = after, .with_body = false, .max_records = 1}))
      since = since == 0 ? record.time : std::min(since, record.time);
  }
  if (since != 0) lag.time = std::max<Micros>(system_time() - since, 0);
  return lag;
}

Routes cluster_routes() {
  return {{"GET", "/cluster/v1", kServerAdmin, show_node},
          {"POST", "/cluster/v1/{name}/searches", kAnyone, for_nodes<take_searches>},
          {"GET", "/cluster/v1/{name}/learned/{layer}", kAnyone, for_nodes<give_learned>}};
}

}  // namespace skua::api
