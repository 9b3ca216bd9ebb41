#include "cli/operating.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"

namespace skua::cli {
namespace {

namespace control = protocol::control;

constexpr int64_t kPageDeltas = 1000;

std::string compact(const Json& value) { return JsonWriter().value(value).take(); }

void print_delta(const Json& delta) {
  const Json* changes = delta.optional("changes");
  const Json* place = delta.optional("inCategory");
  const std::string_view note = place == nullptr || changes == nullptr ? ""
                                : place->as_boolean()                  ? "  (in the category)"
                                                                       : "  (not in the category)";
  print_line(fmt::format("{:<27}  {}  {}  {}{}{}", delta.string_or("time", ""), delta.at("op").text,
                         delta.at("itemType").text, delta.at("id").text,
                         changes != nullptr ? "  " + compact(*changes) : "", note));
}

void add_actor(Table& table, const Json& actor, size_t depth) {
  std::vector<std::string> cells{std::string(2 * depth, ' ').append(actor.at("name").text)};
  for (const char* name : {"state", "restarts", "queue", "lag", "lagMillis", "lastCrash"})
    cells.push_back(plain_text(actor.find(name)));
  table.add(std::move(cells));
  for (const Json& child : actor.at("children")) add_actor(table, child, depth + 1);
}

void print_audit(const Json& reply) {
  Table table({"TIME", "SITE", "WHO", "ADDRESS", "VIA", "METHOD", "PATH", "STATUS", "OUTCOME"});
  for (const Json& entry : reply.at("entries")) {
    std::vector<std::string> cells;
    for (const char* name : {"time", "site", "who", "address", "via", "method", "path", "status"})
      cells.push_back(plain_text(entry.find(name)));
    cells.push_back(entry.at("outcome").empty() ? "" : compact(entry.at("outcome")));
    table.add(std::move(cells));
  }
  table.print();
  if (const Json* cursor = reply.optional("cursor"))
    print_remark(fmt::format("For more: --cursor {}", cursor->text));
}

bool is_list_of_objects(const Json& value) {
  return value.is_array() && !value.empty() && (*value.begin()).is_object();
}

/// A column for each member that any of the objects has.
void print_objects(const Json& list) {
  std::vector<std::string> names;
  for (const Json& object : list) {
    for (const Json& member : object) {
      if (std::ranges::find(names, member.key) == names.end()) names.emplace_back(member.key);
    }
  }
  print_rows(list, names);
}

void print_reply(const Json& reply) {
  JsonWriter rest;
  rest.begin_object();
  for (const Json& member : reply) {
    if (!is_list_of_objects(member) && !member.is_null()) rest.member(member.key, member);
  }
  print_members(JsonDocument(rest.end_object().take()).root());
  for (const Json& member : reply) {
    if (is_list_of_objects(member)) print_objects(member);
  }
}

}  // namespace

void tail(const CommonOptions& common, const TailOptions& options) {
  Client client;
  const std::string path = Site(client, common.target.site).path("streaming-delta");
  std::string cursor = options.after == "oldest" ? "" : options.after;
  int64_t left = options.count != 0 ? options.count : std::numeric_limits<int64_t>::max();
  // The first request does not wait: once the client has had an answer, it rides out a restart of the server.
  for (bool is_first = true; left > 0; is_first = false) {
    Parameters query = options.filters;
    query.add("limit", std::to_string(std::min(left, kPageDeltas)));
    if (!cursor.empty()) query.add("after", cursor);
    if (!is_first && !options.once) query.add("wait", "30");
    const JsonDocument page = client.get(path, std::move(query));
    const Json& deltas = page.root().at("deltas");
    for (const Json& delta : deltas) common.json ? print_json(delta) : print_delta(delta);
    left -= static_cast<int64_t>(deltas.size());
    const std::string before = std::exchange(cursor, page.root().at("cursor").text);
    if (options.once && cursor == before) return;
    if (is_first && deltas.empty() && !options.once && !common.json) print_remark("Following from " + cursor);
  }
}

bool send_control(const CommonOptions& common, const control::Message& message) {
  const control::Request request = control::request_for(message);
  const JsonDocument document = Client().send({request.method, request.path, request.query, request.body});
  const Json& reply = document.root();
  if (common.json) {
    print_json(reply);
  } else if (reply.find("children") != nullptr) {
    Table table({"ACTOR", "STATE", "RESTARTS", "QUEUE", "LAG", "LAG MS", "LAST CRASH"});
    add_actor(table, reply, 0);
    table.print();
  } else if (std::holds_alternative<control::ReadAudit>(message)) {
    print_audit(reply);
  } else {
    print_reply(reply);
  }
  if (std::holds_alternative<control::BeginDrain>(message)) return reply.at("state").text == "drained";
  const auto* act = std::get_if<control::ActOnSink>(&message);
  const Json* differences = reply.optional("differences");
  return act == nullptr || act->action != control::Action::Verify || differences == nullptr ||
         differences->empty();
}

}  // namespace skua::cli
