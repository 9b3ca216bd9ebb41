#pragma once

#include "api/routes.hpp"
#include "core/ports/node.hpp"

// In a cluster, a node answers shoppers' reads from its own copy, and passes all else to the site's writer.

namespace skua::api {

/// A request that another node passed on, as its client made it.
class Forwarded final : public Request {
 public:
  /// Empty unless it bears the mark of a node of this cluster.
  static std::optional<Forwarded> of(const Service& service, Request& received);

  std::string_view method() const override { return received_.method(); }
  std::string_view target() const override { return received_.target(); }
  std::string_view header(std::string_view name) const override { return received_.header(name); }
  const std::string& peer() const override { return peer_; }
  std::string_view via() const override { return via_; }
  std::string read_body(const std::function<void(size_t)>& expect) override {
    return received_.read_body(expect);
  }

 private:
  Forwarded(Request& received, std::string via, std::string peer)
      : received_(received), via_(std::move(via)), peer_(std::move(peer)) {}

  Request& received_;
  std::string via_;
  std::string peer_;
};

/// A request to another node, with the mark that Forwarded looks for.
PeerRequest marked_request(const Service& service, const std::string& node, std::string_view method,
                           std::string_view target, std::string_view via = "node",
                           std::string_view peer = {});

/// Whether this run of the site takes writes now.
bool is_writer(const Site& site);
/// The reply of a node that was taken for the writer. It has done nothing.
Response not_the_writer();

/// In a cluster: runs the call `here` or on the site's writer, whichever its route needs. It waits a few
/// seconds for there to be a writer.
Response on_the_right_node(Call& call, const std::function<Response()>& here);

/// Waits until the site has what came before the cursor, and updates the call's site and view. Throws a
/// Problem (Unavailable) after a few seconds.
void await_cursor(Call& call, std::string_view cursor);

// Each waits a moment for what another node may have made just now. Neither does anything on a single node.

void await_site(const Service& service, const std::string& name);
void await_client(const Service& service, std::string_view client_id);

}  // namespace skua::api
