#include "cli/pull/pull.hpp"

#include <fmt/format.h>

#include <thread>

#include "cli/pull/local_copy.hpp"
#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"
#include "core/jobs/retry.hpp"
#include "core/jobs/schedule.hpp"
#include "core/site/client.hpp"

namespace skua::cli {
namespace {

/// Failures in a row, with no bytes gained, after which a pull gives up.
constexpr uint32_t kMostFailures = 3;
constexpr uint32_t kMostAttempts = 100;

void sleep_for(Micros length) { std::this_thread::sleep_for(std::chrono::microseconds(length)); }

/// With a fresh token, if there are credentials to get one. The local server's admin token is not a
/// partner's.
Endpoint sign_in(const PullOptions& options) {
  Endpoint endpoint = find_endpoint();
  if (options.client_id.empty() || options.client_secret.empty()) {
    if (options.client_id.empty() && options.client_secret.empty() && endpoint.token_source == "SKUA_TOKEN" &&
        endpoint.token.find('.') != std::string::npos)
      return endpoint;
    throw Problem(Fault::Unauthenticated, "unauthenticated",
                  "set SKUA_CLIENT_ID and SKUA_CLIENT_SECRET to the partner's credentials");
  }
  JsonWriter form;
  form.begin_object().member("grant_type", "client_credentials").member("client_id", options.client_id);
  form.member("client_secret", options.client_secret).end_object();
  try {
    const JsonDocument reply = Client({endpoint.url, "", ""}).post("/auth/v1/oauth2/token", form.take());
    return {endpoint.url, std::string(reply.root().at("access_token").text), "the reply to its credentials"};
  } catch (const Problem& problem) {
    if (problem.fault() != Fault::Unauthenticated) throw;
    throw Problem(problem.fault(), "invalid_client",
                  endpoint.url + " does not accept the client's id and secret");
  }
}

Listing list_as_partner(const PullOptions& options) {
  Client client(sign_in(options));
  return list_feeds(client, Site(client, std::string(site_in(client.endpoint().token))).path("feeds"),
                    options.category);
}

void report(const CommonOptions& common, const Listing& listing, const LocalCopy::Update& update,
            uint64_t bytes) {
  if (common.json) {
    JsonWriter out;
    out.begin_object().member("snapshotDate", listing.snapshot_date).member("files", listing.files.size());
    out.member("downloaded", update.downloaded).member("bytes", bytes).key("lines").begin_object();
    for (const auto& [feed, lines] : update.lines) out.member(feed, lines);
    return print_line(out.end_object().end_object().take());
  }
  std::string line =
      fmt::format("Up to date, from the snapshot of {}: downloaded {} of {} files ({} bytes)",
                  listing.snapshot_date, update.downloaded, listing.files.size(), grouped(bytes));
  for (const auto& [feed, lines] : update.lines)
    line += fmt::format("; {} in {}.jsonl", grouped(lines), feed);
  print_line(line);
}

/// Whatever has expired or broken, the way on is to list again: that gives the latest snapshot and fresh
/// URLs.
void pull_once(const CommonOptions& common, const PullOptions& options, std::optional<LocalCopy>& copy) {
  Downloader downloader;
  for (uint32_t attempt = 1, failures = 0;; ++attempt) {
    const uint64_t before = downloader.received();
    try {
      const Listing listing = list_as_partner(options);
      if (!copy) copy.emplace(options.folder);
      const LocalCopy::Update update = copy->update(listing, downloader, options.files_only);
      return report(common, listing, update, downloader.received());
    } catch (const Problem& problem) {
      const bool is_damaged = problem.code() == "bad_checksum";
      const bool may_pass = is_damaged || problem.fault() == Fault::Expired || problem.code() == "download";
      failures = downloader.received() > before && !is_damaged ? 1 : failures + 1;
      if (!may_pass || failures == kMostFailures || attempt == kMostAttempts) throw;
      print_remark(fmt::format("skua: {}; trying again", problem.what()));
      sleep_for(retry_pause(failures));
    }
  }
}

}  // namespace

void pull_feed(const CommonOptions& common, const PullOptions& options) {
  if (options.folder.empty()) throw invalid("DIR", "the folder's name is empty");
  std::optional<LocalCopy> copy;
  if (options.every.empty()) return pull_once(common, options, copy);
  const JsonDocument length(JsonWriter().value(options.every).take());
  const Micros every = parse_schedule(&length.root(), "--every");
  // The first pull shows whether the credentials and the folder are right.
  pull_once(common, options, copy);
  while (every > 0) {
    sleep_for(every);
    try {
      pull_once(common, options, copy);
    } catch (const Problem& problem) {
      const bool is_refused =
          problem.code() == (options.client_id.empty() ? "unauthenticated" : "invalid_client");
      if (is_refused || problem.code() == "output") throw;
      print_remark(fmt::format("skua: {}; the copy stays as it was", problem.what()));
    }
  }
}

}  // namespace skua::cli
