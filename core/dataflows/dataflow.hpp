#pragma once

#include <optional>
#include <string>

#include "core/base/format_version.hpp"
#include "core/base/time.hpp"
#include "core/import/file_options.hpp"
#include "core/site/documents.hpp"

/// Scheduled ingest of the files in a folder or a bucket.
namespace skua::dataflows {

inline constexpr size_t kMostPerSite = 100;
inline constexpr const char* kJobKind = "dataflow";

using importing::Writing;

/// The site's document `key_of(name)`.
struct Dataflow {
  static constexpr std::string_view kKey = "dataflow/";
  static std::string key_of(std::string_view name) { return std::string(kKey).append(name); }

  FormatVersion version{"a dataflow", 1};
  std::string name;
  std::string source;
  /// Patterns for the names of the files to read. With none, all.
  std::vector<std::string> include;
  bool is_signals = false;
  ItemType item_type = ItemType::Product;
  Writing writing = Writing::Columns;
  bool sync = false;
  bool force = false;
  /// `NAME` or `NAME@VERSION`. Empty for none.
  std::string mapping;
  importing::FileOptions options;
  /// 0 if it runs once.
  Micros every = 0;
  /// 0 and -1 leave these to the server's config.
  uint64_t files_per_run = 0;
  Micros settle = -1;

  /// Whether the server's admin token chose the source, and not a client of the site.
  bool is_operators = false;
  /// Names its memory of files and runs. Another source or item type starts a new one.
  std::string era;
  /// Rises with each PUT.
  int64_t revision = 0;

  std::string job() const { return "dataflow." + name; }
  /// Whether it reads the file with that key.
  bool wants(const std::string& key) const;
  /// Takes over the memory of the one that it replaces, if that read the same files into the same place.
  void follow(const std::optional<Dataflow>& before, const std::string& new_era, Micros now);

  /// What stores it and its job, and what removes them.
  Documents documents() const;
  Documents removal() const;

  /// The members that `parse_dataflow` reads.
  void write_members(JsonWriter& out) const;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.name, self.source, self.include, self.is_signals, self.item_type, self.writing,
            self.sync, self.force, self.mapping, self.options, self.every, self.files_per_run, self.settle,
            self.is_operators, self.era, self.revision);
  }
};

/// From a request's body. Throws a Problem (Invalid) that names the member at fault.
Dataflow parse_dataflow(const std::string& name, const Json& body);

std::optional<Dataflow> find_dataflow(const Documents& documents, std::string_view name);
std::map<std::string, Dataflow, std::less<>> all_dataflows(const Documents& documents);

}  // namespace skua::dataflows
