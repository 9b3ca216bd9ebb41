#include "core/feeds/edition.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/base/archive.hpp"
#include "core/base/cores.hpp"

namespace skua::feeds {
namespace {

/// A partition is cut once its items hold this much, which is a few million lines.
constexpr size_t kPartitionBytes = size_t{32} << 20;

/// A partition that is yet to be written.
struct Pile {
  std::string category;
  Ids others;
  std::vector<ItemNo> items;
  size_t bytes = 0;
  /// Of its items' versions, and of their placements. With the lens's digests they decide every byte.
  Digest versions;
  Digest placements;
};

void mix(Digest& sum, std::array<uint64_t, 3> parts) {
  const std::array<uint64_t, 5> all{sum.low, sum.high, parts[0], parts[1], parts[2]};
  sum = digest({reinterpret_cast<const char*>(all.data()), sizeof all});
}

std::vector<Pile> sort_into_piles(const Cut& cut, Lens& lens) {
  std::vector<Pile> piles;
  absl::flat_hash_map<std::string, size_t> open;
  for (ItemNo number = 0; number < cut.size(); ++number) {
    const Item* item = cut.at(number);
    if (!lens.sees(item)) continue;
    static const std::string kNone;
    const Placement& placement = lens.place(*item);
    const std::string& category = placement.categories.empty() ? kNone : placement.categories.front();
    const auto [place, is_new] = open.try_emplace(category);
    if (is_new || piles[place->second].bytes >= kPartitionBytes) {
      place->second = piles.size();
      piles.emplace_back().category = category;
    }
    Pile& pile = piles[place->second];
    pile.items.push_back(number);
    pile.bytes += item->head.bytes().size();
    for (const Chunk& chunk : item->offers) pile.bytes += chunk.bytes().size();
    if (placement.categories.size() > 1)
      pile.others.insert(placement.categories.begin() + 1, placement.categories.end());
    mix(pile.versions, {number, item->changed, static_cast<uint64_t>(item->clock)});
    mix(pile.placements, {placement.digest.low, placement.digest.high, 0});
  }
  std::ranges::stable_sort(piles, {}, &Pile::category);
  return piles;
}

File write_master(Visit& visit, const Cut& cut, Lens& lens, const Pile& pile, Stream stream,
                  const Columns& columns) {
  const std::unique_ptr<FileWriter> writer =
      open_file(visit, {Format::JsonLines, content_of(stream), columns});
  Figures figures;
  std::string lines;
  for (const ItemNo number : pile.items) {
    lines.clear();
    stream == Stream::Products ? add_product_line(lines, lens, *cut.at(number))
                               : add_price_lines(lines, lens, *cut.at(number), {.figures = &figures});
    writer->add(lines);
  }
  File file = writer->finish();
  file.figures = figures;
  return file;
}

/// Calls `work(partition, side)` for both files of each partition, on that many threads, until one throws.
void for_each_file(size_t partitions, size_t threads, const std::function<void(size_t, size_t)>& work) {
  const size_t count = partitions * kStreams.size();
  std::atomic<size_t> next = 0;
  in_parallel(std::min(threads, std::max<size_t>(count, 1)), [&](size_t /*share*/) {
    try {
      for (size_t task = 0; (task = next++) < count;) work(task / kStreams.size(), task % kStreams.size());
    } catch (...) {
      next = count;
      throw;
    }
  });
}

void convert_all(Visit& visit, Edition& edition) {
  constexpr uint64_t kSmallBytes = uint64_t{256} << 10;
  constexpr size_t kSmallAtOnce = 48;
  // Small Parquet files mostly wait for a process to start, which many can share.
  for (const bool takes_small : {true, false}) {
    const size_t threads = takes_small && edition.format == Format::Parquet ? kSmallAtOnce : usable_cores();
    for_each_file(edition.partitions.size(), threads, [&](size_t index, size_t side) {
      Partition& partition = edition.partitions[index];
      const File& master = partition.masters.at(side);
      if ((master.bytes <= kSmallBytes) != takes_small) return;
      partition.files.at(side) =
          convert(visit, master, {edition.format, content_of(kStreams.at(side)), edition.columns});
    });
  }
}

struct Totals {
  double products = 0;
  double lines = 0;
  Figures figures;

