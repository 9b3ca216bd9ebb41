#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace skua {

/// A site's job records, alerts, and what its dataflows have read. They are kept apart from its log, since
/// they matter most when the log or the site does not work. Thread-safe, and fails as a Log does.
class Notebook {
 public:
  virtual ~Notebook() = default;

  /// Empty if there is none.
  virtual std::string read(std::string_view key) = 0;
  /// Durable once it returns.
  virtual void write(std::string_view key, std::string_view note) = 0;
  /// Up to `count` notes, in byte order, whose keys start with `prefix`: from the key `prefix + from` on.
  /// Each comes with the rest of its key.
  virtual std::vector<std::pair<std::string, std::string>> list(std::string_view prefix,
                                                                std::string_view from, size_t count) = 0;
  /// Removes each note whose key starts with `prefix`, which is ASCII and not empty.
  virtual void erase(std::string_view prefix) = 0;
};

}  // namespace skua
