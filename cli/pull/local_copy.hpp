#pragma once

#include <map>

#include "adapters/disk.hpp"
#include "cli/pull/downloader.hpp"
#include "core/ports/object_store.hpp"

namespace skua::cli {

/// The folder that `skua feed pull` keeps. It follows from the listing alone, so whenever a pull is killed,
/// the next one mends it. Nothing in it changes until every listed file has come and has been verified.
class LocalCopy {
 public:
  struct Update {
    int64_t downloaded = 0;
    /// By feed, if there are merged copies.
    std::map<std::string_view, int64_t> lines;
  };

  /// Throws a Problem if the folder has files in its way, or another pull has it.
  explicit LocalCopy(const std::filesystem::path& folder);

  Update update(const Listing& listing, Downloader& downloader, bool files_only);

 private:
  /// What a file was made from, and how it looked then.
  struct Seen {
    std::string source;
    std::string stamp;
    int64_t records = 0;
  };

  void read_manifest();
  void write_manifest(const Listing& listing, const Update& update);
  bool is_unchanged(const std::string& path, const std::string& source) const;
  void note(const std::string& path, const std::string& source, int64_t records);
  int64_t download(const Listing& listing, Downloader& downloader);
  int64_t merge(std::string_view feed, const Listing& listing);
  void remove_unlisted(const Listing& listing);

  std::filesystem::path folder_;
  Descriptor lock_;
  ObjectStorePtr files_;
  /// By path.
  std::map<std::string, Seen> seen_;
};

}  // namespace skua::cli
