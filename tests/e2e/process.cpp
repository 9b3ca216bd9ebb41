#include "e2e/process.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> variables_of(Environment environment, const std::filesystem::path& home) {
  environment.emplace("HOME", home);
  for (const char* name : {"PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS"}) {
    if (const char* value = std::getenv(name)) environment.emplace(name, value);
  }
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment)
    variables.push_back(std::string(name).append("=").append(value));
  return variables;
}

bool redirect(int stream, const char* file, int flags) {
  return dup2(open(file, flags | O_CREAT | O_CLOEXEC, 0600), stream) == stream;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << "exit status " << outcome.status << "\nstdout: " << outcome.out
             << "\nstderr: " << outcome.err;
}

Process::Process(const std::vector<std::string>& arguments, Environment environment, std::string_view input,
                 const std::filesystem::path& program) {
  std::vector<std::string> words{program.empty() ? test::program_path() : program};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<std::string> variables = variables_of(std::move(environment), home_.path());
  const std::vector<char*> argv = pointers_to(words);
  const std::vector<char*> envp = pointers_to(variables);
  home_.write(".stdin", input);

  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ > 0) return;
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && chdir(home_.path().c_str()) == 0 &&
      redirect(STDIN_FILENO, ".stdin", O_RDONLY) && redirect(STDOUT_FILENO, ".stdout", O_WRONLY) &&
      redirect(STDERR_FILENO, ".stderr", O_WRONLY)) {
    execve(argv[0], argv.data(), envp.data());
  }
  _exit(127);
}

Process::~Process() {
  if (status_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::running() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

Outcome Process::wait() {
  if (!eventually([this] { return !running(); })) throw std::runtime_error("skua does not end:\n" + output());
  return {status_.value_or(-1), read_file(home_.path() / ".stdout"), read_file(home_.path() / ".stderr")};
}

std::string Process::output() const {
  return read_file(home_.path() / ".stdout") + read_file(home_.path() / ".stderr");
}

void Process::limit_file_size(std::optional<size_t> bytes) const {
  const rlimit limit{bytes.value_or(RLIM_INFINITY), RLIM_INFINITY};
  if (prlimit(pid_, RLIMIT_FSIZE, &limit, nullptr) != 0)
    throw std::system_error(errno, std::generic_category(), "prlimit");
}

void Process::limit_open_files(size_t count) const {
  const rlimit limit{count, count};
  if (prlimit(pid_, RLIMIT_NOFILE, &limit, nullptr) != 0)
    throw std::system_error(errno, std::generic_category(), "prlimit");
}

size_t Process::peak_memory_bytes() const {
  constexpr std::string_view kLabel = "VmHWM:";
  const std::string status = read_file("/proc/" + std::to_string(pid_) + "/status");
  return std::stoull(status.substr(status.find(kLabel) + kLabel.size())) * 1024;
}

ReservedPort::ReservedPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const int yes = 1;
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(socket_, generic, size) != 0 || getsockname(socket_, generic, &size) != 0)
    throw std::system_error(errno, std::generic_category(), "no free port");
  number_ = ntohs(address.sin_port);
}

ReservedPort::~ReservedPort() { close(socket_); }

}  // namespace skua::e2e
