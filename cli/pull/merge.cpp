#include "cli/pull/merge.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>
#include <xxhash.h>
#include <zlib.h>

#include "adapters/disk.hpp"
#include "core/base/json_writer.hpp"

namespace skua::cli {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kBlockBytes = 256 << 10;

/// A hash of what names a line, wide enough that no two collide.
using Key = std::pair<uint64_t, uint64_t>;

void for_each_line(const fs::path& path, const std::function<void(std::string_view)>& take) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw disk_problem(path, errno, "read");
  std::string text;
  for (int count = 1; count > 0;) {
    const size_t kept = text.size();
    text.resize(kept + kBlockBytes);
    count = gzread(file.get(), text.data() + kept, kBlockBytes);
    text.resize(kept + std::max(count, 0));
    size_t start = 0;
    for (size_t end = text.find('\n', kept); end != std::string::npos; end = text.find('\n', start = end + 1))
      take(std::string_view(text).substr(start, end - start));
    text.erase(0, start);
  }
  int error = Z_OK;
  gzerror(file.get(), &error);
  if (error != Z_OK || !text.empty())
    throw Problem(Fault::Damaged, "bad_file", fmt::format("{} is damaged or cut off", path.string()));
}

/// The delta's own `feed` and `op` come first, so a product may have properties of those names.
const Json& first_member(const Json& line, std::string_view name) {
  for (const Json& member : line) {
    if (member.key == name) return member;
  }
  return line.at(name);
}

class Merge {
 public:
  Merge(std::string_view feed, const Listing& listing, const fs::path& folder, ObjectWriter& out)
      : feed_(feed), listing_(listing), folder_(folder), out_(out) {}

  int64_t run() {
    for_each_delta([&](const Json& delta, uint64_t number) { last_delta_[key_of(delta)] = number; });
    for_each_in(feed_, [&](std::string_view line) {
      if (last_delta_.empty() || !last_delta_.contains(key_of(document_.parse(line)))) put(line);
    });
    for_each_delta([&](const Json& delta, uint64_t number) {
      const Json& op = first_member(delta, "op");
      if (op.text != "upsert" || last_delta_[key_of(delta)] != number) return;
      const Json& feed = first_member(delta, "feed");
      writer_.begin_object();
      for (const Json& member : delta) {
        if (&member != &op && &member != &feed) writer_.member(member.key, member);
      }
      put(writer_.end_object().take());
    });
    out_.write(block_);
    return lines_;
  }

 private:
  void for_each_in(std::string_view feed, const std::function<void(std::string_view)>& take) const {
    for (const ListedFile& file : listing_.files) {
      if (file.feed == feed) for_each_line(folder_ / file.path, take);
    }
  }

  void for_each_delta(const std::function<void(const Json&, uint64_t)>& take) {
    uint64_t number = 0;
    for_each_in(kDeltas, [&](std::string_view line) {
      const Json& delta = document_.parse(line);
      if (first_member(delta, "feed").text == feed_) take(delta, ++number);
    });
  }

  Key key_of(const Json& line) {
    const auto add = [&](std::string_view part) {
      const size_t size = part.size();
      key_text_.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
    };
    key_text_.clear();
    add(line.at("id").text);
    if (feed_ != kFeedNames[0]) {
      add(line.string_or("sku", ""));
      add(line.string_or("region", ""));
    }
    const XXH128_hash_t hash = XXH3_128bits(key_text_.data(), key_text_.size());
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
  const Listing& listing_;
  const fs::path& folder_;
  ObjectWriter& out_;
  /// The number of each changed key's last delta.
  absl::flat_hash_map<Key, uint64_t> last_delta_;
  JsonDocument document_;
  JsonWriter writer_;
  std::string key_text_;
  std::string block_;
  int64_t lines_ = 0;
};

}  // namespace

int64_t merge_feed(std::string_view feed, const Listing& listing, const fs::path& folder, ObjectWriter& out) {
  return Merge(feed, listing, folder, out).run();
}

}  // namespace skua::cli
