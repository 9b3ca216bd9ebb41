#pragma once

#include <map>
#include <mutex>

#include "core/mapping/mapping.hpp"
#include "core/site/documents.hpp"

namespace skua::mapping {

/// One stored version of a mapping.
class Version {
 public:
  Version(std::string_view name, uint32_t number, std::string_view stored);

  uint32_t number() const { return number_; }
  Micros created() const { return created_; }
  /// JSON.
  const std::string& definition() const { return definition_; }
  /// Compiled at its first use, so that old versions cost a start nothing.
  const MappingPtr& compiled() const;

 private:
  std::string reference_;
  uint32_t number_;
  Micros created_ = 0;
  std::string definition_;
  mutable std::mutex mutex_;
  mutable MappingPtr compiled_;
};

/// A site's mappings, with their versions.
class Library {
 public:
  static constexpr std::string_view kKey = "mapping/";
  static constexpr size_t kMaxMappings = 1000;
  static constexpr size_t kMaxVersions = 1000;

  using Versions = std::map<uint32_t, std::shared_ptr<const Version>>;

  /// None is without a version.
  const std::map<std::string, Versions, std::less<>>& all() const { return mappings_; }
  /// Each throws a Problem (NotFound) if there is none.
  const Versions& versions(std::string_view name) const;
  const Version& find(std::string_view reference) const;

  /// Adds a version to a change, and erases the oldest if there are too many. Throws a Problem for a bad
  /// name, or if the site has too many mappings.
  void add(std::string_view name, uint32_t number, Micros now, std::string_view definition,
           Documents& change) const;
  Documents removal(std::string_view name) const;

  /// Takes in one document of a change. `key` is without kKey.
  void apply(std::string_view key, std::string_view value);

 private:
  std::map<std::string, Versions, std::less<>> mappings_;
};

}  // namespace skua::mapping
