#pragma once

#include <string>

#include "protocol/upload.hpp"

namespace skua::loader {

/// Imports the file as `skua import` would, and gives the JSON report. Throws a Problem if it stops before it
/// writes.
std::string import_upload(protocol::Upload upload);

}  // namespace skua::loader
