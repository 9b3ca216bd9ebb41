#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/catalog/ids.hpp"

/// Keys name the layers of an item. They sort bytewise, and a key that is a prefix of others names
/// their group, which holds no cells but may have a floor:
///
///     (empty)               the whole item
///     kFieldSet number      the properties of one `fields=` list
///     kBase                 the item's own properties
///     kLang [name]          all languages, or one
///     kSku [name]           all variants, or one
///     kRegion               all regions
///     kRegion number        all of one region, under which come kBase, kSku and kSku name again
///
/// A number takes three bytes, high first. A name ends with 0xff, which UTF-8 never holds.
namespace skua::key {

inline constexpr std::string_view kFieldSet = "\1";
inline constexpr std::string_view kBase = "\2";
inline constexpr std::string_view kLang = "\3";
inline constexpr std::string_view kSku = "\4";
inline constexpr std::string_view kRegion = "\5";
inline constexpr size_t kNumberedSize = 4;

inline std::string numbered(std::string_view kind, uint32_t number) {
  return {kind[0], static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

inline std::string named(std::string_view group, std::string_view name) {
  return std::string(group).append(name).append(1, '\xff');
}

inline std::string region(RegionNo number) { return numbered(kRegion, number); }

/// The number in a region's or a field set's key.
inline uint32_t number_in(std::string_view key) {
  const auto byte = [&](size_t at) { return static_cast<uint32_t>(static_cast<uint8_t>(key[at])); };
  return byte(1) << 16 | byte(2) << 8 | byte(3);
}

inline bool in_region(std::string_view key) { return key.size() >= kNumberedSize && key[0] == kRegion[0]; }

/// The key without its region, if it has one.
inline std::string_view local(std::string_view key) {
  return in_region(key) ? key.substr(kNumberedSize) : key;
}

/// The prefix of the keys that cannot exist without this layer.
inline std::string_view belongings_of(std::string_view key) {
  return local(key) == kBase ? key.substr(0, key.size() - 1) : key;
}

/// The variant or language that a key names. Empty if it names neither.
inline std::string_view name_in(std::string_view key) {
  key = local(key);
  const bool has_name = key.size() > 1 && (key[0] == kSku[0] || key[0] == kLang[0]);
  return has_name ? key.substr(1, key.size() - 2) : std::string_view();
}

}  // namespace skua::key
