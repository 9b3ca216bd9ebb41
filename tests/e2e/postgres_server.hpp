#pragma once

#include "adapters/postgres/connection.hpp"
#include "e2e/harness.hpp"

namespace skua::e2e {

/// Debian's PostgreSQL, on loopback and in a folder of its own. Under root it runs as `nobody`.
class PostgresServer {
 public:
  static constexpr const char* kPassword = "pass-of-the-tests";

  PostgresServer();
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer();

  void start();
  void stop();
  /// Copies its files, and later puts that copy in their place. It is stopped for each, and started again.
  void back_up();
  void restore();

  /// For the role `skua`, which owns the database and is no superuser.
  std::string url() const { return url_of("skua"); }
  /// The YAML that turns the sink on.
  std::string config() const { return "postgres: {url: '" + url() + "'}\n"; }

  /// A session of the superuser.
  postgres::Connection session() const;
  /// The last statement's rows, with '|' between values and ';' between rows. NULL reads as empty.
  std::string sql(const std::string& statements);
  /// Whether the statements come to give these rows. They may fail meanwhile.
  testing::AssertionResult comes_to(const std::string& statements, const std::string& rows);

 private:
  std::string url_of(std::string_view role) const;
  pid_t spawn(std::vector<std::string> command) const;
  void replace_files(const char* from, const char* to);

  TempDir folder_;
  ReservedPort port_;
  pid_t pid_ = 0;
  std::optional<postgres::Connection> session_;
};

/// Posts an action, such as `pause`, to a sink.
Reply command_sink(const Client& admin, std::string_view sink, std::string_view action);
/// Its entry in the list of sinks.
Doc sink_status(const Client& admin, std::string_view sink);

}  // namespace skua::e2e
