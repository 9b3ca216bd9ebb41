#pragma once

#include "core/mapping/scanner.hpp"

namespace skua::mapping {

/// Reads all of the scanner's text. Its paths and literals are added to the program, and its loops left
/// empty.
Node parse_expression(Scanner scanner, Program& program);

Node path_node(Steps steps, Program& program);
Node literal_node(std::string_view json, Program& program);

}  // namespace skua::mapping
