#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"

namespace skua {

struct AuditEntry {
  /// Rises with each entry. Set on those that are read.
  int64_t number = 0;
  Micros time = 0;
  /// Empty for what concerns the whole server.
  std::string site;
  /// A client's name, or the role of a caller that is none.
  std::string who;
  std::string client_id;
  std::string peer;
  std::string via;
  std::string method;
  std::string target;
  /// 0 until the request has been answered.
  unsigned status = 0;
  /// A JSON object, or empty.
  std::string outcome = {};
};

/// Who changed what, for a whole server. Each write is durable. Thread-safe, and fails as a Log does.
class AuditLog {
 public:
  virtual ~AuditLog() = default;

  /// Returns the entry's number. Of its site's entries, only the last `keep` stay.
  virtual int64_t begin(const AuditEntry& entry, size_t keep) = 0;
  virtual void finish(int64_t number, unsigned status, const std::string& outcome) = 0;
  /// Newest first, from the one before `before`. With no site, those of all.
  virtual std::vector<AuditEntry> read(const std::optional<std::string>& site, int64_t before,
                                       size_t count) = 0;
};

}  // namespace skua
