#pragma once

#include <span>
#include <string_view>

// Who may call what, as docs/access.md and each feature's page say it. Nothing here is taken from the router.
// api_tests fails if a route has no row, and e2e_tests tries each row with every kind of credential.

namespace skua::test {

/// What a credential is, or a set of those.
using Roles = unsigned;
namespace role {
inline constexpr Roles kOperator = 1U << 0;
inline constexpr Roles kSession = 1U << 1;
inline constexpr Roles kMonitor = 1U << 2;
inline constexpr Roles kAdmin = 1U << 3;
inline constexpr Roles kIngest = 1U << 4;
inline constexpr Roles kRead = 1U << 5;
inline constexpr Roles kFind = 1U << 6;
inline constexpr Roles kSignals = 1U << 7;
/// The partner `acme`, and any other.
inline constexpr Roles kPartner = 1U << 8;
inline constexpr Roles kRival = 1U << 9;
inline constexpr Roles kSignedUrl = 1U << 10;
/// A node of the same cluster.
inline constexpr Roles kNode = 1U << 11;
inline constexpr Roles kAnyone = ~0U;
}  // namespace role

inline constexpr std::string_view kHandshake = "SOCKET";

struct AccessRule {
  /// With spaces between them.
  std::string_view methods;
  /// A route's pattern, and perhaps a query. A site's credential opens only its own `{site}`.
  std::string_view target;
  Roles admitted;
};

/// In an order in which they can be tried: a drain is ended after it has begun, and signing out comes last.
std::span<const AccessRule> access_rules();

struct MessageRule {
  /// `{site}` is as in a target.
  std::string_view message;
  Roles admitted;
};

/// The messages of the control socket.
std::span<const MessageRule> control_message_rules();

}  // namespace skua::test
