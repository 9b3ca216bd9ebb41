#include "core/feeds/listing.hpp"

#include <fmt/format.h>

#include "core/base/archive.hpp"
#include "core/feeds/edition.hpp"

namespace skua::feeds {
namespace {

/// A day's file is made of no more than this of journals, so that its growing costs little.
constexpr uint64_t kDailyBytes = uint64_t{16} << 20;

/// The products of a partition that are below the categories through another than their first.
Ids guests_in(const Visit& visit, const Edition& edition, const Partition& partition, const Ids& categories) {
  Ids ids;
  visit.read_lines(partition.master(Stream::Products), [&](std::string_view line) {
    if (share_any(categories, edition.lineage_of(line))) ids.insert(id_in(line));
  });
  return ids;
}

File deltas_of(Visit& visit, std::span<const Part> parts, const Columns& columns,
               const DeltaRequest& request) {
  if (parts.size() == 1 && !request.categories && parts.front().format == request.format)
    return parts.front().file;
  std::vector<File> journals;
  for (const Part& part : parts) journals.push_back(part.journal);
  std::string recipe;
  Encoder{recipe}("deltas", digest(encode(journals)),
                  Layout{request.format, Content::Deltas, columns}.recipe(),
                  request.categories.value_or(Ids()));
  return visit.shared(
      recipe, [&] { return write_deltas(visit, journals, request.format, columns, request.categories); });
}

}  // namespace

std::vector<Listed> list_snapshot(Visit& visit, const Edition& edition, Stream stream,
                                  const std::optional<Ids>& categories) {
  const auto is_wanted = [&](std::string_view category) {
    Ids lineage;
    edition.add_lineage(category, lineage);
    return share_any(*categories, lineage);
  };
  std::vector<Listed> listed;
  std::map<std::string, size_t> counts;
  for (const Partition& partition : edition.partitions) {
    const std::string stem = partition.category.empty() ? "none" : "in-" + key_part(partition.category);
    Listed entry{
        fmt::format("{}/{}.{}.{}", name_of(stream), stem, ++counts[stem], extension_of(edition.format)),
        partition.category, edition.format, partition.file(stream)};
    if (categories && !is_wanted(partition.category)) {
      if (std::ranges::none_of(partition.others, is_wanted)) continue;
      std::string recipe;
      Encoder{recipe}("guests", partition.file(stream).key, partition.master(Stream::Products).key,
                      *categories, edition.taken);
      entry.category = *categories->begin();
      entry.file = visit.shared(recipe, [&] {
        const Ids guests = guests_in(visit, edition, partition, *categories);
        return convert(visit, partition.master(stream), {edition.format, content_of(stream), edition.columns},
                       &guests);
      });
    }
    if (entry.file.records > 0) listed.push_back(std::move(entry));
  }
  return listed;
}

std::vector<Listed> list_deltas(Visit& visit, const Publication& publication, const DeltaRequest& request,
                                Micros kept_from) {
  const Micros oldest = std::min(std::max(hour_of(kept_from), publication.whole_from),
                                 publication.start_of(publication.edition->deltas_from));
  if (request.from < oldest) {
    throw Problem(
        Fault::Expired, "deltas_expired",
        fmt::format("the deltas before {} have expired; start again from the snapshot", format_start(oldest)),
        "from");
  }
  const std::vector<Part>& parts = publication.parts;
  std::vector<Listed> listed;
  auto first = std::ranges::lower_bound(parts, hour_of(request.from), {}, &Part::hour);
  for (auto end = first; first != parts.end(); first = end) {
    uint64_t bytes = (end++)->journal.bytes;
    while (request.daily && end != parts.end() && end->hour / kDay == first->hour / kDay &&
           (bytes += end->journal.bytes) <= kDailyBytes)
      ++end;
    File file = deltas_of(visit, {first, end}, publication.columns, request);
    if (file.records == 0) continue;
    const std::string period = format_hour(first->hour).substr(0, request.daily ? 10 : std::string::npos);
    listed.push_back({fmt::format("deltas/{}.{}.{}", period, first->number, extension_of(request.format)),
                      request.categories ? *request.categories->begin() : "", request.format, std::move(file),
                      first->hour});
  }
  return listed;
}

Micros parse_start(std::string_view text) {
  std::optional<Decimal> seconds = parse_datetime(std::string(text) + (text.size() == 13 ? ":00" : ""));
  if (!seconds)
    throw invalid("from", fmt::format("{} is not an hour such as 2027-01-02T15, or a date", quoted(text)));
  return std::max<Micros>(to_micros(*seconds), 0);
}

}  // namespace skua::feeds
