#pragma once

#include <fmt/format.h>

#include "e2e/harness.hpp"
#include "support/paths.hpp"

namespace skua::e2e {

inline std::string fixture(std::string_view name) { return test::source_path("tests/e2e/files") / name; }

class Files : public ServerTest {
 protected:
  std::string file(std::string_view content) {
    return server.folder().write(fmt::format("file{}", ++made_), content);
  }

  /// What `--json` prints. Fails the test unless the exit status is as given.
  Doc import(std::vector<std::string> arguments, int status = 0) {
    arguments.insert(arguments.begin(), {"import", "--json"});
    const Outcome outcome = server.cli(arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    return Doc(outcome.out);
  }

  /// The products that a file gives on a site of its own.
  Doc catalog_of(const std::string& path) {
    const std::string name = fmt::format("site{}", ++made_);
    import({path, "--site", name});
    return Doc(Site(server, name).items("product"));
  }

  Doc product(std::string_view id) { return site.view("product", id).ok(); }

 private:
  int made_ = 0;
};

}  // namespace skua::e2e
