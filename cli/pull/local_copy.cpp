#include "cli/pull/local_copy.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "adapters/objects/folder.hpp"
#include "cli/pull/merge.hpp"
#include "core/base/format_version.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/secrets.hpp"

namespace skua::cli {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kVersion = 1;
constexpr const char* kManifest = "manifest.json";
/// Marks the folder as ours. It holds downloads until all are whole, each named by its checksum.
constexpr const char* kOwnFolder = ".skua-feed";

std::string copy_path(std::string_view feed) { return fmt::format("{}.jsonl", feed); }

/// A pull replaces and removes files of these names, so it takes no folder in which they are someone else's.
fs::path claim(const fs::path& folder) {
  for (const std::string& name : std::vector<std::string>{
           "files", ".drafts", kManifest, copy_path(kFeedNames[0]), copy_path(kFeedNames[1])}) {
    if (!fs::exists(folder / name) || fs::exists(folder / kOwnFolder)) continue;
    throw Problem(Fault::Conflict, "not_ours",
                  fmt::format("{} is not from a pull, and would be replaced. Use another folder",
                              (folder / name).string()));
  }
  make_folders(folder / kOwnFolder);
  return folder / kOwnFolder;
}

}  // namespace

LocalCopy::LocalCopy(const fs::path& folder)
    : folder_(fs::absolute(folder)), lock_(claim(folder_), O_RDONLY) {
  if (!lock_.try_lock())
    throw Problem(Fault::Conflict, "in_use", fmt::format("another pull is using {}", folder_.string()));
  files_ = objects::open_folder(folder_, folder_ / kOwnFolder);
  read_manifest();
}

LocalCopy::Update LocalCopy::update(const Listing& listing, Downloader& downloader, bool files_only) {
  Update update{download(listing, downloader), {}};
  const bool merges = !files_only && std::ranges::all_of(listing.files, [](const ListedFile& file) {
    return file.format == "jsonl";
  });
  for (const std::string_view feed : kFeedNames) {
    if (merges) {
      update.lines[feed] = merge(feed, listing);
    } else {
      files_->remove(copy_path(feed));
    }
  }
  write_manifest(listing, update);
  remove_unlisted(listing);
  return update;
}

void LocalCopy::read_manifest() {
  if (!files_->stat(kManifest)) return;
  try {
    const JsonDocument manifest(files_->get(kManifest));
    refuse_if_newer((folder_ / kManifest).string(), manifest.root().at("version").as_integer(), kVersion);
    for (const auto& [list, source] : {std::pair("files", "sha256"), std::pair("copies", "madeFrom")}) {
      for (const Json& file : manifest.root().at(list)) {
        seen_[std::string(file.at("path").text)] = {std::string(file.at(source).text),
                                                    std::string(file.at("stamp").text),
                                                    file.at("records").as_integer()};
      }
    }
  } catch (const Problem& problem) {
    // Without it, every file is verified again.
    if (problem.fault() != Fault::Invalid) throw;
  }
}

void LocalCopy::write_manifest(const Listing& listing, const Update& update) {
  JsonWriter out;
  const auto begin_file = [&](const std::string& path, std::string_view feed, std::string_view source) {
    const Seen& seen = seen_.at(path);
    out.begin_object().member("path", path).member("feed", feed).member("records", seen.records);
    out.member(source, seen.source).member("stamp", seen.stamp);
  };
  out.begin_object().member("version", kVersion).member("pulledAt", format_time(system_time()));
  out.member("snapshotDate", listing.snapshot_date).member("deltasFrom", listing.deltas_from);
  out.key("files").begin_array();
  for (const ListedFile& file : listing.files) {
    begin_file(file.path, file.feed, "sha256");
    if (!file.category.empty()) out.member("category", file.category);
    out.member("format", file.format).member("bytes", file.bytes).end_object();
  }
  out.end_array().key("copies").begin_array();
  for (const auto& [feed, lines] : update.lines) {
    begin_file(copy_path(feed), feed, "madeFrom");
    out.end_object();
  }
  files_->put(kManifest, out.end_array().end_object().take() + "\n");
}

bool LocalCopy::is_unchanged(const std::string& path, const std::string& source) const {
  const auto seen = seen_.find(path);
  const std::optional<ObjectInfo> info = files_->stat(path);
  return seen != seen_.end() && info && seen->second.source == source && seen->second.stamp == info->etag;
}

void LocalCopy::note(const std::string& path, const std::string& source, int64_t records) {
  seen_[path] = {source, files_->stat(path).value().etag, records};
}

int64_t LocalCopy::download(const Listing& listing, Downloader& downloader) {
  // Two files may have the same bytes.
  const auto part_of = [&](const ListedFile& file) {
    return folder_ / kOwnFolder / fmt::format("{}-{:.16}", file.sha256, sha256_hex(file.path));
  };
  std::vector<const ListedFile*> fresh;
  for (const ListedFile& file : listing.files) {
    if (is_unchanged(file.path, file.sha256) || holds(folder_ / file.path, file)) continue;
    downloader.complete(file, part_of(file));
    fresh.push_back(&file);
  }
  for (const ListedFile* file : fresh) {
    make_folders((folder_ / file->path).parent_path());
    fs::rename(part_of(*file), folder_ / file->path);
  }
  for (const ListedFile& file : listing.files) note(file.path, file.sha256, file.records);
  return std::ssize(fresh);
}

int64_t LocalCopy::merge(std::string_view feed, const Listing& listing) {
  std::string checksums;
  for (const ListedFile& file : listing.files) {
    if (file.feed == feed || file.feed == kDeltas) checksums += file.sha256;
  }
  const std::string source = sha256_hex(checksums);
  const std::string path = copy_path(feed);
  if (!is_unchanged(path, source)) {
    const std::unique_ptr<ObjectWriter> out = files_->create(path);
    const int64_t lines = merge_feed(feed, listing, *files_, *out);
    out->commit();
    note(path, source, lines);
  }
  return seen_[path].records;
}

void LocalCopy::remove_unlisted(const Listing& listing) {
  std::set<std::string_view> listed;
  for (const ListedFile& file : listing.files) listed.insert(file.path);
  for (const ObjectInfo& file : files_->list_all("files/")) {
    if (listed.contains(file.key)) continue;
    files_->remove(file.key);
    seen_.erase(file.key);
  }
  for (const fs::path& part : fs::directory_iterator(folder_ / kOwnFolder)) fs::remove(part);
}

}  // namespace skua::cli
