#include "api/console.hpp"
#include "api/operations.hpp"

namespace skua::api {
namespace {

Response take_backup(Call& call) {
  // It holds the admin token, and the key that signs sessions.
  refuse_console_session(call, "a backup");
  Operations& operations = *call.service.operations;
  if (call.service.registry.node != nullptr) {
    throw Problem(Fault::Conflict, "in_cluster",
                  "a node's folder is only a copy: a cluster's data is in Kafka and in object storage");
  }
  // Each holds a copy of the data on the server's disk until it is sent.
  if (operations.is_backing_up.exchange(true))
    throw Problem(Fault::Conflict, "backup_running", "another backup is under way");
  const std::shared_ptr<void> turn(nullptr, [&](void* /*none*/) { operations.is_backing_up = false; });
  return {.body = {},
          .content_type = "application/zstd",
          .headers = {{"Cache-Control", "no-store"}},
          .stream = [turn, next = operations.back_up(), &stopping = call.service.registry.stopping] {
            if (stopping) throw Problem(Fault::Unavailable, "stopping", "the server is stopping");
            return next();
          }};
}

}  // namespace

Routes backup_routes() { return {{"POST", "/control/v1/backup", kServerAdmin, take_backup}}; }

}  // namespace skua::api
