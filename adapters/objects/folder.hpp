#pragma once

#include <mutex>

#include "core/ports/object_store.hpp"

namespace skua::objects {

/// The store in a folder, which is made if need be. Temporary files go under `scratch`.
ObjectStorePtr open_folder(const std::filesystem::path& root, const std::filesystem::path& scratch);
/// The same with no I/O, so listing a folder that is not there fails. So does reading if `root` has a link.
ObjectStorePtr folder_at(const std::filesystem::path& root, const std::filesystem::path& scratch);

// What the stores share.

/// For ObjectStore::scratch_file.
LocalFile temporary_file(const std::filesystem::path& scratch, std::string_view name);
[[noreturn]] void refuse_missing(std::string_view key);
[[noreturn]] void refuse_changed(std::string_view key);
ByteRange clipped(ByteRange range, uint64_t size);

/// While its lock is held, no object of the folder appears, changes or goes.
struct HeldFolder {
  std::filesystem::path root;
  /// An empty temporary folder on the objects' file system, for links to them.
  LocalFile drafts;
  std::unique_lock<std::mutex> lock;
};

/// Nothing if the store is a bucket.
std::optional<HeldFolder> hold_folder(ObjectStore& store);

}  // namespace skua::objects