  explicit Totals(const Edition& edition) {
    for (const Partition& partition : edition.partitions) {
      products += partition.master(Stream::Products).records;
      lines += partition.master(Stream::Prices).records;
      figures += partition.master(Stream::Prices).figures;
    }
  }
  double mean_price() const { return figures.priced == 0 ? 0 : figures.price_total / 100.0 / figures.priced; }
};

}  // namespace

Edition write_edition(Visit& visit, const Baseline& baseline) {
  const Cut& cut = *baseline.cut;
  Lens lens(baseline.partner, cut.frame);
  Edition edition;
  edition.taken = cut.time;
  edition.entitlement = digest_of(baseline.partner->entitlement);
  edition.format = baseline.partner->format;
  edition.columns = lens.columns();
  const std::vector<Pile> piles = sort_into_piles(cut, lens);
  for (const Pile& pile : piles) {
    edition.partitions.push_back({pile.category, pile.others, {}, {}});
    const auto add_parents = [&](std::string_view category) {
      for (std::string_view parent; !(parent = lens.parent_of(category)).empty(); category = parent)
        edition.parents.emplace(category, parent);
    };
    add_parents(pile.category);
    std::ranges::for_each(pile.others, add_parents);
  }

  const Digest regions = lens.regions_digest();
  const Digest columns = lens.columns_digest();
  for_each_file(piles.size(), usable_cores(), [&](size_t index, size_t side) {
    const Pile& pile = piles[index];
    const Stream stream = kStreams.at(side);
    std::string recipe;
    Encoder{recipe}("master", stream, cut.store_serial, pile.versions, regions);
    if (stream == Stream::Products) Encoder{recipe}(pile.placements, columns);
    edition.partitions[index].masters.at(side) = visit.shared(recipe, [&] {
      Lens own(baseline.partner, cut.frame);
      return write_master(visit, cut, own, pile, stream, edition.columns);
    });
  });
  convert_all(visit, edition);
  return edition;
}

File convert(Visit& visit, const File& master, const Layout& layout, const Ids* only) {
  if (layout.format == Format::JsonLines && only == nullptr) return master;
  std::string recipe;
  Encoder{recipe}("conversion", master.key, layout.recipe(),
                  only != nullptr ? digest(encode(*only)) : Digest());
  return visit.shared(recipe, [&] {
    const std::unique_ptr<FileWriter> writer = open_file(visit, layout);
    std::string whole;
    try {
      visit.read_lines(master, [&](std::string_view line) {
        if (only == nullptr || only->contains(id_in(line))) writer->add(whole.assign(line) += '\n');
      });
    } catch (const Problem&) {
      // If the master is at fault, this makes the next try write a new one.
      visit.is_intact(master);
      throw;
    }
    return writer->finish();
  });
}

std::string find_anomalies(const Edition& before, const Edition& after, int64_t percent) {
  const Totals was(before);
  const Totals is(after);
  std::vector<std::string> found;
  const auto compare = [&](std::string_view figure, double from, double to) {
    if (std::abs(to - from) * 100 <= std::abs(from) * percent) return;
    found.push_back(fmt::format("{} went from {} to {}", figure, std::round(from * 100) / 100,
                                std::round(to * 100) / 100));
  };
  // A first load is no anomaly.
  if (was.products == 0) return {};
  compare("products", was.products, is.products);
  compare("price lines", was.lines, is.lines);
  compare("lines with a price", was.figures.priced, is.figures.priced);
  compare("the mean price", was.mean_price(), is.mean_price());
  compare("available lines", was.figures.available, is.figures.available);
  return fmt::format("{}", fmt::join(found, ", "));
}

}  // namespace skua::feeds
