#pragma once

#include "loader/input_files.hpp"
#include "loader/uploader.hpp"

namespace skua::loader {

struct PlainOutcome {
  /// By Rejection::file.
  std::vector<std::string> files;
  Tally tally;
  /// The records, from the first, that a longer version of the files would have too.
  uint64_t whole_records = 0;
};

/// Sends each record of the files as one JSON object, in batches of `request`, and infers nothing. A table's
/// cells go as text, under its columns' names in lower case, without the empty ones. What cannot be read goes
/// as it is, for the server to reject and keep. The first `skip` records are left out.
/// With a `row_seed`, a record without an id gets a `_key`: of the seed, its content, and how many like it
/// came before. So it has the same one when other rows of its file are mended, added or removed.
PlainOutcome load_plain(Api& api, const Request& request, const std::vector<InputFile>& inputs,
                        files::ReadOptions reading, Listener& listener, uint64_t skip = 0,
                        std::string_view row_seed = {});

}  // namespace skua::loader
