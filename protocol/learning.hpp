#pragma once

#include <stop_token>

#include "core/ports/analyst.hpp"
#include "protocol/signals.hpp"

namespace skua::protocol {

/// For work that ends when the server stops, or when `stop` asks it to.
inline Analyst::Sources sources_of(const Registry& registry, const SitePtr& site, std::stop_token stop = {}) {
  const auto documents = site->view.get()->settings();
  return {site->name, [site](signals::Which which) { return table_of(*site, which); },
          learning::Settings::of(*documents), learning::sql_jobs_in(*documents),
          [&registry, stop = std::move(stop)] { return registry.stopping || stop.stop_requested(); }};
}

}  // namespace skua::protocol
