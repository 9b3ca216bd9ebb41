#include "cli/import_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/terminal.hpp"
#include "core/import/plan.hpp"

namespace skua::cli {
namespace {

using loader::Outcome;
using loader::Rejection;
using loader::Tally;

constexpr size_t kShownDefinitions = 12;
constexpr size_t kShownRejections = 20;

}  // namespace

void ImportReport::progress(std::string_view pass, double done) {
  if (pass != pass_) bar_.emplace(pass_ = pass);
  bar_->advance(done);
}

void ImportReport::note(const std::string& text) {
  if (bar_) bar_->wipe();
  Report::note(text);
  json_ ? print_remark(text) : print_line(text);
}

void ImportReport::planned(const importing::Plan& plan) {
  if (bar_) bar_->wipe();
  Report::planned(plan);
  if (json_ || plan.additions.empty()) return;

  const size_t count = plan.additions.size();
  const size_t shown = is_dry_run() ? count : std::min(count, kShownDefinitions);
  print_line(fmt::format("New properties: {}", grouped(count)));
  Table table;
  for (size_t i = 0; i < shown; ++i) {
    const Property& property = *plan.additions[i];
    table.add(
        {"  " + property.name, loader::type_of(property), property.find.searchable ? "searchable" : ""});
  }
  table.print();
  if (shown < count)
    print_line(fmt::format("  and {} more, which `skua property list` shows", grouped(count - shown)));
}

bool ImportReport::finish(const Outcome& outcome, double seconds) {
  if (bar_) bar_->wipe();
  const std::vector<std::string> failures = loader::problems_of(outcome);
  json_ ? print_line(json(outcome)) : print_for_people(outcome, seconds);
  if (outcome.tally.find_is_behind) print_remark("Everything is stored, but search is still catching up");
  for (const std::string& cause : failures) print_remark("skua: " + cause);
  return failures.empty() && outcome.tally.rejected == 0;
}

void ImportReport::print_for_people(const Outcome& outcome, double seconds) const {
  const Tally& tally = outcome.tally;
  const std::optional<int64_t>& deleted = outcome.deleted;
  for (const std::string& record : outcome.samples) print_line("Sample: " + record);
  const size_t shown = std::min(tally.rejections.size(), kShownRejections);
  for (size_t i = 0; i < shown; ++i) {
    const Rejection& rejection = tally.rejections[i];
    print_remark(fmt::format("{}: line {}: {}{}", outcome.files[rejection.file], rejection.line,
                             rejection.id.empty() ? "" : fmt::format("id {}: ", skua::quoted(rejection.id)),
                             rejection.message));
  }
  if (shown < tally.rejected) print_remark(fmt::format("and {} more", grouped(tally.rejected - shown)));

  const std::string records =
      noun_.empty() ? count_of(tally.received, outcome.type)
                    : fmt::format("{} {}{}", grouped(tally.received), noun_, tally.received == 1 ? "" : "s");
  if (is_dry_run()) {
    for (const auto& [verb, ids] :
         {std::pair("add", &tally.added_ids), std::pair("change", &tally.changed_ids),
          std::pair("delete", &tally.deleted_ids)}) {
      if (!ids->empty())
        print_line(fmt::format("The first that it would {}: {}", verb, fmt::join(*ids, ", ")));
    }
    return print_line(fmt::format(
        "Dry run of {}: {} would be added, {} changed, {} unchanged, {} deleted and {} rejected. Nothing was "
        "written",
        records, grouped(tally.added), grouped(tally.changed - tally.added),
        grouped(tally.unchanged + tally.stale), grouped(deleted.value_or(0)), grouped(tally.rejected)));
  }
  std::string line = fmt::format("{} in {:.1f} s: {} changed, {} unchanged", records, seconds,
                                 grouped(tally.changed), grouped(tally.unchanged));
  if (tally.stale > 0) line += fmt::format(", {} stale", grouped(tally.stale));
  line += fmt::format(", {} rejected", grouped(tally.rejected));
  if (deleted) line += fmt::format(", {} deleted", grouped(*deleted));
  print_line(line);
}

}  // namespace skua::cli
