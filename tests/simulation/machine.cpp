// Preloaded into the server, below SQLite's VFS and the folder store. It keeps a copy of what each fsync has
// made durable, fails calls when told to, and shifts the clock. machine.py is its other half.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <vector>

#define REAL(name)                               \
  reinterpret_cast<decltype(&(name))>([] {       \
    static void* next = dlsym(RTLD_NEXT, #name); \
    return next;                                 \
  }())

namespace {

namespace fs = std::filesystem;

enum class Fault : uint8_t { None, Death, IoError, FullDisk };
enum class Call : uint8_t { Sync, NeedsRoom, Other };

/// Mapped from a file, and so shared with the simulation and with the server's children.
struct Controls {
  std::atomic<int64_t> clock_shift_seconds;
  std::atomic<int64_t> fault;
  /// How many calls pass before the fault, and how many it then hits.
  std::atomic<int64_t> calls_before;
  std::atomic<int64_t> calls_hit;
  /// Whether the fault counts and hits only fsyncs.
  std::atomic<int64_t> only_syncs;
  std::atomic<int64_t> hits;
  std::atomic<int64_t> syncs;
  /// The fault hits paths that hold this text, in which `$` is a path's end.
  std::array<char, 64> target;
  /// Unless it is empty, an fsync of a path that holds this text does nothing.
  std::array<char, 64> never_synced;
};

const char* folder() { return std::getenv("SKUA_MACHINE"); }

Controls& controls() {
  static void* const mapped = [] {
    const int file = open((std::string(folder()) + "/controls").c_str(), O_RDWR | O_CLOEXEC);
    return mmap(nullptr, sizeof(Controls), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }();
  return *static_cast<Controls*>(mapped);
}

std::string link_to(int file) { return "/proc/self/fd/" + std::to_string(file); }
std::string path_of(const char* path) { return path; }
std::string path_of(int file) {
  std::error_code closed;
  return fs::read_symlink(link_to(file), closed);
}

bool is_on_disk(const std::string& path) { return path.starts_with(std::string(folder()) + "/disk"); }

/// Whether the call on this path or file fails, in which case errno is set. It may end the server instead.
bool fails(auto place, Call call = Call::Other) {
  Controls& state = controls();
  const auto fault = static_cast<Fault>(state.fault.load());
  if (fault == Fault::None || (fault == Fault::FullDisk && call != Call::NeedsRoom)) return false;
  if (state.only_syncs != 0 && call != Call::Sync) return false;
  const std::string path = path_of(place);
  if (!is_on_disk(path) || (path + "$").find(state.target.data()) == std::string::npos) return false;
  if (state.calls_before-- > 0 || state.calls_hit-- <= 0) return false;
  ++state.hits;
  if (fault == Fault::Death) {
    // The server leads a process group of its own, which holds only it and its children.
    kill(0, SIGKILL);
    pause();
  }
  errno = fault == Fault::FullDisk ? ENOSPC : EIO;
  return true;
}

Call write_up_to(int file, off_t end) {
  struct stat status{};
  return fstat(file, &status) == 0 && end > status.st_size ? Call::NeedsRoom : Call::Other;
}

/// Closing any descriptor of a file would drop SQLite's locks on it, so one that can be read is used as it
/// is.
void copy_content(int file, off_t size, const std::string& target) {
  const bool is_readable = (fcntl(file, F_GETFL) & O_ACCMODE) != O_WRONLY;
  const int source = is_readable ? file : open(link_to(file).c_str(), O_RDONLY | O_CLOEXEC);
  const int copy = open(target.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  off_t done = 0;
  for (ssize_t count = 1; count > 0;) {
    count = sendfile(copy, source, &done, size - done);
    if (count < 0) std::abort();
  }
  close(copy);
  if (!is_readable) close(source);
}

void copy_entries(int directory, const std::string& target) {
  std::ofstream out(target);
  DIR* const entries = opendir(link_to(directory).c_str());
  if (entries == nullptr) std::abort();
  while (const dirent* entry = readdir(entries))
    out << entry->d_ino << ' ' << (entry->d_type == DT_DIR) << ' ' << entry->d_name << '\n';
  closedir(entries);
}

/// A file's fsync makes its content durable and a directory's its entries, and nothing else: all that POSIX
/// says.
int make_durable(int file) {
  const std::string path = path_of(file);
  const char* never_synced = controls().never_synced.data();
  if (!is_on_disk(path) || (*never_synced != 0 && path.find(never_synced) != std::string::npos)) return 0;
  if (fails(file, Call::Sync)) return -1;
  static std::mutex in_order;
  const std::lock_guard lock(in_order);
  struct stat status{};
  fstat(file, &status);
  const std::string copy = std::string(folder()) + "/synced/" + std::to_string(status.st_ino);
  const std::string draft = copy + ".new";
  S_ISDIR(status.st_mode) ? copy_entries(file, draft) : copy_content(file, status.st_size, draft);
  ++controls().syncs;
  return rename(draft.c_str(), copy.c_str());
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's own names are reserved.
extern "C" {

int fsync(int file) { return make_durable(file); }
int fdatasync(int file) { return make_durable(file); }

ssize_t write(int file, const void* bytes, size_t size) {
  return fails(file, Call::NeedsRoom) ? -1 : REAL(write)(file, bytes, size);
}

ssize_t pwrite64(int file, const void* bytes, size_t size, off_t offset) {
  return fails(file, write_up_to(file, offset + size)) ? -1 : REAL(pwrite64)(file, bytes, size, offset);
}

ssize_t pread64(int file, void* bytes, size_t size, off_t offset) {
  return fails(file) ? -1 : REAL(pread64)(file, bytes, size, offset);
}

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  return pwrite64(file, bytes, size, offset);
}

ssize_t pread(int file, void* bytes, size_t size, off_t offset) { return pread64(file, bytes, size, offset); }

int ftruncate64(int file, off_t size) noexcept { return fails(file) ? -1 : REAL(ftruncate64)(file, size); }
int mkdir(const char* path, mode_t mode) noexcept {
  return fails(path, Call::NeedsRoom) ? -1 : REAL(mkdir)(path, mode);
}
int rename(const char* from, const char* to) noexcept { return fails(to) ? -1 : REAL(rename)(from, to); }
int unlink(const char* path) noexcept { return fails(path) ? -1 : REAL(unlink)(path); }
int remove(const char* path) noexcept { return fails(path) ? -1 : REAL(remove)(path); }

/// DuckDB's processes get an environment of their own, and must run on this machine too.
int posix_spawn(pid_t* child, const char* program, const posix_spawn_file_actions_t* files,
                const posix_spawnattr_t* attributes, char* const* arguments, char* const* environment) {
  std::string library = std::string("LD_PRELOAD=") + std::getenv("LD_PRELOAD");
  std::string machine = std::string("SKUA_MACHINE=") + folder();
  std::vector<char*> variables{library.data(), machine.data()};
  for (; *environment != nullptr; ++environment) variables.push_back(*environment);
  variables.push_back(nullptr);
  return REAL(posix_spawn)(child, program, files, attributes, arguments, variables.data());
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  timespec time{};
  clock_gettime(CLOCK_REALTIME, &time);
  return time_point(seconds(time.tv_sec + controls().clock_shift_seconds) + nanoseconds(time.tv_nsec));
}
