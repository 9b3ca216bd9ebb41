#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "core/ports/log.hpp"

// A server that is one node of a cluster, as its actors and routes see it. All of it is thread-safe.

namespace skua {

/// This node's copy of a site. Its storage grows by itself, except while the node is the site's writer.
class Replica {
 public:
  struct Standing {
    /// The address of the last node known to have become the writer. Empty if none has.
    std::string writer;
    /// The last record known to exist.
    Sequence last = 0;
    /// Why the copy cannot follow the shared log, and since when it may lack records. Empty and 0 if it can.
    std::string trouble;
    Micros troubled_since = 0;
  };
  struct Watcher {
    /// Hears of each record of new names, before any record that uses them can be read.
    std::function<void(std::string_view)> names;
    /// The copy has grown by itself, or the term has changed. It must not block.
    std::function<void()> changed;
  };

  virtual ~Replica() = default;

  /// 0 unless this node may write. Each time as the writer has a number of its own.
  virtual uint64_t term() const = 0;
  virtual Standing standing() const = 0;
  /// Replaces the watcher with what `start` returns. The copy stands still meanwhile.
  virtual void watch(const std::function<Watcher()>& start) = 0;
};

using Headers = std::vector<std::pair<std::string, std::string>>;

struct PeerRequest {
  std::string method;
  /// A node's address, a path and a query.
  std::string url;
  Headers headers = {};
  /// It must last until the reply's head has come.
  std::string_view body = {};
  /// Asked while the call waits. The call fails once it says true.
  std::function<bool()> should_stop = {};
};

struct PeerReply {
  unsigned status = 0;
  Headers headers;
  /// The body, or its start if `more` is set. That gives further parts, and then an empty one.
  std::string body;
  std::function<std::string()> more;
};

class Node {
 public:
  virtual ~Node() = default;

  /// Where the other nodes reach this one.
  virtual std::string address() const = 0;
  /// Adds a site to the cluster, unless it is there. It soon runs on every node.
  virtual void add_site(const std::string& name) = 0;
  /// Looks for sites that other nodes have just added, and lists them as starting.
  virtual void find_sites() = 0;
  /// True for a moment after the process was frozen, when requests that waited in its sockets may be stale.
  virtual bool has_just_thawed() const = 0;

  /// Nothing if no connection could be made, so that the request had no effect. Throws a Problem
  /// (Unavailable) if it was sent and not answered.
  virtual std::optional<PeerReply> send(PeerRequest request) = 0;
};

}  // namespace skua
