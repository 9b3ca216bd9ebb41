#include <chrono>

#include "cli/commands.hpp"
#include "cli/import_report.hpp"
#include "cli/mappings.hpp"

namespace skua::cli {

bool import_files(const CommonOptions& common, const ImportOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  loader::ImportSpec spec{{},
                          common.target,
                          options.file.choices(parse_item_type(common.target.type)),
                          files::read_options(options.file)};
  for (const std::string& path : options.files) spec.files.push_back({path});
  if (options.patch || options.replace)
    spec.writing = options.patch ? loader::Writing::Patch : loader::Writing::Replace;
  spec.sync = options.sync;
  spec.force = options.force;
  spec.dry_run = options.dry_run;
  if (!options.mapping.empty()) spec.reading.mapping = fetch_mapping(common, options.mapping);
  Client client;
  ImportReport report(common.json, options.dry_run);
  const loader::Outcome outcome = loader::import_files(client, spec, report);
  return report.finish(outcome,
                       std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

}  // namespace skua::cli
