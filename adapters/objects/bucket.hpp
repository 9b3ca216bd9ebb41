#pragma once

#include "adapters/objects/s3_client.hpp"
#include "core/ports/object_store.hpp"

namespace skua::objects {

/// The objects under `prefix`, which is empty or ends with '/'. Temporary files go under `scratch`. No I/O.
ObjectStorePtr open_bucket(BucketSettings settings, std::string prefix, std::filesystem::path scratch);

}  // namespace skua::objects
