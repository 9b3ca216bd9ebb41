#pragma once

#include <string>
#include <string_view>

namespace skua {

/// A site's job records and alerts. They are kept apart from its log, since they matter most when the log or
/// the site does not work. Thread-safe, and fails as a Log does.
class Notebook {
 public:
  virtual ~Notebook() = default;

  /// Empty if there is none.
  virtual std::string read(std::string_view key) = 0;
  /// Durable once it returns.
  virtual void write(std::string_view key, std::string_view note) = 0;
};

}  // namespace skua
