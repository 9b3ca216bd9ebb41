#include "adapters/duckdb/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

#include "adapters/disk.hpp"
#include "adapters/duckdb/database.hpp"
#include "core/base/archive.hpp"
#include "core/base/priority.hpp"

namespace skua::duckdb {
namespace {

namespace fs = std::filesystem;

struct Order {
  std::string errand;
  std::string input;
  size_t memory = 0;
  size_t spill = 0;
  pid_t parent = 0;

  static void fields(auto& self, auto& archive) {
    archive(self.errand, self.input, self.memory, self.spill, self.parent);
  }
};

/// The errand's output, or with a code the message of its Problem.
struct Outcome {
  std::string text;
  std::string code = {};
  Fault fault = Fault::Internal;
  std::string field = {};

  static void fields(auto& self, auto& archive) { archive(self.text, self.code, self.fault, self.field); }
};

std::string read_all(const std::istream& in) {
  std::ostringstream bytes;
  bytes << in.rdbuf();
  return std::move(bytes).str();
}

/// It has no open file of the server's, and none of the secrets in its environment.
class Child {
 public:
  Child(const fs::path& folder, const fs::path& input, const fs::path& output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    const char* libraries = std::getenv("LD_LIBRARY_PATH");
    std::array<std::string, 6> texts{
        "skua",
        std::string(kChildArgument),
        "TZ=UTC",
        "TMPDIR=" + folder.string(),
        "HOME=" + folder.string(),
        std::string("LD_LIBRARY_PATH=") + (libraries != nullptr ? libraries : "")};
    const std::array<char*, 3> arguments{texts[0].data(), texts[1].data(), nullptr};
    const std::array<char*, 5> environment{texts[2].data(), texts[3].data(), texts[4].data(), texts[5].data(),
                                           nullptr};
    const int error =
        posix_spawn(&id_, "/proc/self/exe", &files, nullptr, arguments.data(), environment.data());
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) {
      throw Problem(Fault::Unavailable, "crashed",
                    "cannot start a process for DuckDB: " + std::generic_category().message(error));
    }
  }

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (id_ == 0) return;
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  bool has_ended() {
    if (waitpid(id_, &status_, WNOHANG) != 0) id_ = 0;
    return id_ == 0;
  }
  int status() const { return status_; }

  size_t resident_bytes() const {
    size_t pages = 0;
    std::ifstream(fmt::format("/proc/{}/statm", id_)) >> pages >> pages;
    return pages * getpagesize();
  }

 private:
  pid_t id_ = 0;
  int status_ = 0;
};

Problem out_of_memory(const Allowance& allowance) {
  return {Fault::Invalid, "memory_limit",
          fmt::format("the SQL needs more than {} MiB of memory (sql.memory) and {} MiB of disk (sql.spill)",
                      allowance.memory >> 20, allowance.spill >> 20)};
}

Outcome perform(const Order& order) {
  try {
    Database database;
    // DuckDB counts only its buffers against its limit. Each thread needs some of them to itself.
    const size_t buffers = order.memory / 8 * 5;
    const size_t threads = std::clamp<size_t>(buffers >> 27, 1, std::thread::hardware_concurrency());
    database.query(
        fmt::format("SET threads = {}; SET memory_limit = '{}B'; SET max_temp_directory_size = '{}B'",
                    threads, buffers, order.spill));
    return {errand_named(order.errand)(database, order.input)};
  } catch (const Problem& problem) {
    return {problem.what(), problem.code(), problem.fault(), problem.field()};
  }
}

}  // namespace

std::string run_in_child(std::string_view errand, std::string_view input, const Allowance& allowance) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(allowance.time);
  const fs::path order = allowance.folder / "order";
  const fs::path reply = allowance.folder / "outcome";
  std::error_code ignored;
  fs::create_directories(allowance.folder, ignored);
  Descriptor(order, O_WRONLY | O_CREAT | O_TRUNC)
      .write(encode(
          Order{std::string(errand), std::string(input), allowance.memory, allowance.spill, getpid()}));

  Child child(allowance.folder, order, reply);
  while (!child.has_ended()) {
    if (allowance.stop && allowance.stop())
      throw Problem(Fault::Unavailable, "stopped", "the SQL was stopped");
    if (child.resident_bytes() > allowance.memory) throw out_of_memory(allowance);
    if (std::chrono::steady_clock::now() > deadline) {
      throw Problem(Fault::Invalid, "time_limit",
                    fmt::format("the SQL ran for longer than its limit of {} s", allowance.time / 1e6));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (const int status = child.status(); status != 0) {
    throw Problem(Fault::Internal, "crashed",
                  WIFSIGNALED(status)
                      ? fmt::format("the process for DuckDB was ended by signal {}", WTERMSIG(status))
                      : "the process for DuckDB could not store its result; the disk may be full");
  }
  auto outcome = decode<Outcome>(read_all(std::ifstream(reply)));
  if (outcome.code.empty()) return std::move(outcome.text);
  if (outcome.text.starts_with("Out of Memory")) throw out_of_memory(allowance);
  throw Problem(outcome.fault, outcome.code, outcome.text, outcome.field);
}

int child_main() {
  const auto order = decode<Order>(read_all(std::cin));
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != order.parent) return 1;
  run_as(Background::Sql);
  // If the machine runs out of memory, this process goes rather than the server.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  return std::cout << encode(perform(order)) << std::flush ? 0 : 1;
}

}  // namespace skua::duckdb
