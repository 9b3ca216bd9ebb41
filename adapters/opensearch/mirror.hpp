#pragma once

#include "config/settings.hpp"
#include "core/ports/mirror.hpp"

namespace skua::opensearch {

/// Mirrors sites into OpenSearch or Elasticsearch. Throws a Problem (Invalid) if the settings are malformed.
ConnectMirror mirror_at(config::OpenSearchSettings settings);

}  // namespace skua::opensearch
