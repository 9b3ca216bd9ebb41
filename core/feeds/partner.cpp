#include "core/feeds/partner.hpp"
#include "core/base/format_version.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/archive.hpp"
#include "core/base/characters.hpp"
#include "core/base/problem.hpp"

namespace skua::feeds {
namespace {

constexpr int64_t kMostRequests = 1'000'000;
constexpr std::array<std::string_view, 4> kFormatNames{"jsonl", "csv", "parquet", "merchant"};

constexpr auto kLists = std::to_array<std::pair<std::string_view, Ids Entitlement::*>>(
    {{"categories", &Entitlement::categories},
     {"items", &Entitlement::items},
     {"excludeItems", &Entitlement::excluded},
     {"regions", &Entitlement::regions},
     {"properties", &Entitlement::properties}});

void fields(auto& partner, auto archive) {
  FormatVersion version{"a partner", 1};
  archive(version, partner.name, partner.id, partner.client_id, partner.format, partner.requests_per_second,
          partner.suspended, partner.created);
  for (const auto& [name, list] : kLists) archive(partner.entitlement.*list);
}

/// As at ingest, a number is taken for an id.
Ids read_ids(const Json& list) {
  Ids ids;
  for (const Json& id : list.as_array()) {
    if (!(id.is_string() || id.is_number()) || id.text.empty())
      throw invalid(list.key, fmt::format("{} takes a list of texts, none of them empty", quoted(list.key)));
    ids.emplace(id.text);
  }
  return ids;
}

Format parse_format(std::string_view name) {
  if (name == "xml") return Format::Merchant;
  const auto* found = std::ranges::find(kFormatNames, name);
  if (found == kFormatNames.end())
    throw invalid("format",
                  fmt::format("{} is not a format: {}", quoted(name), fmt::join(kFormatNames, ", ")));
  return static_cast<Format>(found - kFormatNames.begin());
}

}  // namespace

std::string_view name_of(Format format) { return kFormatNames.at(static_cast<size_t>(format)); }

std::string document_of(const Partner& partner) {
  std::string bytes;
  fields(partner, Encoder(bytes));
  return bytes;
}

Partners partners_in(const Documents& documents) {
  Partners partners;
  for (auto entry = documents.lower_bound(Partner::kKey);
       entry != documents.end() && entry->first.starts_with(Partner::kKey); ++entry) {
    const auto partner = std::make_shared<Partner>();
    // Decoding adds to a list.
    partner->entitlement.regions.clear();
    ByteReader in(entry->second);
    fields(*partner, Decoder(in));
    partners[partner->name] = partner;
  }
  return partners;
}

void check_partner_name(std::string_view name) {
  if (!is_plain_name(name, 64)) {
    throw invalid(
        "name", "a partner's name has up to 64 letters, digits and '_.-', and starts with a letter or digit");
  }
}

void amend(Partner& partner, const Json& request) {
  request.allow_only({"categories", "items", "excludeItems", "regions", "properties", "format",
                      "requestsPerSecond", "suspended"});
  for (const auto& [name, list] : kLists) {
    if (const Json* given = request.optional(name)) partner.entitlement.*list = read_ids(*given);
  }
  if (const Json* format = request.optional("format")) partner.format = parse_format(format->as_string());
  if (const Json* rate = request.optional("requestsPerSecond")) {
    partner.requests_per_second = rate->as_integer();
    if (partner.requests_per_second < 0 || partner.requests_per_second > kMostRequests) {
      throw invalid("requestsPerSecond",
                    fmt::format("'requestsPerSecond' must be from 0, for no limit, to {}", kMostRequests));
    }
  }
  partner.suspended = request.boolean_or("suspended", partner.suspended);
}

void write_partner(JsonWriter& out, const Partner& partner) {
  out.member("name", partner.name).member("clientId", partner.client_id);
  for (const auto& [name, list] : kLists) out.key(name).array(partner.entitlement.*list);
  out.member("format", name_of(partner.format)).member("requestsPerSecond", partner.requests_per_second);
  out.member("suspended", partner.suspended).member("createdAt", format_time(partner.created));
}

}  // namespace skua::feeds
