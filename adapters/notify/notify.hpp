#pragma once

#include "core/ports/notifier.hpp"

namespace skua {

/// The Notifier that posts to a webhook or sends mail, with libcurl.
Notifier make_notifier();

}  // namespace skua
