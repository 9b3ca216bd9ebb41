#pragma once

#include "adapters/cluster/member.hpp"
#include "core/ports/audit_log.hpp"
#include "protocol/site.hpp"

namespace skua::cli {

/// Makes the server a node of the cluster in its settings, and guards the registry's object storage against a
/// writer that has been replaced. `lakes_in` opens the sites' tables in a store. A folder that has not joined
/// yet waits up to a minute for Kafka.
std::unique_ptr<cluster::Member> join_cluster(
    const config::Settings& settings, const DataFolder& folder, const std::vector<std::string_view>& secrets,
    protocol::Registry& registry, std::function<decltype(registry.lakes)(ObjectStorePtr)> lakes_in);

/// A mirror that connects only while the node is the site's writer, since connecting ousts the last one.
ConnectMirror for_writer_only(const cluster::Member& node, ConnectMirror connect);

/// Keeps each site's entries in the cluster's log too.
std::unique_ptr<AuditLog> audit_in_cluster(std::unique_ptr<AuditLog> own, const protocol::Registry& registry);

}  // namespace skua::cli
