#pragma once

#include "e2e/harness.hpp"

namespace skua::e2e {

/// A prefix of its own on the OpenSearch that all tests share, which tests/scripts/with_opensearch.py starts.
/// Its indices go with it. A test that uses one must have a name that starts with "OpenSearch".
class OpenSearchSpace : public Client {
 public:
  OpenSearchSpace();
  OpenSearchSpace(const OpenSearchSpace&) = delete;
  OpenSearchSpace& operator=(const OpenSearchSpace&) = delete;
  ~OpenSearchSpace();

  /// The YAML that turns the sink on. `more` are further keys, and `address` stands in for the server's.
  std::string config(std::string_view more = {}, std::string_view address = {}) const;
  /// `/PREFIX-SITE-` and the rest.
  std::string path(std::string_view rest, std::string_view site = "default") const;

  /// A request with a body of JSON.
  Reply call(std::string_view method, std::string_view path, std::string_view body = {}) const;
  /// The sources that a search of an index or alias finds. `members` are those of the search's body.
  Doc search(std::string_view members = {}, std::string_view index = "products") const;
  /// The names of the default site's indices, after the prefix and the site.
  std::vector<std::string> indices() const;

 private:
  std::string prefix_;
};

}  // namespace skua::e2e
