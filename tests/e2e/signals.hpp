#pragma once

#include <fmt/format.h>

#include "core/base/time.hpp"
#include "e2e/harness.hpp"

// What the tests of signals share.

namespace skua::e2e {

inline Reply post_signals(const Client& client, std::string_view body, std::string_view query = {}) {
  return client.post(Site(client).path("signals", "", query), body);
}

inline Doc signal_rows(const Client& client, std::string_view sql, const std::string& site = "default") {
  return client.post(fmt::format("/signals/v1/{}/sql", site),
                     fmt::format(R"({{"sql": {}}})", json_string(sql)))["rows"];
}

inline int64_t count_signals(const Client& client, std::string_view condition = "true") {
  return signal_rows(client, fmt::format("SELECT count(*) FROM signals WHERE {}", condition))[0][0].integer();
}

inline Reply compact(const Client& client) {
  return client.post("/control/v1/default/jobs/signals.compact/run");
}

/// One line. An empty id is left out.
inline std::string click_line(std::string_view id, std::string_view user, int days_ago = 0) {
  return fmt::format(
      R"({{"id": "{}", "type": "click", "timestamp": {}, "params": {{"user_id": {}, "query": "tv", )"
      R"("doc_id": "A1"}}}})"
      "\n",
      id, (system_time() - days_ago * kDay) / kMillisecond, json_string(user));
}

}  // namespace skua::e2e
