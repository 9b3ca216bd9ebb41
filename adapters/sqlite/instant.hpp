#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

struct sqlite3;

namespace skua::sqlite {

/// Several files as they all were at one instant, while other connections go on writing them.
class Instant {
 public:
  /// The instant lasts from here until `let_writers_go`, and every commit waits meanwhile. Throws a Problem:
  /// NotFound if a file has gone.
  explicit Instant(const std::set<std::filesystem::path>& files);

  /// But a file with a rollback journal takes no commit until it has been copied.
  void let_writers_go() { locks_.clear(); }
  /// Once for each file.
  void copy(const std::filesystem::path& file, const std::filesystem::path& to);

 private:
  using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  static Connection connect(const std::filesystem::path& file, int flags = 0);

  std::map<std::filesystem::path, Connection> readers_;
  std::map<std::filesystem::path, Connection> locks_;
};

}  // namespace skua::sqlite
