#include "core/batches/failures.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/ports/object_store.hpp"

namespace skua {

std::string packed_records(const StoredPart& part, ObjectStore& objects) {
  if (part.object.empty()) return part.packed;
  try {
    std::string packed = objects.get(part.object, {part.offset, part.size});
    if (packed.size() == part.size) return packed;
  } catch (const Problem& problem) {
    if (problem.fault() != Fault::NotFound) throw;
  }
  throw Problem(Fault::Damaged, "damaged",
                fmt::format("the object {} held failed records, but is missing or cut short", part.object));
}

FailedRecords FailureReader::next() {
  for (;;) {
    const std::vector<Sequence> found = failures_.parts(filter_, next_part_, 1);
    if (found.empty()) return {};
    next_part_ = found.front() + 1;
    const std::optional<StoredPart> part = failures_.part(found.front());
    if (!part) continue;
    batch_ = part->batch;
    FailedRecords failing = still_failing(unpack(packed_records(*part, objects_)), unpack(part->standing));
    std::erase_if(failing.records,
                  [&](const FailedRecord& record) { return !filter_.takes(record.property, record.code); });
    if (!failing.records.empty()) return failing;
  }
}

std::vector<Rejection> sample_failures(Failures& failures, ObjectStore& objects, const FailureFilter& filter,
                                       size_t count) {
  std::vector<Rejection> samples;
  for (FailureReader reader(failures, objects, filter); samples.size() < count;) {
    const FailedRecords failing = reader.next();
    if (failing.records.empty()) break;
    for (const FailedRecord& record : failing.records) {
      if (samples.size() < count) samples.push_back(record.whole());
    }
  }
  return samples;
}

}  // namespace skua
