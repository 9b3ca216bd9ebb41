#include "e2e/opensearch_server.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "core/base/secrets.hpp"

namespace skua::e2e {
namespace {

std::string shared_opensearch() {
  const char* url = std::getenv("SKUA_TEST_OPENSEARCH");
  if (url == nullptr) throw std::runtime_error("run this test through tests/scripts/with_opensearch.py");
  return url;
}

}  // namespace

OpenSearchSpace::OpenSearchSpace() : Client(shared_opensearch(), ""), prefix_("t" + random_hex(4)) {}

OpenSearchSpace::~OpenSearchSpace() {
  try {
    // By name, since Elasticsearch deletes by no pattern.
    std::vector<std::string> names;
    for (const Doc& index : get(fmt::format("/{}-*/_alias?expand_wildcards=all", prefix_)).ok().children())
      names.push_back(index.key());
    if (!names.empty()) remove(fmt::format("/{}", fmt::join(names, ","))).ok();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
}

std::string OpenSearchSpace::config(std::string_view more, std::string_view address) const {
  return fmt::format("opensearch: {{url: '{}', prefix: {}{}{}}}\n", address.empty() ? url() : address,
                     prefix_, more.empty() ? "" : ", ", more);
}

std::string OpenSearchSpace::path(std::string_view rest, std::string_view site) const {
  return fmt::format("/{}-{}-{}", prefix_, site, rest);
}

Reply OpenSearchSpace::call(std::string_view method, std::string_view path, std::string_view body) const {
  return send(method, path, body, {"Content-Type: application/json"});
}

Doc OpenSearchSpace::search(std::string_view members, std::string_view index) const {
  const Reply found = call("POST", path(index) + "/_search?size=1000", fmt::format("{{{}}}", members));
  return found["hits"]["hits"].pluck("_source");
}

std::vector<std::string> OpenSearchSpace::indices() const {
  std::vector<std::string> names;
  for (const Doc& index : get(path("*/_alias")).ok().children())
    names.push_back(index.key().substr(path("").size() - 1));
  std::ranges::sort(names);
  return names;
}

}  // namespace skua::e2e
