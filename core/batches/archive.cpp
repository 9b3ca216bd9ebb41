#include "core/batches/archive.hpp"

#include <fmt/format.h>

#include "core/ports/object_store.hpp"

namespace skua {
namespace {

/// One object takes all of the batch's parts that are on disk. Its key has the time, so that it never
/// replaces one that is still in use.
void move_batch(Failures& failures, ObjectStore& objects, const ArchiveRules& rules, Tick batch) {
  const std::string key = fmt::format("{}{}/{}.failed", rules.prefix, batch, rules.before);
  failures.expect(key);
  const std::unique_ptr<ObjectWriter> writer = objects.create(key);
  std::vector<Failures::Place> places;
  uint64_t offset = 0;
  for (const Sequence number : failures.parts({.batches = {batch}}, 0, std::numeric_limits<int64_t>::max())) {
    const std::optional<StoredPart> part = failures.part(number);
    if (!part || !part->object.empty()) continue;
    writer->write(part->packed);
    places.push_back({number, offset, part->size});
    offset += part->size;
  }
  writer->commit();
  failures.moved(key, places);
}

}  // namespace

std::string archive_failures(Failures& failures, ObjectStore& objects, const ArchiveRules& rules,
                             const std::function<bool()>& should_stop) {
  size_t moved = 0;
  // A batch that is still arriving comes up again, and waits for the next run.
  for (Tick last = 0; !should_stop(); ++moved) {
    const Tick batch = failures.next_to_move(rules.before, rules.local_bytes);
    if (batch <= std::exchange(last, batch)) break;
    move_batch(failures, objects, rules, batch);
  }
  size_t removed = 0;
  for (const std::string& object : failures.litter()) {
    if (should_stop()) break;
    objects.remove(object);
    failures.forget(object);
    ++removed;
  }
  while (!should_stop() && failures.shrink()) {
  }
  return fmt::format("Batches moved to object storage: {}. Objects removed: {}.", moved, removed);
}

}  // namespace skua
