#pragma once

#include "api/partners.hpp"

namespace skua::api {

/// The refusal of a download, whichever part of its URL is wrong.
Problem bad_signature();

/// Where partners reach the server, with no slash at the end: `public_url`, or else as the caller did.
std::string origin_of(const Call& call);

/// Makes the addresses at which a partner downloads files with no token, for `storage.url_age` from the call.
/// A bucket presigns its own. Those of a folder are served by Skua, and also end with the partner, its
/// secret, or its suspension.
class Signer {
 public:
  /// Both must outlive it.
  Signer(const Call& call, const feeds::Partner& partner) : call_(call), partner_(partner) {}

  /// Absolute. The key must need no escapes, as those of key_part do not.
  std::string url(const std::string& key) const;

 private:
  const Call& call_;
  const feeds::Partner& partner_;
};

Routes download_routes();

}  // namespace skua::api
