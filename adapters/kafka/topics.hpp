#pragma once

#include "config/kafka.hpp"
#include "core/ports/topics.hpp"

namespace skua::kafka {

/// Waits for no broker. Throws a Problem (Invalid) for properties that librdkafka refuses.
std::shared_ptr<Topics> open_topics(const config::KafkaSettings& settings);

}  // namespace skua::kafka
