#pragma once

#include <array>
#include <map>

#include "config/setters.hpp"
#include "config/settings.hpp"

// The keys of the config file.

namespace skua::config {

/// By the keys' dotted paths.
using Setters = std::map<std::string, Setter>;

Setters all_setters(Settings& settings);
/// Those of one element of `kafka.sources`.
Setters source_setters(KafkaSource& source);

/// The keys that take a list, or one value. Their setters are called for each element.
inline constexpr auto kListKeys =
    std::to_array<std::string_view>({"dataflows.sources", "kafka.brokers", "alerts.smtp.to"});

/// Where the first key is given, the second must be.
inline constexpr auto kNeeds =
    std::to_array<std::pair<const char*, const char*>>({{"alerts.smtp.url", "alerts.smtp.from"},
                                                        {"alerts.smtp.url", "alerts.smtp.to"},
                                                        {"alerts.smtp.to", "alerts.smtp.url"},
                                                        {"kafka.sources", "kafka.brokers"},
                                                        {"opensearch.password", "opensearch.username"},
                                                        {"opensearch.key_file", "opensearch.cert_file"},
                                                        {"tls.cert", "tls.key"},
                                                        {"tls.key", "tls.cert"},
                                                        {"alerts.smtp.password", "alerts.smtp.username"}});

}  // namespace skua::config
