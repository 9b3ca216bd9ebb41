#pragma once

#include <filesystem>
#include <memory>

#include "core/ports/audit_log.hpp"

namespace skua::sqlite {

/// Creates the file if it is missing. Throws a Problem that names it if it cannot be read.
std::unique_ptr<AuditLog> open_audit_log(const std::filesystem::path& file);

}  // namespace skua::sqlite
