#include "core/mapping/library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/base/archive.hpp"
#include "core/base/characters.hpp"
#include "core/base/problem.hpp"

namespace skua::mapping {
namespace {

constexpr size_t kMaxMappingNameBytes = 64;

struct Reference {
  std::string_view name;
  /// 0 if what follows the `@` is no number.
  std::optional<uint32_t> version;
};

Reference split(std::string_view reference) {
  const size_t at = reference.find('@');
  if (at == std::string_view::npos) return {reference, {}};
  uint32_t version = 0;
  const bool is_number =
      std::from_chars(reference.begin() + at + 1, reference.end(), version).ptr == reference.end();
  return {reference.substr(0, at), is_number ? version : 0};
}

std::string key_of(std::string_view name, uint32_t version) {
  return fmt::format("{}{}@{}", Library::kKey, name, version);
}

}  // namespace

Version::Version(std::string_view name, uint32_t number, std::string_view stored)
    : reference_(fmt::format("{}@{}", name, number)), number_(number) {
  ByteReader in(stored);
  Decoder{in}(created_, definition_);
}

const MappingPtr& Version::compiled() const {
  const std::lock_guard lock(mutex_);
  if (!compiled_) compiled_ = std::make_shared<Mapping>(JsonDocument(definition_).root(), reference_);
  return compiled_;
}

const Library::Versions& Library::versions(std::string_view name) const {
  const auto found = mappings_.find(name);
  if (found != mappings_.end()) return found->second;
  throw Problem(Fault::NotFound, "unknown_mapping", fmt::format("there is no mapping {}", quoted(name)),
                "mapping");
}

const Version& Library::find(std::string_view reference) const {
  const auto [name, number] = split(reference);
  const Versions& kept = versions(name);
  const auto found = number ? kept.find(*number) : std::prev(kept.end());
  if (found != kept.end()) return *found->second;
  throw Problem(Fault::NotFound, "unknown_mapping",
                fmt::format("there is no {}; the mapping has the versions {} to {}", quoted(reference),
                            kept.begin()->first, kept.rbegin()->first),
                "mapping");
}

void Library::add(std::string_view name, uint32_t number, Micros now, std::string_view definition,
                  Documents& change) const {
  if (!is_plain_name(name, kMaxMappingNameBytes)) {
    throw invalid("name",
                  fmt::format("a mapping's name has at most {} letters, digits, '-', '_' and '.', and "
                              "starts with a letter or digit",
                              kMaxMappingNameBytes));
  }
  const auto known = mappings_.find(name);
  if (known == mappings_.end() && mappings_.size() >= kMaxMappings)
    throw invalid("name", fmt::format("a site has at most {} mappings", kMaxMappings));
  if (known != mappings_.end() && known->second.size() >= kMaxVersions)
    change[key_of(name, known->second.begin()->first)] = "";
  Encoder{change[key_of(name, number)]}(now, definition);
}

Documents Library::removal(std::string_view name) const {
  Documents change;
  for (const auto& [number, version] : versions(name)) change[key_of(name, number)] = "";
  return change;
}

void Library::apply(std::string_view key, std::string_view value) {
  const auto [name, number] = split(key);
  if (!number) throw Problem(Fault::Damaged, "damaged", "a stored mapping has no version");
  const auto entry = mappings_.try_emplace(std::string(name)).first;
  if (value.empty()) {
    entry->second.erase(*number);
  } else {
    entry->second[*number] = std::make_shared<Version>(name, *number, value);
  }
  if (entry->second.empty()) mappings_.erase(entry);
}

}  // namespace skua::mapping
