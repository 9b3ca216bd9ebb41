#pragma once

#include <string>

namespace skua::config {

/// A YAML document as JSON, with every scalar but null as a string. Throws a Problem (Invalid) that names the
/// line.
std::string yaml_as_json(const std::string& yaml);

}  // namespace skua::config
