// What no engine can avoid. Reads request bodies from standard input, with an empty line after each, and
// prints the seconds that it takes to parse their lines, and to write and sync each body to the file given.

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <iostream>

#include "core/base/json.hpp"

namespace {

double seconds(auto&& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace

int main(int count, char** arguments) {
  const int file = count == 2 ? open(arguments[1], O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR) : -1;
  if (file < 0) {
    std::cerr << "usage: skua_floor NEW_FILE < BODIES\n";
    return 2;
  }
  std::ios::sync_with_stdio(false);
  skua::JsonDocument document;
  double parsing = 0;
  double syncing = 0;
  bool is_written = true;
  std::string body;
  for (std::string line; is_written && std::getline(std::cin, line);) {
    if (!line.empty()) {
      parsing += seconds([&] { document.parse(line); });
      body.append(line).push_back('\n');
      continue;
    }
    syncing += seconds([&] {
      is_written = write(file, body.data(), body.size()) == std::ssize(body) && fdatasync(file) == 0;
    });
    body.clear();
  }
  std::cout << parsing << ' ' << syncing << '\n';
  return is_written ? 0 : 1;
}
