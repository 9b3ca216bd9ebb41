#include "adapters/lake/id_runs.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <deque>

#include "adapters/disk.hpp"

namespace skua::lake {
namespace {

using signals::IdHash;
using signals::IdRun;
using Ids = std::span<const IdHash>;

static_assert(std::endian::native == std::endian::little,
              "hashes and lengths are stored as they lie in memory");

class MappedRun {
 public:
  MappedRun(Depot& depot, const IdRun& run) : bytes_(run.ids * sizeof(IdHash)) {
    const LocalFile file = depot.fetch(run.key);
    if (std::error_code ignored; std::filesystem::file_size(*file, ignored) != bytes_)
      throw Problem(Fault::Damaged, "damaged",
                    "the file " + run.key + " has changed; resync the sink storage");
    start_ = mmap(nullptr, bytes_, PROT_READ, MAP_PRIVATE, Descriptor(*file, O_RDONLY).number(), 0);
    if (start_ == MAP_FAILED) throw disk_problem(*file, errno, "read");
  }
  MappedRun(const MappedRun&) = delete;
  MappedRun& operator=(const MappedRun&) = delete;
  ~MappedRun() { munmap(start_, bytes_); }

  Ids ids() const { return {static_cast<const IdHash*>(start_), bytes_ / sizeof(IdHash)}; }

 private:
  size_t bytes_;
  void* start_ = nullptr;
};

/// Hashes are spread evenly, so the inputs are merged one range of values at a time, in little memory.
void write_merged(std::vector<Ids> inputs, const Descriptor& file) {
  constexpr int kRangeBits = 6;
  std::vector<IdHash> merged;
  for (IdHash range = 0; range < IdHash{1} << kRangeBits; ++range, merged.clear()) {
    for (Ids& input : inputs) {
      const auto end =
          std::ranges::partition_point(input, [&](IdHash id) { return id >> (64 - kRangeBits) <= range; });
      const auto middle = merged.insert(merged.end(), input.begin(), end);
      std::ranges::inplace_merge(merged, middle);
      input = {end, input.end()};
    }
    file.write({reinterpret_cast<const char*>(merged.data()), merged.size() * sizeof(IdHash)});
  }
}

}  // namespace

std::vector<IdHash> find_ids(Depot& depot, Ids ids) {
  // Below this ratio of sizes, walking through a run beats searching it for each id.
  constexpr size_t kWalkedRatio = 32;
  std::vector<IdHash> found;
  if (ids.empty()) return found;
  const Depot::Pin pin = depot.pin();
  for (const IdRun& run : (*pin)->id_runs) {
    const MappedRun mapped(depot, run);
    if (run.ids < kWalkedRatio * ids.size()) {
      std::ranges::set_intersection(ids, mapped.ids(), std::back_inserter(found));
    } else {
      std::ranges::copy_if(ids, std::back_inserter(found),
                           [&](IdHash id) { return std::ranges::binary_search(mapped.ids(), id); });
    }
  }
  std::ranges::sort(found);
  return found;
}

IdRun upload_ids(Depot& depot, Depot::Change& change, std::vector<IdHash> ids, signals::Day last_day,
                 std::vector<std::string>& absorbed) {
  const ManifestPtr manifest = depot.manifest();
  IdRun run{{}, ids.size(), last_day};
  std::deque<MappedRun> mapped;
  std::vector<Ids> inputs{ids};
  for (const IdRun& old : std::span(manifest->id_runs).last(runs_to_absorb(manifest->id_runs, ids.size()))) {
    inputs.push_back(mapped.emplace_back(depot, old).ids());
    run.ids += old.ids;
    run.last_day = std::max(run.last_day, old.last_day);
    absorbed.push_back(old.key);
  }
  const LocalFile file = depot.objects().scratch_file("ids");
  write_merged(inputs, Descriptor(*file, O_WRONLY | O_CREAT));
  run.key = change.upload(*file, "_ids", ".bin");
  return run;
}

}  // namespace skua::lake
