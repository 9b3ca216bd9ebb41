#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "adapters/files/input.hpp"
#include "adapters/files/open.hpp"
#include "core/import/source.hpp"
#include "core/import/survey.hpp"

namespace skua::files {

/// Whether the text is empty, or one of its first lines opens an object or an array.
bool looks_like_json(std::string_view text);

/// Reads JSON Lines, or one or more JSON values. Each is an array of records, a record, an object of records
/// keyed by id, or an object that wraps one of those at the path `options.records`. If that is empty, the
/// members' names and shapes decide.
std::unique_ptr<importing::Source> read_json(Input input, const ReadOptions& options,
                                             importing::Choices choices);

/// Reads each line as a record, whatever its members.
std::unique_ptr<importing::Source> read_json_lines(Input input);

}  // namespace skua::files
