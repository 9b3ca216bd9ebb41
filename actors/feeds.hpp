#pragma once

#include "actors/runtime.hpp"
#include "protocol/feeds.hpp"

// Partners' actors, and the jobs that drive them.

namespace skua::actors {

/// Starts the site's `partners` actor as a child of this one.
void start_partners(Self& self, const SitePtr& site);
Self::Factory<FeedsActor> partner_actor(SitePtr site, feeds::PartnerPtr partner);

/// Stores the result of a check, and raises or clears its alert.
void report_check(const Environment& environment, const Site& site, const feeds::Partner& partner,
                  feeds::Check check, bool passed, std::string message);

/// Adds the feeds' own jobs, and their part to the quality jobs that are there.
void add_feed_jobs(Jobs& jobs);

}  // namespace skua::actors
