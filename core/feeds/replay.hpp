#pragma once

#include "core/feeds/journal.hpp"

// Reading a partner's files back, to learn what it has.

namespace skua::feeds {

/// Applies the snapshot and its deltas as a partner would, and writes what turns the result into `wanted`:
/// for the products in `only`, or else for all. The files under the keys in `lost` are left out. It keeps two
/// bits for each line, and no text.
void write_corrections(const Visit& visit, const Publication& publication, const Ids& lost,
                       const Baseline& wanted, const std::optional<Ids>& only, JournalWriter& out);

/// What the realtime API answers for one id, as lines.
void add_realtime_lines(std::string& out, const Source& source, const Lens& lens, std::string_view id,
                        std::optional<std::string_view> region = {});

struct Comparison {
  uint64_t lines = 0;
  /// The products for which some line differs.
  Ids differing;
};

/// Compares the last word of these journals on each price line with the realtime API. Of very many products,
/// it takes an even sample.
Comparison compare_with_realtime(const Visit& visit, std::span<const File> journals,
                                 const PartnerPtr& partner, const Source& source);

}  // namespace skua::feeds
