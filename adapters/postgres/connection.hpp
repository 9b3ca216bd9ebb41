#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/problem.hpp"
#include "core/base/time.hpp"

struct pg_conn;

namespace skua::postgres {

/// Throws a Problem (Invalid), which does not repeat the text, unless it is a libpq connection string.
void check_url(const std::string& url);

/// The server answered with an error.
class Refusal : public Problem {
 public:
  Refusal(std::string state, const std::string& message)
      : Problem(Fault::Unavailable, "postgres", message), state_(std::move(state)) {}

  /// Its SQLSTATE.
  const std::string& state() const { return state_; }
  /// Whether a row's content is at fault, so that trying again cannot help and other rows may land.
  bool blames_row() const;

 private:
  std::string state_;
};

/// As text. NULL reads as empty.
using Rows = std::vector<std::vector<std::string>>;

/// One session, for one thread. A call that waits fails with a Problem (Unavailable) once `should_stop` says
/// true, or the server has been silent for too long. That ends the session.
class Connection {
 public:
  Connection(const std::string& url, const std::string& application, std::function<bool()> should_stop);

  bool is_open() const;

  /// Without parameters it may be several statements, and gives the last one's rows.
  Rows run(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// The first column of the first row, or empty.
  std::string value(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// Runs statements, of which one is a `COPY ... FROM STDIN` that takes `lines`.
  Rows copy(const std::string& sql, std::string_view lines);

  /// Commits all that `work` does, or nothing.
  void transaction(const std::function<void()>& work);

 private:
  [[noreturn]] void fail(std::string cause = {});
  void await(short events);
  void flush();
  void send_lines(std::string_view lines);
  Rows results(std::string_view lines);

  std::function<bool()> should_stop_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> session_;
};

}  // namespace skua::postgres
