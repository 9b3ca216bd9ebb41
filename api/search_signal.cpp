#include <fmt/format.h>

#include "api/signals.hpp"
#include "core/base/json_scan.hpp"
#include "core/base/secrets.hpp"
#include "core/signals/calendar.hpp"
#include "core/signals/signal.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

/// Unique, and no clue to how many searches there are.
std::string new_query_id() {
  static const uint64_t kSeed = digest(random_hex(16)).low;
  static std::atomic<uint64_t> count = 0;
  const Digest made = digest(encode(++count), kSeed);
  return fmt::format("{:016x}{:08x}", made.low, static_cast<uint32_t>(made.high));
}

std::string_view bounded(const Call& call, std::string_view name) {
  const std::string_view value = call.parameters.one(name).value_or("");
  const size_t most = call.service.live.get().limits.id_bytes;
  if (value.size() > most) throw invalid(name, fmt::format("'{}' has at most {} bytes", name, most));
  return value;
}

/// A reply starts with it.
std::string_view number_found(std::string_view reply) {
  constexpr std::string_view kName = R"("numFound":)";
  const size_t start = reply.find(kName) + kName.size();
  return reply.substr(start, json_scan::value_end(reply, start) - start);
}

}  // namespace

bool describes_shopper(std::string_view parameter) {
  return parameter == "user_id" || parameter == "session" || parameter == "experiment" ||
         parameter == "variant" || parameter == "record";
}

void record_search(const Call& call, std::string& reply) {
  const Parameters& given = call.parameters;
  const std::string id = new_query_id();
  // A later page is no new search, and a snapshot that is asked for by id is not the shop's.
  const bool is_later_page = given.one("cursor") || given.one("start").value_or("0") != "0";
  if (given.flag("record", true) && !is_later_page && !given.one("snapshotId") &&
      call.service.live.get().signals.record_searches) {
    thread_local JsonWriter params;
    thread_local parquet::Row row;
    const std::string_view user = bounded(call, "user_id");
    const std::string_view session = bounded(call, "session");
    constexpr std::array<std::string_view, 6> kKept{"experiment", "variant", "region",
                                                    "lang",       "sort",    "itemType"};
    for (const std::string_view name : {"experiment", "variant"}) bounded(call, name);
    params.begin_object().key("hits").raw(number_found(reply));
    for (const std::string_view name : kKept) {
      const auto pair = std::ranges::find(given.pairs(), name, &Parameters::Pair::first);
      if (pair != given.pairs().end()) params.member(name, pair->second);
    }
    const std::string_view query = given.one("query").value_or("");
    const std::optional<Page> page = Page::of(call);
    if (page && !page->may_teach({user.empty() ? session : user, {}, query}))
      params.member(signals::kSurplus, true);
    row.clear();
    write_search(row, call.site->name,
                 signals::Search{id, call.arrived, query, given.all("filter"), user, session,
                                 params.end_object().take()});
    if (!page || page->may_store(1, row.bytes().size()))
      call.site->signals->searches.add(signals::day_of(call.arrived), row.bytes());
  }
  reply.pop_back();
  reply.append(R"(,"queryId":")").append(id).append("\"}");
}

}  // namespace skua::api
