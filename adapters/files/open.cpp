#include "adapters/files/open.hpp"

#include <fmt/format.h>

#include "adapters/files/json_source.hpp"

namespace skua::files {

std::unique_ptr<importing::Source> open_source(const std::string& path, const ReadOptions& options,
                                               const importing::Choices& choices) {
  Input input(path);
  input.decode(options.encoding);
  if (looks_like_json(input.bytes())) return read_json(std::move(input), options.records, choices);
  throw Problem(Fault::Unsupported, "unknown_format",
                fmt::format("it is not JSON or JSON Lines, which are what import reads. It starts with {}",
                            quoted(input.bytes().substr(0, 24))));
}

}  // namespace skua::files
