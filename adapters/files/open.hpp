#pragma once

#include <memory>
#include <string>

#include "core/import/source.hpp"
#include "core/import/survey.hpp"

namespace skua::files {

struct ReadOptions {
  /// Of a file with no byte order mark.
  std::string encoding = "UTF-8";
  /// In JSON, the path of the member that holds the records, such as `data.products`. Empty finds it.
  std::string records{};
};

/// Opens a path, or standard input for `-`, with the reader for its content.
/// Throws a Problem if it cannot be opened, or is in no format that has a reader.
std::unique_ptr<importing::Source> open_source(const std::string& path, const ReadOptions& options,
                                               const importing::Choices& choices);

}  // namespace skua::files
