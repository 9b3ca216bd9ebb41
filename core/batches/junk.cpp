#include "core/batches/junk.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/catalog/splitter.hpp"

namespace skua {
namespace {

/// A longer object with no id may be a record that a mapping will mend.
constexpr size_t kScrapBytes = 32;

bool is_junk(const RawRecord& record, bool is_mapped) {
  const std::string_view text = record.text;
  if (!text.starts_with('{') || !text.ends_with('}')) return true;
  if (!record.key.empty() || text.size() >= kScrapBytes) return false;
  return text.find(is_mapped ? "\"" : R"("id")") == std::string_view::npos;
}

}  // namespace

void refuse_junk(std::string_view body, const mapping::Mapping* mapping) {
  if (body.size() <= 2 * kMaxJunkRecords) return;
  size_t junk = 0;
  RawRecord first;
  for (Splitter splitter(body); const std::optional<RawRecord> record = splitter.next();) {
    if (!is_junk(*record, mapping != nullptr)) continue;
    if (junk == 0) first = *record;
    if (++junk <= kMaxJunkRecords) continue;
    throw Problem(
        Fault::TooLarge, "too_much_junk",
        fmt::format("more than {} records are no JSON objects with an id, so nothing was stored; the "
                    "first is on line {}",
                    kMaxJunkRecords, first.line));
  }
}

}  // namespace skua
