#pragma once

#include "config/settings.hpp"
#include "core/ports/object_store.hpp"

namespace skua::objects {

struct Stores {
  ObjectStorePtr own;
  OpenObjects open;
};

/// What `storage:` and the AWS_* variables describe. It empties the data folder's `scratch`, and calls no
/// server. Once `stopping` says so, nothing waits for a bucket. Throws a Problem if the settings cannot work.
Stores open_stores(const config::StorageSettings& settings, const std::filesystem::path& data_folder,
                   const std::function<bool()>& stopping);

/// Logs a warning if the store cannot be listed, so that a wrong setting shows before a job meets it.
void warn_if_unusable(ObjectStore& store);

}  // namespace skua::objects
