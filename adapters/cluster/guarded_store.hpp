#pragma once

#include "core/ports/object_store.hpp"

namespace skua::cluster {

/// The store, but one that makes and removes no object for which `may_change` says false.
ObjectStorePtr guarded(ObjectStorePtr objects, std::function<bool(const std::string& key)> may_change);

}  // namespace skua::cluster
