#pragma once

#include <fmt/format.h>

#include "e2e/opensearch_server.hpp"
#include "e2e/postgres_server.hpp"

namespace skua::e2e {

struct WithOpenSearch {
  OpenSearchSpace os;
};

class OpenSearch : protected WithOpenSearch, public ServerTest {
 protected:
  OpenSearch() : ServerTest(os.config()) {}

  void reconfigure(const std::string& config) {
    server.set_config(config);
    server.restart();
  }
  Doc status() const { return sink_status(server, "opensearch"); }
  Reply command(std::string_view action) const { return command_sink(server, "opensearch", action); }

  void catch_up(std::string_view type = "product") const {
    const auto has_all = [&] {
      // A new value each time, so that there is something to wait for.
      static int64_t version = 0;
      site.put(type, fmt::format(R"({{"id": "~", "name": "{}"}})", ++version)).ok();
      return !site.remove(type, "~", "wait=all").ok().has("behind");
    };
    ASSERT_TRUE(eventually(has_all)) << status();
  }
  void put(std::string_view body) const {
    EXPECT_EQ(site.put("product", body)["errors"], "[]");
    catch_up();
  }
  std::string await_error() const {
    EXPECT_TRUE(eventually([&] { return status()["state"].str() == "down"; }));
    return status()["error"].str();
  }

  Doc matching(std::string_view query) const {
    return os.search(fmt::format(R"("query": {}, "sort": ["id"])", query)).pluck("id");
  }
  Doc within(std::string_view path, std::string_view filters) const {
    return matching(fmt::format(R"({{"nested": {{"path": "{}", "query": {{"bool": {{"filter": [{}]}}}}}}}})",
                                path, filters));
  }
  Doc fields() const {
    return os.get(os.path("products/_mapping")).ok().children().at(0)["mappings"]["properties"];
  }
  void expect_whole() const {
    EXPECT_EQ(command("verify")["differences"], "[]");
    EXPECT_EQ(status()["setAside"], "0");
  }
};

}  // namespace skua::e2e
