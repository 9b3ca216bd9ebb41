#include "config/places.hpp"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <filesystem>

#include "core/base/problem.hpp"
#include "core/ports/object_store.hpp"

namespace skua::config {
namespace {

constexpr size_t kSchemeBytes = 5;

bool is_bucket(std::string_view address) {
  return address.starts_with("s3://") || address.starts_with("gs://");
}

/// With one '/' at its end, so that a place is within another if it starts with it.
std::string place_of(std::string address) {
  if (address.starts_with("file://")) address.erase(0, 7);
  if (!is_bucket(address)) {
    std::error_code error;
    const std::filesystem::path resolved =
        std::filesystem::weakly_canonical(std::filesystem::absolute(address), error);
    // What cannot be resolved cannot be read either.
    address = error ? std::filesystem::path(address).lexically_normal() : resolved;
  }
  return address.ends_with('/') ? address : address + '/';
}

/// One set of credentials and one endpoint may serve both schemes.
bool overlap(std::string_view one, std::string_view other) {
  if (is_bucket(one) && is_bucket(other)) {
    one.remove_prefix(kSchemeBytes);
    other.remove_prefix(kSchemeBytes);
  }
  return one.starts_with(other) || other.starts_with(one);
}

/// No `..`, which behind a link or a missing folder leads elsewhere than it seems to.
bool is_address(std::string_view source) {
  if (source.starts_with("file:///")) source.remove_prefix(7);
  if (!is_bucket(source) && !source.starts_with('/')) return false;
  if (source.ends_with('/')) source.remove_suffix(1);
  return source.empty() ||
         is_object_key(source.substr(std::min(is_bucket(source) ? kSchemeBytes : 1, source.size())));
}

/// Whether a place is within the one that an entry of `dataflows.sources` gives a site. Whoever fills the
/// site's folder can make links in it, so none below `{site}` may lead out.
bool gives(const std::string& entry, const std::string& site, const std::string& place) {
  constexpr std::string_view kSite = "/{site}/";
  const auto within = [&](const std::string& pattern) {
    return place.starts_with(place_of(absl::StrReplaceAll(pattern, {{"{site}", site}})));
  };
  return within(entry) && within(entry.substr(0, (entry + "/").find(kSite) + kSite.size()));
}

Problem forbidden(const std::string& message) {
  return {Fault::Forbidden, "forbidden_source", message, "source"};
}

}  // namespace

std::string allowed_source(const Settings& at_start, const LiveSettings& live, const std::string& site,
                           const std::string& source, bool is_operators) {
  // No message repeats the source, as people do put keys in one.
  if (!is_address(source)) {
    throw invalid("source",
                  "'source' must be a folder's absolute path, or a file://, s3:// or gs:// address, with no "
                  "'..' or empty part");
  }
  const std::string place = place_of(source);
  const auto allows = [&](const std::string& entry) { return gives(entry, site, place); };
  if (!is_operators && std::ranges::none_of(live.get().dataflows.sources, allows)) {
    throw forbidden(
        "the source is outside the places that the server's config gives this site, under dataflows.sources. "
        "Only the server's admin token may name another");
  }
  const std::string& storage = at_start.storage.url;
  // An operator's bucket may hold both Skua's objects and the files.
  const bool guards_storage = !storage.empty() && !(is_operators && is_bucket(storage));
  if (overlap(place, place_of(at_start.data)) || (guards_storage && overlap(place, place_of(storage))))
    throw forbidden("the source is within Skua's own data, or holds it");
  return place.size() == 1 ? place : place.substr(0, place.size() - 1);
}

}  // namespace skua::config
