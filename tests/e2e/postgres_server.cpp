#include "e2e/postgres_server.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace skua::e2e {
namespace {

constexpr const char* kInitdb = "/usr/lib/postgresql/15/bin/initdb";
constexpr const char* kPostgres = "/usr/lib/postgresql/15/bin/postgres";
constexpr uid_t kNobody = 65534;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

bool succeeds(pid_t process) {
  int status = 0;
  return waitpid(process, &status, 0) == process && status == 0;
}

}  // namespace

PostgresServer::PostgresServer() {
  const std::string password_file = folder_.write("password", kPassword);
  if (geteuid() == 0) {
    for (const std::string& path : {folder_.path().string(), password_file})
      require(chown(path.c_str(), kNobody, kNobody) == 0, "cannot hand over " + path);
  }
  const bool is_made = succeeds(spawn({kInitdb, "-D", "data", "-U", "admin", "--pwfile=password",
                                       "--auth=md5", "--encoding=UTF8", "--locale=C", "--no-sync"}));
  require(is_made, "initdb failed; scripts/test installs it. " + read_file(folder_.path() / "log"));
  std::filesystem::remove(folder_.path() / "log");
  start();
  sql(fmt::format("CREATE ROLE skua LOGIN PASSWORD '{}'; ALTER DATABASE postgres OWNER TO skua", kPassword));
}

PostgresServer::~PostgresServer() {
  stop();
  if (testing::Test::HasFailure())
    fmt::print("PostgreSQL's log:\n{:.6000}\n", read_file(folder_.path() / "log"));
}

pid_t PostgresServer::spawn(std::vector<std::string> command) const {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  const pid_t child = fork();
  require(child >= 0, "cannot fork");
  if (child > 0) return child;
  // Changing the user clears the signal that ends it with this process, so that is set last.
  if (chdir(folder_.path().c_str()) == 0 &&
      (geteuid() != 0 || (setgid(kNobody) == 0 && setuid(kNobody) == 0)) &&
      dup2(open("log", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600), STDOUT_FILENO) >= 0 &&
      dup2(STDOUT_FILENO, STDERR_FILENO) >= 0 && prctl(PR_SET_PDEATHSIG, SIGQUIT) == 0) {
    execv(words[0], words.data());
  }
  _exit(127);
}

void PostgresServer::start() {
  pid_ = spawn(
      {kPostgres, "-D", "data", "-h", "127.0.0.1", "-p", std::to_string(port_.number()), "-k", "", "-F"});
  require(static_cast<bool>(comes_to("SELECT 1", "1")),
          "PostgreSQL did not start: " + read_file(folder_.path() / "log"));
}

void PostgresServer::stop() {
  session_.reset();
  if (pid_ == 0) return;
  kill(pid_, SIGINT);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

void PostgresServer::replace_files(const char* from, const char* to) {
  stop();
  std::filesystem::remove_all(folder_.path() / to);
  require(succeeds(spawn({"/bin/cp", "-a", from, to})), "cannot copy PostgreSQL's files");
  start();
}

void PostgresServer::back_up() { replace_files("data", "backup"); }
void PostgresServer::restore() { replace_files("backup", "data"); }

std::string PostgresServer::url_of(std::string_view role) const {
  return fmt::format("postgresql://{}:{}@127.0.0.1:{}/postgres", role, kPassword, port_.number());
}

postgres::Connection PostgresServer::session() const {
  return {url_of("admin"), "test", [] { return false; }};
}

std::string PostgresServer::sql(const std::string& statements) {
  if (!session_ || !session_->is_open()) session_ = session();
  std::vector<std::string> rows;
  for (const auto& row : session_->run(statements)) rows.push_back(fmt::to_string(fmt::join(row, "|")));
  return fmt::to_string(fmt::join(rows, ";"));
}

testing::AssertionResult PostgresServer::comes_to(const std::string& statements, const std::string& rows) {
  std::string last;
  const bool came = eventually([&] {
    try {
      last = sql(statements);
    } catch (const Problem& problem) {
      last = problem.what();
    }
    return last == rows;
  });
  return came ? testing::AssertionSuccess() : testing::AssertionFailure() << "the last answer was " << last;
}

Reply command_sink(const Client& admin, std::string_view sink, std::string_view action) {
  return admin.post(fmt::format("/control/v1/default/sinks/{}/{}", sink, action));
}

Doc sink_status(const Client& admin, std::string_view sink) {
  for (const Doc& entry : admin.get("/control/v1/default/sinks")["sinks"].children()) {
    if (entry["name"].str() == sink) return entry;
  }
  throw std::runtime_error(fmt::format("there is no sink {}", sink));
}

}  // namespace skua::e2e
