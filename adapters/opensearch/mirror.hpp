#pragma once

#include "config/settings.hpp"
#include "core/ports/mirror.hpp"

namespace skua::opensearch {

/// Mirrors sites into OpenSearch or Elasticsearch. Throws a Problem (Invalid) if the settings are malformed.
/// `is_node` says that the server shares its logs with the other nodes of a cluster.
ConnectMirror mirror_at(config::OpenSearchSettings settings, bool is_node);

}  // namespace skua::opensearch
