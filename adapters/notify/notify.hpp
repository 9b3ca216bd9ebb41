#pragma once

#include "core/ports/notifier.hpp"

namespace skua {

/// The Notifier that posts to a webhook or sends mail, with libcurl.
void send_notice(Channel channel, const AlertSettings& settings, const Notice& notice,
                 const std::stop_token& stop);

}  // namespace skua
