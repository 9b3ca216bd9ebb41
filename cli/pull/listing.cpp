#include "cli/pull/listing.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/ports/object_store.hpp"

namespace skua::cli {
namespace {

/// The name and the checksum become paths, so neither is taken on trust.
ListedFile file_in(const Json& entry, std::string_view feed) {
  ListedFile file{feed,
                  fmt::format("files/{}", entry.at("name").as_string()),
                  std::string(entry.at("url").as_string()),
                  std::string(entry.at("format").as_string()),
                  std::string(entry.string_or("category", "")),
                  entry.at("records").as_integer(),
                  static_cast<uint64_t>(entry.at("bytes").as_integer()),
                  std::string(entry.at("sha256").as_string())};
  if (!is_object_key(file.path) || file.sha256.size() != 64 ||
      !std::ranges::all_of(file.sha256, absl::ascii_isxdigit))
    throw Problem(Fault::Damaged, "bad_listing",
                  "the server lists a file with a bad name or checksum: " + quoted(file.path));
  return file;
}

}  // namespace

Listing list_feeds(Client& client, const std::string& base, const std::string& category) {
  Listing listing;
  std::set<std::string> paths;
  const auto add = [&](std::string_view feed, Parameters query) {
    if (!category.empty()) query.add("category", category);
    JsonDocument reply = client.get(fmt::format("{}/{}", base, feed), std::move(query));
    for (const Json& entry : reply.root().at("files")) {
      const ListedFile& file = listing.files.emplace_back(file_in(entry, feed));
      if (!paths.insert(file.path).second)
        throw Problem(Fault::Damaged, "bad_listing", "the server lists a file twice: " + quoted(file.path));
    }
    return reply;
  };
  const auto add_snapshot = [&](std::string_view feed) {
    const JsonDocument reply = add(feed, {});
    return std::pair<std::string, std::string>(reply.root().at("snapshotDate").text,
                                               reply.root().at("deltasFrom").text);
  };
  const auto snapshot = add_snapshot(kFeedNames[0]);
  if (add_snapshot(kFeedNames[1]) != snapshot)
    throw Problem(Fault::Expired, "snapshot_changed", "a new snapshot came out while the files were listed");
  std::tie(listing.snapshot_date, listing.deltas_from) = snapshot;
  add(kDeltas, {{"from", listing.deltas_from}, {"frequency", "hourly"}});
  return listing;
}

}  // namespace skua::cli
