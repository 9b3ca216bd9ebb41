#pragma once

#include "api/call.hpp"
#include "core/signals/pages.hpp"

namespace skua::api {

/// A caller with a web page's key, and what its address may still do.
class Page {
 public:
  /// Nothing for any other caller.
  static std::optional<Page> of(const Call& call);

  // Each counts against the address if it says true.
  bool may_store(size_t signals, size_t bytes) const;
  bool may_keep_rejected(size_t signals) const;
  bool may_teach(const signals::Interest& interest) const;

 private:
  explicit Page(const Call& call);

  SiteSignals* shared_;
  Micros now_;
  /// Each is empty if it is not known. The second may be a guess.
  std::string address_;
  std::string household_;
  signals::DailyAllowance::Limits bytes_;
  int64_t shoppers_ = 0;
};

/// Whether a parameter of Find's is for the record of the search, and not for the search itself.
bool describes_shopper(std::string_view parameter);

/// Records the search that gave this reply, unless it is one to leave out, and adds its `queryId`.
void record_search(const Call& call, std::string& reply);

/// Status, if the call's `trackingId` is that of signals of which none is kept as failed.
std::optional<Response> signal_status(const Call& call);

}  // namespace skua::api
