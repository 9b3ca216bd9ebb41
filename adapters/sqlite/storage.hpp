#pragma once

#include <filesystem>

#include "core/ports/storage.hpp"

// Each opens its files, creates those that are missing, and throws a Problem that names one it cannot read.

namespace skua::sqlite {

/// What becomes of the bytes of trimmed records. Wiping them doubles the writes, and lets a user be erased.
enum class Trimmed : uint8_t { Left, Wiped };

// In a site's folder.
inline constexpr std::string_view kLogFile = "log.db";
inline constexpr std::string_view kLedgerFile = "site.db";
inline constexpr std::string_view kNotesFile = "notes.db";
inline constexpr std::string_view kSignalsFile = "signals.db";
/// The snapshot whose checkpoint the file is, if it is one.
std::optional<SnapshotNo> snapshot_in(const std::filesystem::path& file);

/// For a copy of another log: `id` replaces its own, and trimming it past its end makes it go on from there.
std::shared_ptr<Log> open_log(const std::filesystem::path& file, Trimmed trimmed = Trimmed::Left,
                              const std::string& id = {});
std::shared_ptr<Ledger> open_ledger(const std::filesystem::path& file, std::shared_ptr<Log> log);
std::shared_ptr<Checkpoints> open_checkpoints(const std::filesystem::path& folder);
std::shared_ptr<Notebook> open_notebook(const std::filesystem::path& file);

/// All of them, in a site's folder. A site that has lost one of its logs is refused.
SiteStorage open_storage(const std::filesystem::path& folder);

}  // namespace skua::sqlite
