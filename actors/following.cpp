#include "actors/following.hpp"

#include "core/base/archive.hpp"

namespace skua::actors {
namespace {

void hand_to_snapshots(const Self& self, Site& site, Sequence through) {
  site.followed = through;
  for (const auto& [number, live] : site.snapshots.all()) live->actor.send(Reconsider());
  site.logged.reach(through, self.now());
}

bool await_progress(const Self& self, const Progress& progress, Sequence sequence) {
  constexpr Micros kStep = 100 * kMillisecond;
  constexpr int kSteps = 300;
  for (int step = 0; step < kSteps && !self.environment().registry.stopping; ++step) {
    if (progress.has(sequence, kStep)) return true;
  }
  return false;
}

void follow_documents(const Self& self, Site& site, const Following& actor, const LogRecord& record) {
  const SiteViewPtr before = site.view.get();
  const auto after =
      std::make_shared<const SiteView>(before->with(decode<Documents>(record.head), *site.names));
  for (const auto& [number, snapshot] : after->snapshots()) {
    const auto old = before->snapshots().find(number);
    if (snapshot.state != SnapshotState::Active || old == before->snapshots().end() ||
        old->second.state == SnapshotState::Active)
      continue;
    const LiveSnapshotPtr live = actor.load(number);
    live->wants_index = true;
    hand_to_snapshots(self, site, record.sequence - 1);
    if (await_progress(self, live->stored, record.sequence - 1) && snapshot.reaches_find())
      await_progress(self, live->indexed, live->store.get()->sequence());
  }
  actor.publish(after);
}

}  // namespace

void await_followed(const Self& self, const Site& site, LiveSnapshot& live) {
  live.actor.send(Reconsider());
  await_progress(self, live.stored, site.followed);
}

bool follow_log(const Self& self, Site& site, const Following& actor) {
  const std::vector<LogRecord> records = site.storage.log->read({.after = site.followed, .with_body = false});
  if (records.empty()) return false;
  for (const LogRecord& record : records) {
    if (record.kind == RecordKind::Documents) follow_documents(self, site, actor, record);
    // An archived snapshot takes writes ahead of a rollback. One that was just deleted may have had a last
    // one.
    if (record.kind == RecordKind::Write && site.view.get()->snapshots().contains(record.snapshot))
      actor.load(record.snapshot);
  }
  hand_to_snapshots(self, site, records.back().sequence);
  return records.back().sequence < site.storage.log->last();
}

}  // namespace skua::actors
