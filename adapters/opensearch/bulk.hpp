#pragma once

#include <string>
#include <vector>

#include "adapters/opensearch/claim.hpp"

namespace skua::opensearch {

struct Action {
  std::string id;
  /// Empty to delete the document.
  std::string source;
  /// Once it has been sent: why the document was refused for good. Empty if it landed.
  std::string refusal = {};
};

/// Sends actions through `_bulk`, a few requests at a time, and deals with each item's own status.
class Bulk {
 public:
  Bulk(Client& client, Claim& claim, size_t most_bytes)
      : client_(client), claim_(claim), most_bytes_(most_bytes) {}

  /// How much is worth gathering for one call.
  size_t appetite() const { return kAtOnce * most_bytes_; }
  /// Returns once each action has landed or has its `refusal`. Throws a Problem for what is no fault of a
  /// document. No two actions may have one id.
  void send(const std::string& index, std::vector<Action>& actions);

 private:
  static constexpr size_t kAtOnce = 4;

  struct Request;
  std::vector<Request> cut(const std::vector<Action*>& actions, size_t most_actions) const;
  void post(const std::string& index, int64_t version, Request& request) const;

  Client& client_;
  Claim& claim_;
  size_t most_bytes_;
};

}  // namespace skua::opensearch
