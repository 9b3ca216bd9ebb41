#include "adapters/sqlite/storage.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"

namespace skua::sqlite {

SiteStorage open_storage(const std::filesystem::path& folder) {
  const std::filesystem::path signals = folder / kSignalsFile;
  if (exists(folder / kLogFile) && !exists(signals)) {
    throw Problem(
        Fault::Damaged, "damaged",
        fmt::format("{} is missing, with any signals that had not reached storage; restore it, or put "
                    "an empty file there to go on without them",
                    signals.string()));
  }
  // First, so that a crash in between is not taken for such a loss.
  const std::shared_ptr<Log> signal_log = open_log(signals, Trimmed::Wiped);
  const std::shared_ptr<Log> log = open_log(folder / kLogFile);
  return {log, open_ledger(folder / kLedgerFile, log), open_checkpoints(folder),
          open_notebook(folder / kNotesFile), signal_log};
}

}  // namespace skua::sqlite
