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

/// All of them, in a site's folder. A site that has lost one of its logs is refused.
SiteStorage open_storage(const std::filesystem::path& folder);

}  // namespace skua::sqlite
