#include <fmt/format.h>

#include "api/routes.hpp"
#include "api/session.hpp"
#include "api/target.hpp"

namespace skua::api {
namespace {

/// What every batch of one socket has in common.
struct Feed {
  std::string method;
  std::string target;
  std::string key_prefix;
  int64_t first_batch = 1;
};

/// The reply that HTTP would give, with the batch's number and the status ahead of its members.
std::string acknowledgement(int64_t batch, Response reply) {
  const std::string status = reply.status == 200 ? R"("status":200,)" : "";
  return std::move(reply.body.insert(1, fmt::format(R"("batch":{},{})", batch, status)));
}

void take_batches(Session& session, const Feed& feed) {
  for (int64_t batch = feed.first_batch; session.await_message(); ++batch) {
    Response reply = session.ask(
        {.method = feed.method,
         .target = feed.target,
         .idempotency_key = feed.key_prefix.empty() ? "" : fmt::format("{}/{}", feed.key_prefix, batch),
         .socket = &session.socket()});
    // A batch that may pass later must be sent again before those behind it, or it would overwrite them.
    const bool may_pass = reply.status == 401 || reply.status == 429 || reply.status >= 500;
    reply.body = acknowledgement(batch, reply);
    if (may_pass) return end_with(session.socket(), std::move(reply));
    session.send(std::move(reply.body));
  }
}

Response open(Call& call) {
  call.holder(call.item_type());
  if (call.parameters.one("wait")) call.parameters.choice("wait", {"find", "all"});
  if (const auto mapping = call.parameters.one("mapping")) call.view->mapping(*mapping);
  Feed feed;
  feed.method = call.parameters.choice("method", {"PUT", "PATCH"});
  feed.key_prefix = call.parameters.one("idempotencyKey").value_or("");
  feed.first_batch = call.parameters.integer("firstBatch", 1, 1, int64_t{1} << 52);
  Parameters shared;
  for (const auto& [name, value] : call.parameters.pairs()) {
    if (name != "method" && name != "idempotencyKey" && name != "firstBatch") shared.add(name, value);
  }
  if (feed.method == "PATCH") shared.allow_only(Accepts{"snapshotId", "wait", "syncId", "mapping"});
  feed.target = target_of(path_in(call.request.target()), shared);
  return Session(call, scope::kIngest).accept([feed](Session& session) { take_batches(session, feed); });
}

}  // namespace

Routes ingest_socket_routes() {
  return {{kSocket, "/streaming-ingest/v1/{site}/{itemType}", scope::kIngest, open,
           Accepts{"snapshotId", "wait", "fields", "fieldSet", "syncId", "mapping", "method",
                   "idempotencyKey", "firstBatch"}}};
}

}  // namespace skua::api
