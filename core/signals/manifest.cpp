#include "core/signals/manifest.hpp"
#include "core/base/format_version.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/signals/calendar.hpp"

namespace skua::signals {
namespace {

constexpr int64_t kManifestVersion = 1;

bool is_worth_absorbing(uint64_t size, uint64_t gathered) {
  constexpr uint64_t kSmall = 50'000;
  constexpr uint64_t kLarge = 5'000'000;
  return size < kLarge && size <= std::max(kSmall, 2 * gathered);
}

Manifest read_manifest(const Json& root, const std::string& folder) {
  refuse_if_newer("it", root.at("version").as_integer(), kManifestVersion);
  const auto count = [](const Json& in, std::string_view name) {
    return static_cast<uint64_t>(in.at(name).as_integer());
  };
  const auto day = [](const Json& in, std::string_view name) {
    return static_cast<Day>(in.at(name).as_integer());
  };
  const auto key = [&](const Json& in) { return folder + std::string(in.at("path").as_string()); };
  Manifest manifest;
  manifest.tag = root.at("tag").as_string();
  for (const Json& position : root.at("positions").as_object()) {
    const std::string log(position.key);
    manifest.positions[log] = {log, count(position, "sequence"), position.at("time").as_integer()};
  }
  for (const Json& file : root.at("files").as_array()) {
    manifest.files.push_back({key(file), count(file, "rows"), count(file, "bytes"), day(file, "firstDay"),
                              day(file, "lastDay"), file.at("path").as_string().starts_with("raw/"),
                              count(file, "checksum")});
  }
  for (const Json& run : root.at("ids").as_array())
    manifest.id_runs.push_back({key(run), count(run, "count"), day(run, "lastDay")});
  return manifest;
}

}  // namespace

Manifest Manifest::parse(std::string_view text, const std::string& folder) {
  try {
    return read_manifest(JsonDocument(text).root().as_object(), folder);
  } catch (const Problem& problem) {
    throw Problem(Fault::Damaged, "damaged",
                  fmt::format("the manifest in {} cannot be read: {}", folder, problem.what()));
  }
}

std::string Manifest::text(const std::string& folder) const {
  JsonWriter out;
  out.begin_object().member("version", kManifestVersion).member("tag", tag);
  out.key("positions").begin_object();
  for (const auto& [log, position] : positions)
    out.key(log)
        .begin_object()
        .member("sequence", position.sequence)
        .member("time", position.time)
        .end_object();
  out.end_object().key("files").begin_array();
  for (const TableFile& file : files) {
    out.begin_object().member("path", file.key.substr(folder.size())).member("rows", file.rows);
    out.member("bytes", file.bytes).member("firstDay", file.first_day).member("lastDay", file.last_day);
    out.member("checksum", file.checksum).end_object();
  }
  out.end_array().key("ids").begin_array();
  for (const IdRun& run : id_runs) {
    out.begin_object().member("path", run.key.substr(folder.size())).member("count", run.ids);
    out.member("lastDay", run.last_day).end_object();
  }
  return out.end_array().end_object().take();
}

std::vector<std::string> Manifest::keys() const {
  std::vector<std::string> all;
  std::ranges::transform(files, std::back_inserter(all), &TableFile::key);
  std::ranges::transform(id_runs, std::back_inserter(all), &IdRun::key);
  return all;
}

void Manifest::remove(const std::vector<std::string>& gone) {
  const std::set<std::string_view> sorted(gone.begin(), gone.end());
  const auto is_gone = [&](const auto& object) { return sorted.contains(object.key); };
  std::erase_if(files, is_gone);
  std::erase_if(id_runs, is_gone);
}

std::string partition_of(Day day) {
  const Date date(day);
  return fmt::format("year={}/month={}/day={}", date.year, date.month, date.day);
}

std::vector<TableFile> files_to_absorb(std::vector<TableFile> of_day, uint64_t new_rows) {
  std::ranges::sort(of_day, {}, &TableFile::rows);
  size_t taken = 0;
  while (taken < of_day.size() && is_worth_absorbing(of_day[taken].rows, new_rows))
    new_rows += of_day[taken++].rows;
  of_day.resize(taken);
  return of_day;
}

size_t runs_to_absorb(const std::vector<IdRun>& runs, uint64_t new_ids) {
  auto run = runs.rbegin();
  for (; run != runs.rend() && is_worth_absorbing(run->ids, new_ids); ++run) new_ids += run->ids;
  return run - runs.rbegin();
}

}  // namespace skua::signals
