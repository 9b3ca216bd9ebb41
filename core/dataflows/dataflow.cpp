#include "core/dataflows/dataflow.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "core/base/characters.hpp"
#include "core/base/text.hpp"
#include "core/jobs/schedule.hpp"
#include "core/jobs/site_job.hpp"

namespace skua::dataflows {
namespace {

constexpr size_t kMostNameBytes = 64;
constexpr size_t kMostPatterns = 32;
constexpr int64_t kMostFilesPerRun = 100'000;
constexpr Micros kLongestSettle = 30 * kMinute;

/// By Writing.
constexpr auto kMethods = std::to_array<std::string_view>({"", "PUT", "PATCH", "DELETE"});

/// What uploaders, editors and batch systems leave beside the data.
bool is_bystander(const std::string& key) {
  for (const absl::string_view part : absl::StrSplit(key, '/')) {
    if (absl::StartsWith(part, ".") || absl::StartsWith(part, "~$") || part == "_SUCCESS" ||
        part == "_temporary" || part == "__MACOSX" || part == "Thumbs.db" || part == "desktop.ini")
      return true;
  }
  constexpr std::array kEndings{".tmp",        ".temp",      ".part",   ".partial", ".filepart",
                                ".crdownload", "._COPYING_", ".swp",    "~",        ".lock",
                                ".crc",        ".md5",       ".sha256", ".done",    "/"};
  return importing::is_attachment(key) ||
         std::ranges::any_of(kEndings, [&](const char* end) { return absl::EndsWithIgnoreCase(key, end); });
}

void check_name(const std::string& name) {
  if (is_plain_name(name, kMostNameBytes)) return;
  throw invalid("name",
                fmt::format("a dataflow's name has up to {} letters, digits, '_', '-' and '.', and starts "
                            "with a letter or a digit, unlike {}",
                            kMostNameBytes, quoted(name)));
}

void read_target(const Json& target, Dataflow& flow) {
  flow.is_signals = target.text == "signals";
  if (flow.is_signals) return;
  if (!target.is_object())
    throw invalid("target", R"('target' must be "signals", or an object such as {"itemType": "product"})");
  target.allow_only({"itemType", "method", "sync", "force"});
  flow.item_type = parse_item_type(target.at("itemType").as_string());
  const std::string method = absl::AsciiStrToUpper(as_absl(target.string_or("method", "")));
  const auto* found = std::ranges::find(kMethods, method);
  if (found == kMethods.end())
    throw invalid("method", fmt::format("'method' must be PUT, PATCH or DELETE, not {}", quoted(method)));
  flow.writing = static_cast<Writing>(found - kMethods.begin());
  flow.sync = target.boolean_or("sync", false);
  flow.force = target.boolean_or("force", false);
}

void check_together(const Dataflow& flow) {
  const importing::FileOptions& options = flow.options;
  if (flow.force && !flow.sync)
    throw invalid("force", "'force' lifts the guard of a sync, so it needs 'sync'");
  if (flow.sync && flow.writing == Writing::Delete)
    throw invalid("sync", "a sync keeps the items that the files name, so it cannot go with DELETE");
  if (!options.region_column.empty() &&
      (flow.sync || flow.writing == Writing::Replace || flow.writing == Writing::Delete))
    throw invalid("regionColumn",
                  "'regionColumn' patches offers, so it cannot go with 'sync', PUT or DELETE");
  const std::string of_items = options.id_column + options.region_column + options.decimal_mark +
                               options.date_order + options.list_separator;
  if (flow.is_signals && (!of_items.empty() || !options.renames.empty()))
    throw invalid("options", "the options for signals are encoding, records, delimiter and sheet");
}

}  // namespace

bool Dataflow::wants(const std::string& key) const {
  const auto matches = [&](const std::string& pattern) {
    const size_t from = pattern.find('/') == std::string::npos ? key.rfind('/') + 1 : 0;
    return fnmatch(pattern.c_str(), key.c_str() + from, FNM_CASEFOLD) == 0;
  };
  return !is_bystander(key) && (include.empty() || std::ranges::any_of(include, matches));
}

void Dataflow::follow(const std::optional<Dataflow>& before, const std::string& new_era, Micros now) {
  const auto place = [](std::string_view text) {
    if (text.starts_with("file://")) text.remove_prefix(7);
    return text.substr(0, text.find_last_not_of('/') + 1);
  };
  const bool goes_on = before && place(before->source) == place(source) && before->is_signals == is_signals &&
                       before->item_type == item_type;
  era = goes_on ? before->era : new_era;
  revision = std::max(now, before ? before->revision + 1 : 1);
}

Documents Dataflow::documents() const {
  // A run takes as long as its files do, however often it is due.
  const SiteJob work{kJobKind, {every, kHour}, revision};
  return {{key_of(name), encode(*this)}, {SiteJob::key_of(job()), encode(work)}};
}

Documents Dataflow::removal() const { return {{key_of(name), ""}, {SiteJob::key_of(job()), ""}}; }

void Dataflow::write_members(JsonWriter& out) const {
  out.member("source", source);
  if (!include.empty()) out.key("include").array(include);
  out.key("target");
  if (is_signals) {
    out.value("signals");
  } else {
    out.begin_object().member("itemType", name_of(item_type));
    if (writing != Writing::Columns) out.member("method", kMethods.at(static_cast<size_t>(writing)));
    if (sync) out.member("sync", true);
    if (force) out.member("force", true);
    out.end_object();
  }
  if (!mapping.empty()) out.member("mapping", mapping);
  if (every != 0) out.key("schedule").begin_object().member("every", format_length(every)).end_object();
  if (files_per_run != 0) out.member("maxFiles", files_per_run);
  if (settle >= 0) out.member("settle", format_length(settle));
  options.write(out.key("options"));
}

Dataflow parse_dataflow(const std::string& name, const Json& body) {
  check_name(name);
  body.allow_only({"source", "include", "target", "mapping", "schedule", "maxFiles", "settle", "options"});
  Dataflow flow;
  flow.name = name;
  flow.source = body.at("source").as_string();
  if (const Json* include = body.optional("include"))
    flow.include = include->is_string() ? std::vector{std::string(include->text)} : include->as_strings();
  if (flow.include.size() > kMostPatterns)
    throw invalid("include", fmt::format("'include' takes at most {} patterns", kMostPatterns));
  read_target(body.at("target"), flow);
  flow.mapping = body.string_or("mapping", "");
  flow.every = parse_schedule(body.optional("schedule"));
  if (const Json* most = body.optional("maxFiles")) {
    if (most->as_integer() < 1 || most->as_integer() > kMostFilesPerRun)
      throw invalid("maxFiles", fmt::format("'maxFiles' must be from 1 to {}", kMostFilesPerRun));
    flow.files_per_run = most->as_integer();
  }
  if (const Json* settle = body.optional("settle")) flow.settle = parse_length(*settle, "settle");
  if (flow.settle > kLongestSettle)
    throw invalid("settle", fmt::format("'settle' must be at most {}", format_length(kLongestSettle)));
  if (const Json* options = body.optional("options")) flow.options = importing::FileOptions::read(*options);
  check_together(flow);
  return flow;
}

std::optional<Dataflow> find_dataflow(const Documents& documents, std::string_view name) {
  const auto found = documents.find(Dataflow::key_of(name));
  return found == documents.end() ? std::nullopt : std::optional(decode<Dataflow>(found->second));
}

std::map<std::string, Dataflow, std::less<>> all_dataflows(const Documents& documents) {
  std::map<std::string, Dataflow, std::less<>> flows;
  for (auto entry = documents.lower_bound(Dataflow::kKey);
       entry != documents.end() && entry->first.starts_with(Dataflow::kKey); ++entry)
    flows.emplace(entry->first.substr(Dataflow::kKey.size()), decode<Dataflow>(entry->second));
  return flows;
}

}  // namespace skua::dataflows
