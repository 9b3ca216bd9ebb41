#include <fmt/format.h>

#include <chrono>

#include "cli/commands.hpp"
#include "cli/import_report.hpp"
#include "core/base/text.hpp"

namespace skua::cli {
namespace {

using namespace importing;

Choices choices_of(const CommonOptions& common, const ImportOptions& options) {
  Choices choices{parse_item_type(common.target.type), options.id_column, {}};
  for (const std::string& rename : options.renames) {
    const size_t equals = rename.rfind('=');
    if (equals == std::string::npos || !is_utf8(rename)) {
      throw invalid("--map", fmt::format("--map takes COLUMN=PROPERTY, not {}", skua::quoted(rename)));
    }
    choices.renames.push_back({rename.substr(0, equals), rename.substr(equals + 1)});
  }
  choices.region_column = options.region_column;
  if (!options.decimal_mark.empty()) {
    const bool is_point = options.decimal_mark == "point" || options.decimal_mark == ".";
    choices.numbers = is_point ? Convention::American : Convention::European;
  }
  if (!options.date_order.empty())
    choices.dates = options.date_order == "mdy" ? Convention::American : Convention::European;
  return choices;
}

}  // namespace

bool import_files(const CommonOptions& common, const ImportOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  loader::ImportSpec spec{{}, common.target, choices_of(common, options), options.reading};
  for (const std::string& path : options.files) spec.files.push_back({path});
  if (options.patch || options.replace)
    spec.writing = options.patch ? loader::Writing::Patch : loader::Writing::Replace;
  spec.sync = options.sync;
  spec.force = options.force;
  spec.dry_run = options.dry_run;
  Client client;
  ImportReport report(common.json, options.dry_run);
  const loader::Outcome outcome = loader::import_files(client, spec, report);
  return report.finish(outcome,
                       std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

}  // namespace skua::cli
