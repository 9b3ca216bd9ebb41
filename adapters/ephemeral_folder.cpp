#include "adapters/ephemeral_folder.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "adapters/disk.hpp"

namespace skua {
namespace {

[[noreturn]] void sweep_when_closed(int pipe_end, const std::filesystem::path& folder) {
  // A harness may kill the server's whole group, and may wait for the end of its output.
  setsid();
  prctl(PR_SET_NAME, "skua-sweeper");
  dup2(pipe_end, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  for (char none = 0; read(STDIN_FILENO, &none, 1) < 0 && errno == EINTR;) continue;
  // The server's own children die a moment after it does, and may add a file until then.
  std::error_code error;
  for (int tries = 0; tries < 100 && (std::filesystem::remove_all(folder, error), error); ++tries)
    usleep(10'000);
  _exit(error ? EXIT_FAILURE : EXIT_SUCCESS);
}

}  // namespace

EphemeralFolder::EphemeralFolder() {
  std::error_code error;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(error);
  if (error) throw disk_problem("$TMPDIR", error.value());
  std::string name = std::filesystem::absolute(parent) / "skua-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw disk_problem(parent, errno);
  path_ = name;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) == 0) sweeper_ = fork();
  if (sweeper_ < 0) {
    const int cause = errno;
    rmdir(name.c_str());
    throw disk_problem(path_, cause, "watch over");
  }
  if (sweeper_ == 0) sweep_when_closed(ends[0], path_);
  close(ends[0]);
  lifeline_ = ends[1];
}

EphemeralFolder::~EphemeralFolder() {
  close(lifeline_);
  waitpid(sweeper_, nullptr, 0);
}

}  // namespace skua
