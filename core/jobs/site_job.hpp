#pragma once

#include <string>

#include "core/base/archive.hpp"
#include "core/base/format_version.hpp"
#include "core/jobs/timing.hpp"

namespace skua {

/// A job that one site has, beside those that every site has. It is the site's document `key_of(name)`, so it
/// comes and goes in the same change as what it works on.
struct SiteJob {
  static constexpr std::string_view kKey = "job/";
  static std::string key_of(std::string_view name) { return std::string(kKey).append(name); }

  /// Names its work among Environment::site_jobs.
  std::string kind;
  JobTiming timing;
  /// Each new value makes it run once at once, whatever its timing. With 0 it waits for its first period.
  int64_t revision = 0;
  FormatVersion version{"a site's job", 1};

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.kind, self.timing.every, self.timing.late_after, self.revision);
  }
};

}  // namespace skua
