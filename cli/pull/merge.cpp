#include "cli/pull/merge.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <xxhash.h>

#include "core/feeds/gzip.hpp"
#include "core/feeds/lines.hpp"

namespace skua::cli {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;

/// A hash of what names a line, wide enough that no two collide.
using Key = std::pair<uint64_t, uint64_t>;

Problem bad_file(std::string_view why) { return {Fault::Damaged, "bad_file", std::string(why)}; }

class Merge {
 public:
  Merge(std::string_view feed, const Listing& listing, ObjectStore& files, ObjectWriter& out)
      : feed_(feed), listing_(listing), files_(files), out_(out) {}

  int64_t run() {
    for_each_delta([&](std::string_view line, bool /*is_upsert*/, uint64_t number) {
      last_delta_[key_of(line)] = number;
    });
    for_each_in(feed_, [&](std::string_view line) {
      if (last_delta_.empty() || !last_delta_.contains(key_of(line))) put(line);
    });
    for_each_delta([&](std::string_view line, bool is_upsert, uint64_t number) {
      if (is_upsert && last_delta_[key_of(line)] == number) put(line);
    });
    out_.write(block_);
    return lines_;
  }

 private:
  void for_each_in(std::string_view feed, auto&& take) const {
    for (const ListedFile& file : listing_.files) {
      if (file.feed != feed) continue;
      int64_t records = 0;
      feeds::LineSplitter lines;
      feeds::Inflater inflater([&](std::string_view text) {
        lines.add(text, [&](std::string_view line) {
          ++records;
          take(line);
        });
      });
      files_.stream(file.path, [&](std::string_view bytes) { inflater.add(bytes); });
      inflater.finish();
      if (records != file.records)
        throw bad_file(
            fmt::format("{} has {} lines, and not the {} listed", file.path, records, file.records));
    }
  }

  /// Gives each of the feed's deltas as a line of its snapshot. Lines are many, so none is parsed: the server
  /// writes `feed` and `op` first, and the key next.
  void for_each_delta(auto&& take) const {
    const auto start = [](std::string_view feed) { return fmt::format(R"({{"feed":"{}","op":)", feed); };
    const std::string upsert = start(feed_) + R"("upsert",)";
    const std::string remove = start(feed_) + R"("remove",)";
    const std::string other = start(feed_ == kFeedNames[0] ? kFeedNames[1] : kFeedNames[0]);
    uint64_t number = 0;
    std::string line;
    for_each_in(kDeltas, [&](std::string_view delta) {
      if (delta.starts_with(other)) return;
      const bool is_upsert = delta.starts_with(upsert);
      if (!is_upsert && !delta.starts_with(remove)) throw bad_file("this is no delta: " + quoted(delta));
      take(line.assign("{").append(delta.substr((is_upsert ? upsert : remove).size())), is_upsert, ++number);
    });
  }

  Key key_of(std::string_view line) const {
    if (!line.starts_with(R"({"id":")"))
      throw bad_file("this line does not start with its id: " + quoted(line));
    const std::string_view key = feeds::key_of(stream_, line);
    const XXH128_hash_t hash = XXH3_128bits(key.data(), key.size());
    return {hash.low64, hash.high64};
  }

  void put(std::string_view line) {
    block_.append(line).push_back('\n');
    ++lines_;
    if (block_.size() < kBlockBytes) return;
    out_.write(block_);
    block_.clear();
  }

  std::string_view feed_;
  feeds::Stream stream_ = feed_ == kFeedNames[0] ? feeds::Stream::Products : feeds::Stream::Prices;
  const Listing& listing_;
  ObjectStore& files_;
  ObjectWriter& out_;
  /// The number of each changed key's last delta.
  absl::flat_hash_map<Key, uint64_t> last_delta_;
  std::string block_;
  int64_t lines_ = 0;
};

}  // namespace

int64_t merge_feed(std::string_view feed, const Listing& listing, ObjectStore& files, ObjectWriter& out) {
  return Merge(feed, listing, files, out).run();
}

}  // namespace skua::cli
