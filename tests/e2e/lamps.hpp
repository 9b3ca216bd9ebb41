#pragma once

// A shop of six lamps, and the signals of its shoppers.

#include <fmt/format.h>

#include <filesystem>

#include "core/base/time.hpp"
#include "e2e/harness.hpp"

namespace skua::e2e {

/// One signal. `params` are members.
inline std::string event(std::string_view type, std::string_view params, Micros age = 0) {
  return fmt::format(R"({{"type": "{}", "timestamp": {}, "params": {{{}}}}})"
                     "\n",
                     type, (system_time() - age) / kMillisecond, params);
}

/// The users `who`0, `who`1 and so on each send it once.
inline std::string crowd(int users, std::string_view who, std::string_view type, std::string_view params,
                         Micros age = 0) {
  std::string lines;
  for (int n = 0; n < users; ++n)
    lines += event(type, fmt::format(R"("user_id": "{}{}", {})", who, n, params), age);
  return lines;
}

inline std::string chose(std::string_view id, std::string_view query = "lamp") {
  return fmt::format(R"("query": "{}", "doc_id": "{}")", query, id);
}

inline std::string item(std::string_view id) { return fmt::format(R"("doc_id": "{}")", id); }

inline std::string repeated(const std::string& lines, int times) {
  std::string all;
  while (times-- > 0) all += lines;
  return all;
}

class Lamps : public CatalogTest {
 protected:
  explicit Lamps(std::string config = {}) : CatalogTest(std::move(config)) {
    std::string lamps;
    for (const char id : std::string_view("abcdef"))
      lamps += fmt::format(R"({{"id": "{}", "name": "Brass lamp", "price": 10, "stock": 1}})"
                           "\n",
                           id);
    site.put("product", lamps, "wait=find").ok();
  }

  void send(const std::string& signals) {
    ASSERT_EQ(server.post(site.path("signals"), signals)["counts"]["rejected"], "0");
  }
  std::string run(const std::string& job) {
    return server.post(site.path("control", "jobs/" + job + "/run"))["message"].str();
  }
  void learn(const std::string& signals) {
    send(signals);
    run("signals.aggregate");
  }

  Reply sql(const std::string& text, const Site* other = nullptr) {
    return server.post((other != nullptr ? *other : site).path("signals", "sql"),
                       R"({"sql": )" + json_string(text) + "}");
  }
  Reply recommend(std::string_view what) { return server.get("/recommend/v1/default/" + std::string(what)); }
  Doc recommended(std::string_view what) { return recommend(what)["items"].pluck("id"); }
  double score(std::string_view id) {
    for (const Doc& found : recommend("items-for-query?query=lamp&fallback=false")["items"].children()) {
      if (found["id"].str() == id) return found["score"].node().as_double();
    }
    return 0;
  }
  Doc report(const std::string& what) { return server.get("/signals/v1/default/reports/" + what)["rows"]; }

  /// The files under the data folder's learning/ that hold the text.
  int files_with(std::string_view text) {
    int files = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(server.data() / "learning"))
      files += entry.is_regular_file() && read_file(entry).find(text) != std::string::npos ? 1 : 0;
    return files;
  }
};

}  // namespace skua::e2e
