#pragma once

#include "api/routes.hpp"
#include "core/feeds/partner.hpp"

// What the routes about partners share.

namespace skua::api {

/// nullptr if the call's site has none of that name.
feeds::PartnerPtr find_partner(const Call& call, std::string_view name);

/// Adds to what the partner has fetched.
void count_download(const Call& call, const feeds::Partner& partner, std::string_view key, uint64_t bytes);

}  // namespace skua::api
