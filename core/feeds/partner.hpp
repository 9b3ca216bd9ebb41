#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "core/base/json_writer.hpp"
#include "core/base/time.hpp"
#include "core/site/documents.hpp"

// Who gets feeds, and of what. A partner is one of its site's documents.

namespace skua::feeds {

using Ids = std::set<std::string, std::less<>>;

/// In a list of an entitlement, it stands for all.
inline constexpr std::string_view kAll = "*";

inline bool covers(const Ids& list, std::string_view id) { return list.contains(kAll) || list.contains(id); }

struct Entitlement {
  /// Each with all below it.
  Ids categories;
  Ids items;
  Ids excluded;
  Ids regions{std::string(kAll)};
  /// Private ones that it sees all the same.
  Ids properties;

  bool operator==(const Entitlement&) const = default;
};

/// These numbers are stored.
enum class Format : uint8_t { JsonLines, Csv, Parquet, Merchant };

std::string_view name_of(Format format);

struct Partner {
  static constexpr std::string_view kKey = "partner/";

  std::string name;
  /// Random, so that a later partner of the same name inherits no file and no signed URL.
  std::string id;
  std::string client_id;
  Entitlement entitlement;
  Format format = Format::JsonLines;
  /// 0 is no limit.
  int64_t requests_per_second = 0;
  bool suspended = false;
  Micros created = 0;

  std::string key() const { return std::string(kKey) + name; }
};

using PartnerPtr = std::shared_ptr<const Partner>;
/// By name.
using Partners = std::map<std::string, PartnerPtr, std::less<>>;

std::string document_of(const Partner& partner);
Partners partners_in(const Documents& documents);

/// Throws a Problem (Invalid) unless it matches `[A-Za-z0-9][A-Za-z0-9_.-]{0,63}`.
void check_partner_name(std::string_view name);
/// Sets the fields that a request has, and keeps the others. Throws a Problem (Invalid).
void amend(Partner& partner, const Json& request);
/// Writes members, not a whole object.
void write_partner(JsonWriter& out, const Partner& partner);

}  // namespace skua::feeds
