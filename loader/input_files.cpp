#include "loader/input_files.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"

namespace skua::loader {

void about_file(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const Problem& problem) {
    throw Problem(problem.fault(), problem.code(), fmt::format("{}: {}", name, problem.what()),
                  problem.field());
  }
}

std::vector<NamedSource> open_files(const std::vector<InputFile>& inputs, files::ReadOptions reading,
                                    const importing::Choices& choices, Listener& listener) {
  reading.on_progress = [&](double done) { listener.progress("Opening", done); };
  std::vector<NamedSource> sources;
  for (const InputFile& input : inputs) {
    std::string name = repair_utf8(input.name.empty() ? input.path : input.name);
    if (input.path == "-") name = "standard input";
    about_file(name, [&] {
      for (files::OpenFile& file : files::open_sources(input.path, reading, choices)) {
        sources.push_back(
            {file.member.empty() ? name : fmt::format("{}: {}", name, file.member), std::move(file.source)});
      }
    });
  }
  return sources;
}

}  // namespace skua::loader
