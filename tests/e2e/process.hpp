#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/temp_dir.hpp"

namespace skua::e2e {

using test::TempDir;

/// Empty if there is no such file.
std::string read_file(const std::filesystem::path& path);

/// Asks until the answer is true, and gives false if a minute passes first.
bool eventually(const std::function<bool()>& condition);

using Environment = std::map<std::string, std::string>;

struct Outcome {
  /// The exit status, or 128 plus the signal that ended it.
  int status = 0;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

/// A running `skua ARGUMENTS`. It is killed with this object, or with the thread that started it.
/// It inherits only PATH and the sanitizers' options; its home and working folder are temporary.
class Process {
 public:
  /// A `program` runs in place of `skua`.
  explicit Process(const std::vector<std::string>& arguments, Environment environment = {},
                   std::string_view input = {}, const std::filesystem::path& program = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  bool running();
  void signal(int number);
  /// Waits for its end.
  Outcome wait();
  /// What it has printed so far, on both streams.
  std::string output() const;
  /// The most memory that it has had resident.
  size_t peak_memory_bytes() const;
  /// Makes every write past this size of file fail, as on a full disk. No size lifts that.
  void limit_file_size(std::optional<size_t> bytes) const;
  void limit_open_files(size_t count) const;

 private:
  TempDir home_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

/// A port on loopback that is bound and never listens, so that a server keeps it while it is down.
class ReservedPort {
 public:
  ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort();

  int number() const { return number_; }

 private:
  int socket_;
  int number_ = 0;
};

}  // namespace skua::e2e
