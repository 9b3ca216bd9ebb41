#pragma once

#include <span>

#include "core/catalog/splitter.hpp"
#include "core/mapping/mapping.hpp"
#include "core/signals/signal.hpp"
#include "protocol/site.hpp"

namespace skua::protocol {

/// Signals from one sender.
struct SignalBatch {
  /// nullptr for none.
  mapping::MappingPtr mapping;
  /// The time of a signal that states none.
  Micros arrived = 0;
  /// If it is not empty, a signal with no id gets one made of this, its position and its text. So sending it
  /// again under the same key adds nothing.
  std::string retry_key = {};
  Limits limits = {};
  /// Only checks them.
  bool is_dry_run = false;
  /// Set if they came with a web page's key.
  signals::MayTeach from_page = {};
};

struct SignalsTaken {
  /// `unchanged` counts the repeats of recent ids. Older ones count as `changed`, and are dropped later.
  Counts counts;
  /// With their text. Keeping them is up to the caller.
  std::vector<Rejection> rejections;
  /// The last record of the signals' log that holds any of them, or 0.
  Sequence through = 0;
};

/// Checks signals against the site's schema, and blocks until the good ones are durable. Any thread that may
/// block can call it. Throws a Problem if they cannot be stored.
SignalsTaken take_signals(const Site& site, const SignalBatch& batch, std::span<const RawRecord> records);

}  // namespace skua::protocol
