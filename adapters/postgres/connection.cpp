#include "adapters/postgres/connection.hpp"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <future>
#include <optional>
#include <thread>

#include "core/base/text.hpp"

namespace skua::postgres {
namespace {

constexpr Micros kAnswerPatience = 2 * kMinute;
constexpr int kStopCheckMillis = 20;

std::string one_line(const char* message) {
  return repair_utf8(
      absl::StrJoin(absl::StrSplit(message, absl::ByAnyChar(" \t\n"), absl::SkipEmpty()), " "));
}

Refusal refusal_in(const PGresult* result) {
  const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
  const char* message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  return {state != nullptr ? state : "",
          one_line(message != nullptr ? message : PQresultErrorMessage(result))};
}

Rows rows_in(const PGresult* result) {
  Rows rows(PQntuples(result));
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int column = 0; column < PQnfields(result); ++column)
      rows[row].emplace_back(PQgetvalue(result, row, column));
  }
  return rows;
}

using Session = std::unique_ptr<PGconn, void (*)(PGconn*)>;

/// Only libpq's blocking call heeds connect_timeout, and so goes on from a silent host to the URL's next.
Session open_session(const std::string& url, const std::string& application) {
  // The URL, as `dbname`, overrides what comes before it. After a failover, the first host may be a standby.
  const std::array<const char*, 7> keys{"keepalives_idle", "connect_timeout",  "target_session_attrs",
                                        "dbname",          "application_name", "client_encoding"};
  const std::array<const char*, 7> values{"30", "10", "read-write", url.c_str(), application.c_str(), "UTF8"};
  return {PQconnectdbParams(keys.data(), values.data(), 1), PQfinish};
}

}  // namespace

void check_url(const std::string& url) {
  // libpq's own messages quote the text. After an unescaped '@' or '/', they quote the rest of the password
  // as a host, port or database.
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  bool is_valid = options != nullptr;
  for (const PQconninfoOption* option = options.get(); is_valid && option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (key == "host" || key == "dbname") is_valid = value.find('@') == std::string_view::npos;
    // With the host left out, the password stands where the port would.
    if (key == "port") is_valid = value.find_first_not_of("0123456789, ") == std::string_view::npos;
    // After a key with an empty value, the next key is taken for its value.
    if (key != "password" && value.starts_with("password=")) is_valid = false;
  }
  if (is_valid) return;
  throw invalid("postgres.url",
                "'postgres.url' must be a connection string such as postgresql://USER:PASSWORD@HOST:5432/DB, "
                "with any '@', '/' or '%' in the password percent-encoded");
}

bool Refusal::blames_row() const {
  // A subject touched twice, data, constraint, triggered change, check option, a limit, a trigger's RAISE.
  constexpr std::array<std::string_view, 7> kClasses{"21", "22", "23", "27", "44", "54", "P0"};
  return std::ranges::find(kClasses, state_.substr(0, 2)) != kClasses.end();
}

Connection::Connection(const std::string& url, const std::string& application,
                       std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), session_(nullptr, PQfinish) {
  std::packaged_task task(open_session);
  std::future<Session> opened = task.get_future();
  // A stop leaves the attempt to end by itself.
  std::thread(std::move(task), url, application).detach();
  while (opened.wait_for(std::chrono::milliseconds(kStopCheckMillis)) != std::future_status::ready) {
    if (should_stop_()) fail("the sink is stopping");
  }
  session_ = opened.get();
  if (!is_open()) fail();
  PQsetNoticeProcessor(session_.get(), [](void* /*context*/, const char* /*notice*/) {}, nullptr);
  if (PQsetnonblocking(session_.get(), 1) != 0) fail();
}

bool Connection::is_open() const { return PQstatus(session_.get()) != CONNECTION_BAD; }

void Connection::fail(std::string cause) {
  if (cause.empty()) cause = session_ ? one_line(PQerrorMessage(session_.get())) : "the connection is closed";
  session_.reset();
  throw Problem(Fault::Unavailable, "postgres", cause);
}

void Connection::await(short events) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(kAnswerPatience);
  pollfd socket{PQsocket(session_.get()), events, 0};
  do {
    if (should_stop_()) fail("the sink is stopping");
    if (std::chrono::steady_clock::now() > deadline)
      fail(fmt::format("PostgreSQL has not answered for {} s", kAnswerPatience / kSecond));
  } while (poll(&socket, 1, kStopCheckMillis) <= 0);
}

void Connection::flush() {
  for (int left = PQflush(session_.get()); left != 0; left = PQflush(session_.get())) {
    if (left < 0) fail();
    await(POLLIN | POLLOUT);
    if (PQconsumeInput(session_.get()) == 0) fail();
  }
}

void Connection::send_lines(std::string_view lines) {
  constexpr size_t kPiece = size_t{64} << 10;
  // With nothing left to flush, libpq answers "would block" only if it is out of memory.
  for (size_t at = 0; at < lines.size(); at += kPiece) {
    const std::string_view piece = lines.substr(at, kPiece);
    if (PQputCopyData(session_.get(), piece.data(), static_cast<int>(piece.size())) != 1) fail();
    flush();
  }
  if (PQputCopyEnd(session_.get(), nullptr) != 1) fail();
}

Rows Connection::results(std::string_view lines) {
  Rows rows;
  std::optional<Refusal> refusal;
  for (;;) {
    flush();
    while (PQisBusy(session_.get()) != 0) {
      await(POLLIN);
      if (PQconsumeInput(session_.get()) == 0) fail(refusal ? refusal->what() : "");
    }
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQgetResult(session_.get()), PQclear);
    if (!result) break;
    switch (PQresultStatus(result.get())) {
      case PGRES_COPY_IN: send_lines(lines); break;
      case PGRES_COMMAND_OK:
      case PGRES_TUPLES_OK: rows = rows_in(result.get()); break;
      default:
        if (!refusal) refusal = refusal_in(result.get());
    }
  }
  if (refusal) throw Refusal(*refusal);
  return rows;
}

Rows Connection::copy(const std::string& sql, std::string_view lines) {
  if (PQsendQuery(session_.get(), sql.c_str()) == 0) fail();
  return results(lines);
}

Rows Connection::run(const std::string& sql, const std::vector<std::string>& parameters) {
  if (parameters.empty()) return copy(sql, {});
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  const auto count = static_cast<int>(values.size());
  if (PQsendQueryParams(session_.get(), sql.c_str(), count, nullptr, values.data(), nullptr, nullptr, 0) == 0)
    fail();
  return results({});
}

std::string Connection::value(const std::string& sql, const std::vector<std::string>& parameters) {
  const Rows rows = run(sql, parameters);
  return rows.empty() ? "" : rows[0].at(0);
}

void Connection::transaction(const std::function<void()>& work) {
  run("BEGIN");
  try {
    work();
    run("COMMIT");
  } catch (const Problem&) {
    if (is_open()) run("ROLLBACK");
    throw;
  }
}

}  // namespace skua::postgres
