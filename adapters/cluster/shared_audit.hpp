#pragma once

#include <functional>
#include <memory>

#include "core/ports/audit_log.hpp"
#include "core/ports/notebook.hpp"

namespace skua::cluster {

/// A node's own audit log, which also puts each finished entry of a site in that site's notebook, and reads a
/// site's entries from there. So they outlast the node. `notebook_of` throws a Problem if the site is not
/// running.
std::unique_ptr<AuditLog> shared_audit(
    std::unique_ptr<AuditLog> own,
    std::function<std::shared_ptr<Notebook>(const std::string& site)> notebook_of);

}  // namespace skua::cluster
