#include "core/feeds/publisher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/feeds/edition.hpp"
#include "core/feeds/replay.hpp"

namespace skua::feeds {
namespace {

/// An hour's file grows by being written again, so past this size the hour goes on in a new one.
constexpr uint64_t kGrowingBytes = uint64_t{256} << 10;

std::string such_as(const auto& ids) {
  std::vector<std::string> names;
  for (auto id = ids.begin(); id != ids.end() && names.size() < 3; ++id) names.push_back(quoted(*id));
  return fmt::format("such as {}", fmt::join(names, ", "));
}

Ids find_lost(Visit& visit, const Publication& publication) {
  Ids lost;
  const auto look = [&](const File& master, const File& file) {
    if (!visit.is_intact(master)) lost.insert(master.key);
    if (file.key != master.key && !visit.is_intact(file)) lost.insert(file.key);
  };
  for (const Partition& partition : publication.edition->partitions) {
    for (const Stream stream : kStreams) look(partition.master(stream), partition.file(stream));
  }
  for (const Part& part : publication.parts) look(part.journal, part.file);
  return lost;
}

/// Makes a lost file again from its journal, and drops the parts whose journal is lost.
void restore_parts(Visit& visit, Publication& publication, const Ids& lost) {
  for (Part& part : publication.parts) {
    if (lost.contains(part.journal.key)) {
      publication.whole_from = std::max(publication.whole_from, part.hour + kHour);
    } else if (lost.contains(part.file.key)) {
      part.file = write_deltas(visit, {&part.journal, 1}, part.format, publication.columns, {});
    }
  }
  std::erase_if(publication.parts, [&](const Part& part) { return lost.contains(part.journal.key); });
}

bool covers_all(const Ids& list, const Ids& others) {
  return std::ranges::all_of(others, [&](const std::string& id) { return covers(list, id); });
}

/// True also if it only may have: a category can be below one that stays.
bool has_narrowed(const Entitlement& before, const Entitlement& now) {
  return !covers_all(now.categories, before.categories) ||
         !(now.categories.contains(kAll) || covers_all(now.items, before.items)) ||
         !covers_all(now.regions, before.regions) || !covers_all(before.excluded, now.excluded);
}

Columns columns_of(const Baseline& baseline) { return Lens(baseline.partner, baseline.cut->frame).columns(); }

bool lacks_any(const Columns& columns, const Columns& former) {
  Ids names;
  for (const Column& column : columns) names.insert(column.name);
  return std::ranges::any_of(former, [&](const Column& column) { return !names.contains(column.name); });
}

/// A damaged journal is left for reconciling, which drops its part.
void redact_parts(const Run& run, Publication& publication) {
  Redactor redactor(run.visit, run.wanted);
  for (Part& part : publication.parts) {
    if (!run.visit.is_intact(part.journal)) continue;
    const File journal = redactor.redact(part.journal);
    if (journal.sha256 == part.journal.sha256) continue;
    part.journal = journal;
    part.file = write_deltas(run.visit, {&journal, 1}, part.format, publication.columns, {});
  }
}

}  // namespace

/// Two jobs may have taken their cuts in one order, and come here in the other.
void Publisher::keep_order(Run& run) const {
  if (baseline_ && baseline_->cut->serial > run.wanted.cut->serial) run.wanted.cut = baseline_->cut;
}

std::string Publisher::update(Run run) {
  keep_order(run);
  if (!desk_->publication()->edition) return add_edition(run);
  const std::string deltas = fmt::format("{} delta lines", catch_up(run).lines);
  const PublicationPtr now = desk_->publication();
  const bool holds =
      now->edition->suits(*run.wanted.partner) && !lacks_any(now->columns, now->edition->columns);
  return holds ? deltas : deltas + ", and " + add_edition(run);
}

std::string Publisher::snapshot(Run run) {
  keep_order(run);
  // Deltas go on across snapshots, and those of the snapshot's own hour must end where it stands.
  if (desk_->publication()->edition) catch_up(run);
  return add_edition(run);
}

std::string Publisher::reconcile(Run run) {
  keep_order(run);
  update(run);
  return mend(run);
}

std::string Publisher::check(Run run) {
  const PublicationPtr publication = desk_->publication();
  if (!publication->edition) return "no files yet";
  std::vector<File> journals;
  bool is_intact = true;
  for (const Part& part : publication->parts) {
    if (part.written <= checked_ || part.hour < publication->edition->deltas_from) continue;
    journals.push_back(part.journal);
    is_intact = is_intact && run.visit.is_intact(part.journal) && run.visit.is_intact(part.file);
  }
  Comparison comparison;
  if (is_intact)
    comparison = compare_with_realtime(run.visit, journals, run.wanted.partner, cutter_.source());
  // Taken after the comparison, so that it explains every difference that is only news.
  run.wanted.cut = cutter_.take();
  if (!comparison.differing.empty()) {
    const std::optional<Ids> news = changed_since(publication->position, run.wanted);
    if (!news) return "nothing to compare until the next delta run";
    for (const std::string& id : *news) comparison.differing.erase(id);
  }
  checked_ = publication->updated;
  if (is_intact && comparison.differing.empty()) {
    const std::string message = fmt::format("{} delta lines agree with the realtime API", comparison.lines);
    report_(Check::Realtime, true, message);
    return message;
  }
  const std::string fault = is_intact
                                ? fmt::format("the deltas of {} products differ from the realtime API, {}",
                                              comparison.differing.size(), such_as(comparison.differing))
                                : "a file of deltas is missing or damaged";
  report_(Check::Realtime, false, fault);
  return fault + "; " + reconcile(run);
}

std::optional<Ids> Publisher::changed_since(const Position& position, const Baseline& now) const {
  const Position present = Position::of(*now.partner, Lens(now.partner, now.cut->frame), *now.cut);
  if (present.snapshot != position.snapshot || present.terms != position.terms) return std::nullopt;
  return cutter_.changed_since(position.sequence, *now.cut);
}

Publisher::Written Publisher::catch_up(const Run& run) {
  const PublicationPtr last = desk_->publication();
  if (baseline_)
    return add_deltas(run, *last,
                      [&](JournalWriter& out) { write_difference(run.visit, *baseline_, run.wanted, out); });
  try {
    return add_deltas(run, *last, [&](JournalWriter& out) {
      write_corrections(run.visit, *last, {}, run.wanted, changed_since(last->position, run.wanted), out);
    });
  } catch (const Problem& problem) {
    // Damage may show as a line that cannot be parsed, before the checksum is known.
    if (problem.fault() != Fault::Damaged && problem.fault() != Fault::Invalid) throw;
    mend(run);
    return {};
  }
}

Publisher::Written Publisher::add_deltas(const Run& run, Publication next,
                                         const std::function<void(JournalWriter&)>& write) {
  const auto hour_now = [&] { return std::max(next.hour, hour_of(clock_())); };
  const Columns former = std::exchange(next.columns, columns_of(run.wanted));
  const Entitlement& entitlement = run.wanted.partner->entitlement;
  const bool may_see_less = baseline_ ? has_narrowed(baseline_->partner->entitlement, entitlement)
                                      : next.edition->entitlement != digest_of(entitlement);
  if (may_see_less || lacks_any(next.columns, former)) redact_parts(run, next);
  std::vector<Part>& parts = next.parts;
  const bool may_grow =
      !parts.empty() && parts.back().hour == hour_now() && parts.back().journal.bytes < kGrowingBytes;
  JournalWriter out(run.visit, may_grow ? &parts.back().journal : nullptr);
  write(out);
  if (const std::optional<File> journal = out.finish()) {
    const Format format = format_of_deltas(run.wanted.partner->format);
    const File file = write_deltas(run.visit, {&*journal, 1}, format, next.columns, {});
    // The hour is when it appears. If that has just turned, it repeats some lines, which does no harm.
    next.hour = hour_now();
    if (!out.extends() || parts.back().hour != next.hour) parts.emplace_back().number = ++next.parts_made;
    parts.back() = {next.hour, parts.back().number, std::max(clock_(), next.updated + 1), *journal, file,
                    format};
    next.categories.merge(out.categories());
    report_(Check::Files, true, fmt::format("a file of {} delta lines is well formed", file.records));
  }
  publish(run, std::move(next));
  return {out.changes(), out.examples()};
}

std::string Publisher::add_edition(const Run& run) {
  const auto edition = std::make_shared<Edition>(write_edition(run.visit, run.wanted));
  Publication next = *desk_->publication();
  const EditionPtr before = std::exchange(next.edition, edition);
  edition->number = next.edition_number + 1;
  // After a restore, every place that a partner was given lies before this instant, so it gets 410.
  if (!before && next.whole_from != 0) next.whole_from = edition->taken;
  edition->deltas_from = std::max(next.hour, hour_of(edition->taken));
  next.columns = edition->columns;
  uint64_t products = 0;
  uint64_t lines = 0;
  for (const Partition& partition : edition->partitions) {
    products += partition.master(Stream::Products).records;
    lines += partition.master(Stream::Prices).records;
    edition->add_lineage(partition.category, next.categories);
    for (const std::string& category : partition.others) edition->add_lineage(category, next.categories);
  }
  next.categories.erase("");
  publish(run, std::move(next));
  report_(Check::Files, true,
          fmt::format("the snapshot's {} files are well formed", 2 * edition->partitions.size()));
  if (before && before->entitlement == edition->entitlement) {
    const std::string moves = find_anomalies(*before, *edition, run.anomaly_percent);
    report_(Check::Anomaly, moves.empty(),
            moves.empty() ? fmt::format("no figure moved by more than {}%", run.anomaly_percent)
                          : fmt::format("since the snapshot of {}, {}", format_time(before->taken), moves));
  }
  return fmt::format("a snapshot of {} products and {} price lines", products, lines);
}

std::string Publisher::mend(const Run& run) {
  const PublicationPtr last = desk_->publication();
  const Ids lost = find_lost(run.visit, *last);
  Publication next = *last;
  restore_parts(run.visit, next, lost);
  const Written corrections = add_deltas(run, std::move(next), [&](JournalWriter& out) {
    write_corrections(run.visit, *last, lost, run.wanted, std::nullopt, out);
  });
  std::vector<std::string> faults;
  if (!lost.empty())
    faults.push_back(fmt::format("{} files were missing or damaged, such as {}", lost.size(), *lost.begin()));
  if (corrections.lines > 0) {
    faults.push_back(
        fmt::format("{} lines differed from the catalog, of products {}, and corrective deltas are published",
                    corrections.lines, such_as(corrections.examples)));
  }
  const std::string message =
      faults.empty() ? "snapshot plus deltas equals the catalog" : fmt::format("{}", fmt::join(faults, "; "));
  report_(Check::Reconcile, faults.empty(), message);
  if (!lost.empty()) add_edition(run);
  return message;
}

void Publisher::publish(const Run& run, Publication next) {
  const Baseline& wanted = run.wanted;
  next.position = Position::of(*wanted.partner, Lens(wanted.partner, wanted.cut->frame), *wanted.cut);
  next.updated = std::max(clock_(), next.parts.empty() ? 0 : next.parts.back().written);
  next.hour = std::max({next.hour, hour_of(next.updated), next.edition->deltas_from});
  const Micros oldest = std::min(hour_of(next.updated - run.keep), next.edition->deltas_from);
  if (std::erase_if(next.parts, [&](const Part& part) { return part.hour < oldest; }) > 0)
    next.whole_from = std::max(next.whole_from, oldest);
  run.visit.go_on();
  desk_->publish(std::move(next));
  baseline_ = wanted;
}

}  // namespace skua::feeds
