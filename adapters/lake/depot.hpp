#pragma once

#include <atomic>
#include <set>

#include "core/signals/manifest.hpp"

namespace skua::lake {

using ManifestPtr = std::shared_ptr<const signals::Manifest>;

/// For TableFile::checksum. It has 53 bits, so that any reader of JSON keeps it exact.
uint64_t checksum_of(const std::filesystem::path& file);

/// The objects of one table, under one folder of a store. It commits changes by replacing the manifest, keeps
/// local copies, and deletes what the manifest does not list. Thread-safe.
class Depot {
 public:
  /// `folder` ends with '/'.
  Depot(ObjectStorePtr objects, std::string folder)
      : objects_(std::move(objects)), folder_(std::move(folder)) {}

  ObjectStore& objects() const { return *objects_; }
  ManifestPtr manifest();

  /// While it is held, no change deletes a file of this manifest, for half a minute at least.
  using Pin = std::shared_ptr<const ManifestPtr>;
  Pin pin();
  /// A listed object on this machine. The file outlasts the object for as long as it is held.
  LocalFile fetch(const std::string& key);

  /// New objects on their way into the manifest.
  class Change {
   public:
    explicit Change(Depot& depot) : depot_(depot) {}
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change();

    /// Stores a file under a new key in a subfolder, and returns the key.
    std::string upload(const std::filesystem::path& file, std::string_view subfolder,
                       std::string_view extension);
    /// Edits the newest manifest and stores it. Then it deletes the objects that the edit took out.
    void commit(const std::function<void(signals::Manifest&)>& edit, const signals::Stop& stop);

   private:
    Depot& depot_;
    std::vector<std::string> keys_;
  };

  /// Deletes what a crash or a failure left.
  void sweep();
  /// The listed files that the store lacks, or has with other bytes.
  std::vector<signals::LostFile> lost(const signals::Stop& stop);

 private:
  struct Copy {
    LocalFile file;
    uint64_t bytes = 0;
    uint64_t last_use = 0;
  };

  std::string manifest_key() const { return folder_ + "_manifest.json"; }
  // These need `changing_`.
  void refresh();
  void store(ManifestPtr next);
  void remove_leftovers();

  ManifestPtr current();
  bool has_other_bytes(const signals::TableFile& file, const std::string& etag);
  void publish(ManifestPtr next);
  /// `keys` are sorted.
  void retire(const std::vector<std::string>& keys, const signals::Stop& stop);

  ObjectStorePtr objects_;
  std::string folder_;

  /// Held while the store is called.
  std::mutex changing_;
  /// Of the stored manifest that `manifest_` is. Empty if none is stored.
  std::string etag_;
  /// False until the manifest has been read and leftovers are gone, and again after a failure.
  std::atomic<bool> is_sure_ = false;

  /// Never held for long.
  std::mutex mutex_;
  ManifestPtr manifest_;
  /// Not listed, but no leftovers: about to be committed, or waiting for readers.
  std::set<std::string> spared_;
  std::vector<std::weak_ptr<const ManifestPtr>> pins_;
  std::map<std::string, Copy> copies_;
  uint64_t uses_ = 0;
  /// The etag of each file whose bytes were found right.
  std::map<std::string, std::string> checked_;
};

}  // namespace skua::lake
