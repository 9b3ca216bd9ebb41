#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "adapters/files/open.hpp"
#include "cli/site.hpp"
#include "core/import/file_options.hpp"

/// The commands that talk to a server. Each prints its result, and throws a Problem if it fails.
namespace skua::cli {

/// What every such command takes.
struct CommonOptions {
  Target target;
  /// Print the server's reply in place of a table.
  bool json = false;
};

struct ImportOptions {
  std::vector<std::string> files;
  importing::FileOptions file;
  std::string mapping;
  bool sync = false;
  bool force = false;
  bool dry_run = false;
  bool replace = false;
  bool patch = false;
};

/// Returns whether every record of every file was taken, and a sync finished.
bool import_files(const CommonOptions& common, const ImportOptions& options);

struct FindOptions {
  std::vector<std::string> words;
  /// Passed to the server as they are.
  Parameters parameters;
};

void find(const CommonOptions& common, const FindOptions& options);

struct ViewOptions {
  /// An id, an item type and an id, or nothing for a list.
  std::vector<std::string> item;
  bool history = false;
  bool count = false;
  bool ids = false;
  bool all = false;
  int64_t limit = 20;
  std::string cursor;
};

void view(CommonOptions common, const ViewOptions& options);

/// Of one batch, or with no tracking id of the site.
void status(const CommonOptions& common, const std::string& tracking_id);

struct PropertyOptions {
  /// Empty means the one that the target's snapshot uses.
  std::string collection;
  std::string name;
  /// What `set` sets. The rest stays as it is, or takes its default.
  std::optional<std::string> type;
  std::optional<std::string> default_value;
  std::optional<double> weight;
  std::vector<std::pair<std::string, bool>> flags;
  std::vector<std::pair<std::string, bool>> find_flags;
};

void list_properties(const CommonOptions& common, const PropertyOptions& options);
void show_property(const CommonOptions& common, const PropertyOptions& options);
void set_property(const CommonOptions& common, const PropertyOptions& options);
void remove_property(const CommonOptions& common, const PropertyOptions& options);
void list_collections(const CommonOptions& common);
/// Named `options.name`, and a copy of `options.collection` if that is given.
void create_collection(const CommonOptions& common, const PropertyOptions& options);
void publish_collection(const CommonOptions& common, const PropertyOptions& options);

struct SnapshotOptions {
  /// An id, or the name of a new snapshot.
  std::string subject;
  std::string type = "product";
  std::string from;
  /// Collections that take the place of the active snapshot's.
  std::vector<std::string> collections;
  bool force = false;
  bool dry_run = false;
  bool no_carry = false;
  /// For `diff`: the second snapshot, and how many differences to show.
  std::string other;
  int64_t limit = 20;
};

void list_snapshots(const CommonOptions& common);
void create_snapshot(const CommonOptions& common, const SnapshotOptions& options);
void diff_snapshots(const CommonOptions& common, const SnapshotOptions& options);
/// The action is `show`, `complete`, `activate`, `archive` or `delete`.
void act_on_snapshot(const CommonOptions& common, const SnapshotOptions& options, std::string_view action);

}  // namespace skua::cli
