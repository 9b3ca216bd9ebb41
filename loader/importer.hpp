#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/import/file_options.hpp"
#include "loader/input_files.hpp"
#include "loader/site.hpp"
#include "loader/uploader.hpp"

namespace skua::loader {

using importing::Writing;

struct ImportSpec {
  std::vector<InputFile> files;
  Target target;
  importing::Choices choices;
  files::ReadOptions reading;
  Writing writing = Writing::Columns;
  bool sync = false;
  bool force = false;
  bool dry_run = false;
  /// Whether it returns only once the records are searchable.
  bool waits = true;
  /// Whether the server is to keep, as failed records, also what could not be read.
  bool keeps_unreadable = false;
  /// Imports of the same files that share this text apply each batch once between them.
  std::string once{};
};

/// A full sync that may take in several imports.
struct OpenSync {
  /// Empty until it has begun.
  std::string id;
  uint64_t records = 0;
  /// Whether every file had records, and the server has been sent them all.
  bool is_whole = true;
};

/// Where a column of the files goes.
struct Placement {
  std::string column;
  uint64_t records = 0;
  /// Empty if no property takes it.
  std::string property{};
  std::string type{};
  bool is_new = false;
};

struct Outcome {
  /// The target's, unless the files show that they hold only categories or regions.
  ItemType type = ItemType::Product;
  /// By Rejection::file.
  std::vector<std::string> files;
  std::vector<Placement> columns;
  Tally tally;
  /// What a finished sync removed.
  std::optional<int64_t> deleted;
  /// Why it did not do all that was asked.
  std::vector<std::string> failures;
  /// What ended it, after it had begun to write. It is safe to run again.
  std::optional<Problem> stopped_by;
  /// In a dry run: the first records, as they would be sent.
  std::vector<std::string> samples;
};

/// Surveys the files, plans, sets the site up, and sends the records. Throws a Problem if it stops before it
/// writes any. With a `shared` sync, the records join that one, and the caller finishes it.
Outcome import_files(Api& api, const ImportSpec& spec, Listener& listener, OpenSync* shared = nullptr);

/// Deletes the items that the sync did not name, and counts them. Throws a Problem (Conflict) if the sync is
/// not whole, or the server's guard refuses.
int64_t finish_sync(Api& api, const Target& target, const OpenSync& sync, bool force);

}  // namespace skua::loader
