#pragma once

#include <filesystem>

#include "core/ports/storage.hpp"

// Each opens its files, creates those that are missing, and throws a Problem that names one it cannot read.

namespace skua::sqlite {

/// What becomes of the bytes of trimmed records. Wiping them doubles the writes, and lets a user be erased.
enum class Trimmed : uint8_t { Left, Wiped };

std::shared_ptr<Log> open_log(const std::filesystem::path& file, Trimmed trimmed = Trimmed::Left);
std::shared_ptr<Ledger> open_ledger(const std::filesystem::path& file, std::shared_ptr<Log> log);
std::shared_ptr<Checkpoints> open_checkpoints(const std::filesystem::path& folder);
std::shared_ptr<Notebook> open_notebook(const std::filesystem::path& file);

/// All of them, in a site's folder.
inline SiteStorage open_storage(const std::filesystem::path& folder) {
  const std::shared_ptr<Log> log = open_log(folder / "log.db");
  return {log, open_ledger(folder / "site.db", log), open_checkpoints(folder),
          open_notebook(folder / "notes.db"), open_log(folder / "signals.db", Trimmed::Wiped)};
}

}  // namespace skua::sqlite
