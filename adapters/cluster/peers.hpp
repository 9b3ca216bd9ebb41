#pragma once

#include "core/ports/node.hpp"

namespace skua::cluster {

/// As Node::send. Each thread keeps its connections, and must take a reply's parts before it sends again.
/// `ca_file` is empty for the system's authorities.
std::optional<PeerReply> send_to_peer(PeerRequest request, const std::string& ca_file);

}  // namespace skua::cluster
