#include "support/temp_dir.hpp"

#include <cstdlib>
#include <fstream>

namespace skua::test {

TempDir::TempDir() {
  std::string name = std::filesystem::temp_directory_path() / "skua-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  const std::filesystem::path file = path_ / name;
  std::ofstream out(file, std::ios::binary);
  if (!(out << content).flush()) throw std::runtime_error("cannot write " + file.string());
  return file;
}

}  // namespace skua::test
