#include "cli/import_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"
#include "core/catalog/coerce.hpp"

namespace skua::cli {
namespace {

constexpr size_t kSamples = 3;
constexpr size_t kShownDefinitions = 12;
constexpr size_t kShownRejections = 20;

std::string type_of(const Property& property) {
  return fmt::format("{}{}", name_of(property.type), property.list ? " list" : "");
}

}  // namespace

std::string count_of(int64_t count, ItemType type) {
  constexpr ByType<std::string_view> kPlurals{{"products", "categories", "content items", "regions"}};
  return fmt::format("{} {}", grouped(count), count == 1 ? name_of(type) : kPlurals[type]);
}

void ImportReport::note(const std::string& text) {
  notes_.push_back(text);
  json_ ? print_remark(text) : print_line(text);
}

void ImportReport::describe(const importing::Plan& plan) {
  for (const std::string& text : plan.notes) note(text);
  for (const Property* property : plan.additions) defined_.emplace_back(property->name, type_of(*property));
  if (json_ || plan.additions.empty()) return;

  const size_t count = plan.additions.size();
  const size_t shown = dry_run_ ? count : std::min(count, kShownDefinitions);
  print_line(fmt::format("New properties: {}", grouped(count)));
  Table table;
  for (size_t i = 0; i < shown; ++i) {
    const Property& property = *plan.additions[i];
    table.add({"  " + property.name, type_of(property), property.find.searchable ? "searchable" : ""});
  }
  table.print();
  if (shown < count)
    print_line(fmt::format("  and {} more, which `skua property list` shows", grouped(count - shown)));
}

void ImportReport::include(const ImportReport& other, const Tally& tally) {
  const std::string files = fmt::format("{}", fmt::join(other.files_, ", "));
  note(fmt::format("{}: {}, {} changed", files, count_of(tally.received, other.type_),
                   grouped(tally.changed)));
  failures_.insert(failures_.end(), other.failures_.begin(), other.failures_.end());
  for (const Rejection& rejection : tally.rejections)
    fail(fmt::format("{}: line {}: {}", other.files_[rejection.file], rejection.line, rejection.message));
}

void ImportReport::sample(std::string record) {
  if (samples_.size() < kSamples) samples_.push_back(std::move(record));
}

bool ImportReport::finish(const Tally& tally, std::optional<int64_t> deleted, double seconds) const {
  json_ ? print_for_scripts(tally, deleted.value_or(0)) : print_for_people(tally, deleted, seconds);
  if (tally.find_is_behind) print_remark("Everything is stored, but search is still catching up");
  for (const std::string& cause : failures_) print_remark("skua: " + cause);
  return failures_.empty() && tally.rejected == 0;
}

void ImportReport::print_for_people(const Tally& tally, std::optional<int64_t> deleted,
                                    double seconds) const {
  for (const std::string& record : samples_) print_line("Sample: " + record);
  const size_t shown = std::min(tally.rejections.size(), kShownRejections);
  for (size_t i = 0; i < shown; ++i) {
    const Rejection& rejection = tally.rejections[i];
    print_remark(fmt::format("{}: line {}: {}{}", files_[rejection.file], rejection.line,
                             rejection.id.empty() ? "" : fmt::format("id {}: ", skua::quoted(rejection.id)),
                             rejection.message));
  }
  if (std::cmp_less(shown, tally.rejected))
    print_remark(fmt::format("and {} more", grouped(tally.rejected - shown)));

  const std::string records = count_of(tally.received, type_);
  if (dry_run_) {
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

void ImportReport::print_for_scripts(const Tally& tally, int64_t deleted) const {
  JsonWriter out;
  out.begin_object().key("counts").begin_object().member("received", tally.received);
  out.member("changed", tally.changed).member("unchanged", tally.unchanged).member("stale", tally.stale);
  if (dry_run_) out.member("added", tally.added);
  out.member("deleted", deleted);
  out.member("rejected", tally.rejected).end_object();

  out.key("errors").begin_array();
  for (const Rejection& rejection : tally.rejections) {
    out.begin_object().member("file", files_[rejection.file]).member("line", rejection.line);
    if (!rejection.id.empty()) out.member("id", rejection.id);
    if (!rejection.property.empty()) out.member("property", rejection.property);
    out.member("code", rejection.code).member("message", rejection.message).end_object();
  }
  out.end_array().key("problems").array(failures_).key("notes").array(notes_);
  out.key("defined").begin_object();
  for (const auto& [name, type] : defined_) out.member(name, type);
  out.end_object().key("failedBatches").array(tally.failed_batches);
  if (!tally.tracking_id.empty()) out.member("trackingId", tally.tracking_id);
  if (dry_run_) {
    out.key("samples").begin_array();
    for (const std::string& record : samples_) out.raw(record);
    out.end_array();
  }
  print_line(out.end_object().take());
}

}  // namespace skua::cli
