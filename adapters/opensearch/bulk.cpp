#include "adapters/opensearch/bulk.hpp"

#include <fmt/format.h>

#include <charconv>
#include <span>

#include "core/base/cores.hpp"
#include "core/base/json_writer.hpp"

namespace skua::opensearch {

struct Bulk::Request {
  std::span<Action* const> actions;
  /// One for each action, with the status 0 where it landed.
  std::vector<Error> errors = {};
};

namespace {

constexpr size_t kMostActions = 2048;

/// These have the status 400 too, but every document gets them until the operator acts.
bool blames_index(const Error& error) {
  return error.type == "index_closed_exception" ||
         error.reason.starts_with("illegal_argument_exception: pipeline with id [") ||
         error.reason.starts_with("illegal_argument_exception: no write index is defined");
}

/// The last is an ingest pipeline's way to refuse one, and has the status 500.
bool blames_document(const Error& error) {
  return (error.status == 400 && !blames_index(error)) || error.type == "fail_processor_exception";
}

/// Only the text tells it, since a deleted document has a version that cannot be read.
int64_t version_that_won(const Error& conflict) {
  constexpr std::string_view kLead = "current version [";
  const std::string& text = conflict.reason;
  const size_t at = text.rfind(kLead);
  int64_t version = 0;
  if (at != std::string::npos) std::from_chars(&text[at + kLead.size()], &text[text.size()], version);
  return version;
}

/// Sorts the actions of the requests that were sent together by what became of them.
struct Round {
  void note(Action& action, const Error& error, bool was_alone) {
    if (error.status == 0) {
      ++settled;
    } else if (blames_document(error) || (error.status == 413 && was_alone)) {
      action.refusal =
          error.status == 413 ? "the document is larger than the server takes (status 413)" : error.reason;
      ++settled;
    } else if (error.asks_to_slow_down() || error.status == 413 || error.status == 409) {
      (error.status == 409 ? conflict : error.status == 413 ? too_large : overload) = error;
      if (error.status == 409) highest_version = std::max(highest_version, version_that_won(error));
      again.push_back(&action);
    } else {
      throw trouble(error.reason);
    }
  }

  size_t settled = 0;
  std::vector<Action*> again;
  Error overload;
  Error too_large;
  Error conflict;
  int64_t highest_version = 0;
};

}  // namespace

std::vector<Bulk::Request> Bulk::cut(const std::vector<Action*>& actions, size_t most_actions) const {
  std::vector<Request> requests;
  for (std::span<Action* const> rest = actions; !rest.empty();) {
    size_t count = 1;
    for (size_t bytes = rest[0]->source.size(); count < std::min(rest.size(), most_actions); ++count) {
      bytes += rest[count]->source.size() + rest[count]->id.size();
      if (bytes > most_bytes_) break;
    }
    requests.push_back({rest.first(count)});
    rest = rest.subspan(count);
  }
  return requests;
}

void Bulk::post(const std::string& index, int64_t version, Request& request) const {
  std::string body;
  JsonWriter out;
  for (const Action* action : request.actions) {
    out.begin_object().key(action->source.empty() ? "delete" : "index").begin_object();
    out.member("_id", action->id).member("version", version).member("version_type", "external");
    body.append(out.end_object().end_object().take()).push_back('\n');
    if (!action->source.empty()) body.append(action->source).push_back('\n');
  }
  const Answer answer =
      client_.send("POST",
                   fmt::format("/{}/_bulk?require_alias=true&filter_path=error,items.*.status,items.*.error",
                               Indices::inlet(index)),
                   body);
  if (!answer.is_ok()) {
    const Error error = answer.error();
    if (error.status != 413 && error.status != 429) throw trouble("a bulk request failed: " + error.reason);
    request.errors.assign(request.actions.size(), error);
    return;
  }
  for (const Json& item : answer.body.root().at("items")) {
    if (item.empty()) break;
    const Json& outcome = *item.begin();
    // A delete of what is not there has the status 404, and no error.
    const Json* error = outcome.find("error");
    request.errors.push_back(
        error != nullptr ? Error(static_cast<int>(outcome.at("status").as_integer()), error) : Error());
  }
  if (request.errors.size() != request.actions.size()) throw trouble("a bulk reply lacks some of its items");
}

void Bulk::send(const std::string& index, std::vector<Action>& actions) {
  std::vector<Action*> pending;
  pending.reserve(actions.size());
  for (Action& action : actions) pending.push_back(&action);
  size_t most_actions = kMostActions;
  size_t at_once = kAtOnce;
  for (int refusals = 0, conflicts = 0; !pending.empty();) {
    std::vector<Request> requests = cut(pending, most_actions);
    requests.resize(std::min(requests.size(), at_once));
    const int64_t version = claim_.next_version();
    in_parallel(requests.size(), [&](size_t share) { post(index, version, requests[share]); });

    Round round;
    size_t sent = 0;
    for (const Request& request : requests) {
      for (size_t i = 0; i < request.actions.size(); ++i, ++sent)
        round.note(*request.actions[i], request.errors[i], request.actions.size() == 1);
    }
    pending.erase(pending.begin(), pending.begin() + static_cast<ptrdiff_t>(sent));
    pending.insert(pending.begin(), round.again.begin(), round.again.end());
    if (round.settled > 0) refusals = conflicts = 0;
    if (round.conflict.status != 0) {
      if (++conflicts > 3) throw trouble(round.conflict.reason);
      claim_.outbid(round.highest_version);
    }
    if (round.overload.status != 0) {
      at_once = 1;
      client_.back_off(++refusals, round.overload);
    }
    // A circuit breaker refuses by size too.
    const bool must_shrink =
        round.too_large.status != 0 || (round.overload.status != 0 && round.settled == 0);
    most_actions = must_shrink ? std::max<size_t>(1, std::min(most_actions, round.again.size()) / 2)
                               : std::min(kMostActions, most_actions * 2);
    claim_.keep_alive();
  }
}

}  // namespace skua::opensearch
