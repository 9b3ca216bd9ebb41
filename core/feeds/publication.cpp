#include "core/feeds/publication.hpp"

#include "core/base/archive.hpp"

namespace skua::feeds {

Ids Edition::lineage_of(std::string_view line) const {
  Ids lineage;
  const JsonDocument product(line);
  if (const Json* categories = product.root().find("categories")) {
    for (const Json& category : *categories) add_lineage(category.text, lineage);
  }
  return lineage;
}

Position Position::of(const Partner& partner, const Lens& lens, const Cut& cut) {
  std::string terms;
  Encoder{terms}(digest_of(partner.entitlement), lens.regions_digest(), lens.columns_digest());
  return {cut.snapshot, cut.sequence, digest(terms)};
}

Micros Publication::start_of(Micros whole_hour) const {
  return hour_of(whole_from) == whole_hour ? whole_from : whole_hour;
}

void Publication::add_keys(Ids& keys) const {
  for (const Part& part : parts) keys.insert({part.journal.key, part.file.key});
  if (!edition) return;
  for (const Partition& partition : edition->partitions) {
    for (const Stream stream : kStreams)
      keys.insert({partition.master(stream).key, partition.file(stream).key});
  }
}

}  // namespace skua::feeds
