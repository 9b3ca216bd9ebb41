#pragma once

#include <functional>
#include <stop_token>

#include "core/alerts/notice.hpp"

namespace skua {

/// Hands a notice to a channel that the settings have, from any thread. It blocks until the other side has
/// taken it, `settings.timeout` has passed, or a stop is requested. If it fails it throws a Problem, whose
/// text holds no secret.
using Notifier = std::function<void(Channel, const AlertSettings&, const Notice&, const std::stop_token&)>;

}  // namespace skua
