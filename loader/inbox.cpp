#include "loader/inbox.hpp"

#include <fcntl.h>

#include <algorithm>

#include "adapters/disk.hpp"

namespace skua::loader {
namespace {

using dataflows::FileState;

/// Digests that are stored depend on it.
constexpr uint64_t kBlockBytes = uint64_t{8} << 20;

Digest chained(const Digest& before, std::string_view block) {
  return block.empty() ? before : digest(block, before.low ^ before.high);
}

}  // namespace

Inbox::Listing Inbox::list(const std::set<uint64_t>& deliveries) const {
  Listing listing;
  store_->list("", "", [&](const ObjectInfo& info) {
    pace_();
    // An empty file has yet to be written. For a sync it is a part that is missing.
    if (!flow_.wants(info.key) || (info.size == 0 && !flow_.sync)) return true;
    dataflows::FileRecord record = memory_.file(info.key);
    if (record.state == FileState::Failed && listing.failed++ == 0) listing.first_error = record.error;
    if (!record.covers(info.etag, flow_)) {
      listing.fresh.push_back({info, std::move(record)});
    } else if (deliveries.contains(record.delivery)) {
      listing.delivered.push_back({info, std::move(record)});
    }
    return true;
  });
  return listing;
}

std::optional<Copy> Inbox::copy(const Arrival& file) const {
  Copy copy{store_->scratch_file("file"), {}};
  const Descriptor out(*copy.path, O_WRONLY | O_CREAT);
  try {
    const std::unique_ptr<ObjectReader> reader = store_->open(file.info.key);
    if (reader->info().etag != file.info.etag) return {};
    const uint64_t known = file.record.size;
    for (uint64_t at = 0; at < file.info.size; at += kBlockBytes) {
      pace_();
      const std::string block = reader->read({at, kBlockBytes});
      if (known > at && known <= at + block.size())
        copy.extends =
            chained(copy.content, std::string_view(block).substr(0, known - at)) == file.record.content;
      copy.content = chained(copy.content, block);
      out.write(block);
    }
  } catch (const Problem& problem) {
    if (problem.fault() == Fault::Conflict || problem.fault() == Fault::NotFound) return {};
    throw;
  }
  return copy;
}

void sort_by_age(std::vector<Arrival>& files) {
  std::ranges::sort(files, {},
                    [](const Arrival& file) { return std::tie(file.info.modified, file.info.key); });
}

}  // namespace skua::loader
