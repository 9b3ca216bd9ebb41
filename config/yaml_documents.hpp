#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <vector>

namespace skua::config {

/// The documents of a YAML text. Throws a YAML::Exception with the place of a fault.
std::vector<YAML::Node> yaml_documents(const std::string& yaml);

}  // namespace skua::config
