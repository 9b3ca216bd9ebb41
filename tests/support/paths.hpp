#pragma once

#include <filesystem>

// The one place that knows where the checkout is, so that a compiler cache serves the other files of any
// clone.

namespace skua::test {

/// A file of the project.
std::filesystem::path source_path(const std::filesystem::path& relative);
/// A file of a tool that the scripts install for the tests.
std::filesystem::path tool_path(const std::filesystem::path& relative);
/// The built `skua`.
std::filesystem::path program_path();

}  // namespace skua::test
