#include "adapters/files/open.hpp"

#include "adapters/files/json_source.hpp"

namespace skua::files {

std::unique_ptr<importing::Source> open_source(const std::string& path, const ReadOptions& options,
                                               const importing::Choices& choices) {
  Input input(path);
  input.decode(options.encoding);
  if (looks_like_json(input.bytes())) return read_json(std::move(input), options.records, choices);
  throw Problem(Fault::Unsupported, "unknown_format",
                "it is not JSON or JSON Lines, which are what import reads, plain or as gzip or zstd");
}

}  // namespace skua::files
