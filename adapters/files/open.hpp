#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "core/import/file_options.hpp"
#include "core/import/source.hpp"
#include "core/import/survey.hpp"

namespace skua::mapping {
class Mapping;
}

namespace skua::files {

/// What is empty here is found from the file.
struct ReadOptions {
  std::string encoding{};
  /// In JSON, the path of the member that holds the records, such as `data.products`.
  std::string records{};
  std::string delimiter{};
  std::string sheet{};
  /// Takes the records as they are, and not as a catalog's: no shop's rows are put together, and no mapping
  /// is applied.
  bool is_plain = false;
  /// Reshapes each record. It may name a table's columns as the header spells them.
  std::shared_ptr<const mapping::Mapping> mapping{};
  /// The most that a file may expand to.
  size_t most_bytes = std::numeric_limits<size_t>::max();
  /// Hears, from 0 to 1, of the passes over a file that opening it takes.
  std::function<void(double)> on_progress = [](double) {};
};

ReadOptions read_options(const importing::FileOptions& options);

struct OpenFile {
  /// Its name in a zip archive. Empty if it is the file itself.
  std::string member;
  std::unique_ptr<importing::Source> source;
};

/// Opens a path, or standard input for `-`, with the reader for its content: one source, or one for each file
/// in a zip archive. Throws a Problem if it cannot be opened, or is in no format that has a reader.
std::vector<OpenFile> open_sources(const std::string& path, const ReadOptions& options,
                                   const importing::Choices& choices);

}  // namespace skua::files
