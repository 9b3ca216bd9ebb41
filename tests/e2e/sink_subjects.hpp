#pragma once

#include <functional>
#include <map>
#include <memory>

#include "e2e/harness.hpp"

namespace skua::e2e {

/// By product id, its price and its price in the region `north`.
using Contents = std::map<std::string, std::string>;

/// From an item as View shows it.
std::string prices_in(const Doc& item);

/// A sink, and the service behind it, as the suite that all sinks must pass needs them.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual std::string config() const = 0;
  /// As the sink's own users read them.
  virtual Contents contents(const Site& site) = 0;
  /// Whether it has a cursor that outlasts the server. One without starts from nothing each time.
  virtual bool is_durable() const = 0;
  /// Makes it forget that it has had the changes since the snapshot was made.
  virtual void rewind(Server& server) = 0;
  /// Kills the server when the sink has been given `write`, and has not recorded that.
  virtual void crash_within(Server& server, const std::function<void()>& write) = 0;
};

std::unique_ptr<Subject> subject_for(std::string_view sink);

}  // namespace skua::e2e
