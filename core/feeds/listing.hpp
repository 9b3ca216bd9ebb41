#pragma once

#include "core/feeds/publication.hpp"

// The files for one request. Those for a day, or that cut through a partition, are made when first asked for.

namespace skua::feeds {

struct Listed {
  /// It stays the same while a file grows.
  std::string name;
  /// Empty for none.
  std::string category;
  Format format = Format::JsonLines;
  File file;
  /// For deltas: the first hour that it covers.
  std::optional<Micros> hour = {};
};

/// With exactly the products that are in or below `categories`, or with all.
std::vector<Listed> list_snapshot(Visit& visit, const Edition& edition, Stream stream,
                                  const std::optional<Ids>& categories);

struct DeltaRequest {
  Micros from = 0;
  bool daily = false;
  Format format = Format::JsonLines;
  std::optional<Ids> categories = {};
};

/// In the order in which to apply them. Throws a Problem (Expired) if `from` is before the hour of
/// `kept_from`, or if any are gone. Those since the snapshot never expire.
std::vector<Listed> list_deltas(Visit& visit, const Publication& publication, const DeltaRequest& request,
                                Micros kept_from);

/// Reads `2027-01-02T15`, a date, or a whole time, in UTC. Throws a Problem (Invalid).
Micros parse_start(std::string_view text);

}  // namespace skua::feeds
