#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "adapters/files/open.hpp"

namespace skua::importing {
struct Plan;
}

namespace skua::loader {

struct InputFile {
  /// `-` is standard input.
  std::string path;
  /// For messages. Empty to go by the path.
  std::string name{};
};

/// Hears how a load goes. It may throw a Problem, to stop it.
class Listener {
 public:
  virtual ~Listener() = default;

  /// For each record of each pass over the files. `done` runs from 0 to 1.
  virtual void progress(std::string_view /*pass*/, double /*done*/) {}
  /// A choice, or something that was set up.
  virtual void note(const std::string& /*text*/) {}
  virtual void planned(const importing::Plan& /*plan*/) {}
  virtual void sync_began(const std::string& /*id*/) {}
};

struct NamedSource {
  std::string name;
  std::unique_ptr<importing::Source> source;
};

/// A source for each file, and for each member of a zip archive. A Problem that it throws names the file.
std::vector<NamedSource> open_files(const std::vector<InputFile>& inputs, files::ReadOptions reading,
                                    const importing::Choices& choices, Listener& listener);

/// Runs the work, and puts the file's name before what it throws.
void about_file(const std::string& name, const std::function<void()>& work);

}  // namespace skua::loader
