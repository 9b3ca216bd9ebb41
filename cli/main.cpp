#include <unistd.h>

#include <csignal>

#include "adapters/duckdb/child.hpp"
#include "cli/commands/all.hpp"
#include "cli/terminal.hpp"

namespace {

/// Reading a mapped file past its new end raises SIGBUS.
void on_file_shrunk(int /*signal*/) {
  constexpr std::string_view kMessage =
      "\nskua: a file shrank while it was being read, and the import stopped\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(EXIT_FAILURE);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace skua::cli;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 1 && words[0] == skua::duckdb::kChildArgument) return skua::duckdb::child_main();
  CommandLine line(SKUA_VERSION);
  add_commands(line.root(), serve);
  // The completion scripts ask this.
  if (!words.empty() && words[0] == "--complete") {
    for (const std::string& word : line.completions({words.begin() + 1, words.end()})) print_line(word);
    return 0;
  }
  if (!words.empty() && words[0] != "serve") std::signal(SIGBUS, on_file_shrunk);
  return line.run(words);
}
