#pragma once

#include <filesystem>

#include "adapters/disk.hpp"
#include "adapters/duckdb/table_sql.hpp"

namespace skua::learning {

/// Files that stay on this machine for as long as this lasts.
class Fetched {
 public:
  std::string select(const signals::Table& table, std::span<const signals::TableFile> files) {
    std::vector<std::filesystem::path> paths;
    for (const signals::TableFile& file : files)
      paths.push_back(std::filesystem::absolute(*held_.emplace_back(table.fetch(file))));
    return duckdb::select_sql(table.which, table.columns, paths);
  }

  std::vector<std::string> paths() const {
    std::vector<std::string> paths;
    paths.reserve(held_.size());
    for (const LocalFile& file : held_) paths.push_back(std::filesystem::absolute(*file));
    return paths;
  }

 private:
  std::vector<LocalFile> held_;
};

/// Moves a finished file into its place, durably.
inline void install(const std::filesystem::path& made, const std::filesystem::path& target) {
  sync_path(made);
  make_folders(target.parent_path());
  std::filesystem::rename(made, target);
  sync_path(target.parent_path());
}

void remove_files(const std::filesystem::path& folder, auto&& is_unwanted) {
  std::error_code missing;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, missing)) {
    if (is_unwanted(file)) std::filesystem::remove(file);
  }
}

}  // namespace skua::learning
