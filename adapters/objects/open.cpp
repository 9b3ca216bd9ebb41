#include "adapters/objects/open.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>

#include "adapters/objects/bucket.hpp"
#include "adapters/objects/folder.hpp"
#include "core/base/characters.hpp"

namespace skua::objects {
namespace {

namespace fs = std::filesystem;
using config::StorageSettings;

/// Amazon's and Google's limit on a whole key.
constexpr size_t kMaxWholeKeyBytes = 1024;

/// A folder, or a prefix in a bucket.
struct Place {
  /// "s3" or "gs". Empty for a folder.
  std::string scheme;
  std::string bucket;
  std::string path;
};

/// No message repeats the address, as people do put keys in one.
Place parse_place(std::string address, std::string_view field) {
  if (address.starts_with("file://")) address.erase(0, 7);
  if (address.starts_with('/') && address.find('\0') == std::string::npos) return {"", "", address};
  if (!address.starts_with("s3://") && !address.starts_with("gs://")) {
    throw invalid(field,
                  fmt::format("{} must be s3://BUCKET/PREFIX, gs://BUCKET/PREFIX, file:///FOLDER or an "
                              "absolute path",
                              field));
  }
  address.erase(address.find_last_not_of('/') + 1);
  const size_t slash = address.find('/', 5);
  Place place{address.substr(0, 2), address.size() > 5 ? address.substr(5, slash - 5) : "", ""};
  if (place.bucket.size() < 3 || !is_made_of(place.bucket, "-._") || !absl::ascii_isalnum(place.bucket[0])) {
    throw invalid(field,
                  fmt::format("in {}, the bucket's name must be three or more letters, digits, hyphens "
                              "and dots; keys and hosts have settings of their own",
                              field));
  }
  if (slash == std::string::npos) return place;
  if (!is_object_key(address.substr(slash + 1)))
    throw invalid(field,
                  fmt::format("in {}, the prefix is too long, or has an empty part, '.' or '..'", field));
  place.path = address.substr(slash + 1) + "/";
  return place;
}

/// The setting, or else the first of the variables that is set. Keys are often pasted with a line's end.
std::string given(const std::string& setting, std::initializer_list<const char*> variables = {}) {
  std::string value = setting;
  for (const char* name : variables) {
    if (const char* found = std::getenv(name); value.empty() && found != nullptr) value = found;
  }
  absl::StripAsciiWhitespace(&value);
  return value;
}

/// These go into headers.
void check_word(std::string_view field, const std::string& text) {
  if (!std::ranges::all_of(text, absl::ascii_isgraph))
    throw invalid(field, fmt::format("{} holds a space, or a character that is not ASCII", field));
}

/// All of the keys come from one source, or a stale token would go with another's key.
Identity identity_for(const StorageSettings& settings, bool is_google) {
  Identity identity{given(settings.access_key_id), given(settings.secret_access_key),
                    given(settings.session_token), given(settings.region)};
  if (identity.access_key_id.empty() && identity.secret_access_key.empty()) {
    identity.access_key_id = given("", {"AWS_ACCESS_KEY_ID"});
    identity.secret_access_key = given("", {"AWS_SECRET_ACCESS_KEY"});
    identity.session_token = is_google ? "" : given("", {"AWS_SESSION_TOKEN"});
  }
  if (identity.access_key_id.empty() || identity.secret_access_key.empty()) {
    throw invalid("storage.access_key_id",
                  "a bucket needs both storage.access_key_id and storage.secret_access_key, or else both "
                  "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  check_word("storage.access_key_id", identity.access_key_id);
  check_word("storage.session_token", identity.session_token);
  if (!is_google) identity.region = given(identity.region, {"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (identity.region.empty()) identity.region = is_google ? "auto" : "us-east-1";
  if (!is_made_of(identity.region, "-_"))
    throw invalid("storage.region", "storage.region must be a name such as eu-west-1");
  return identity;
}

BucketUrl url_at(const std::string& endpoint, std::string_view field, const std::string& bucket) {
  const curl::Url url(endpoint);
  const std::string scheme = url.part(CURLUPART_SCHEME);
  if ((scheme != "http" && scheme != "https") || url.part(CURLUPART_PATH) != "/" ||
      endpoint.find_first_of("@?#") != std::string::npos)
    throw invalid(field, fmt::format("{} must be https://HOST or http://HOST, with a port at most", field));
  const std::string port = url.part(CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
  return {scheme, absl::AsciiStrToLower(url.part(CURLUPART_HOST)) + (port.empty() ? "" : ":" + port),
          "/" + bucket + "/"};
}

/// Amazon's certificate covers a bucket's own host only if the name is one label.
BucketUrl amazon_url(const std::string& bucket, const std::string& region) {
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  if (is_made_of(bucket, "-") && bucket == absl::AsciiStrToLower(bucket))
    return {"https", bucket + "." + host, "/"};
  return {"https", host, "/" + bucket + "/"};
}

std::string endpoint_for(const StorageSettings& settings, const Place& place) {
  if (place.scheme == "s3") return given(settings.endpoint, {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  return settings.endpoint.empty() ? "https://storage.googleapis.com" : settings.endpoint;
}

BucketSettings bucket_settings(const StorageSettings& settings, const Place& place,
                               const std::function<bool()>& stopping) {
  BucketSettings bucket;
  bucket.name = place.scheme + "://" + place.bucket;
  bucket.is_google = place.scheme == "gs";
  bucket.identity = identity_for(settings, bucket.is_google);
  const std::string endpoint = endpoint_for(settings, place);
  bucket.url = endpoint.empty() ? amazon_url(place.bucket, bucket.identity.region)
                                : url_at(endpoint, "storage.endpoint", place.bucket);
  bucket.public_url = settings.public_endpoint.empty()
                          ? bucket.url
                          : url_at(settings.public_endpoint, "storage.public_endpoint", place.bucket);
  bucket.ca_file = given(settings.ca_file, {"AWS_CA_BUNDLE"});
  // Google always encrypts, and has no such header.
  if (settings.encryption != "default" && !bucket.is_google)
    bucket.encryption["x-amz-server-side-encryption"] = settings.encryption;
  if (!settings.kms_key.empty())
    bucket.encryption["x-amz-server-side-encryption-aws-kms-key-id"] = settings.kms_key;
  bucket.part_bytes = settings.part_bytes;
  bucket.timeout = settings.timeout;
  bucket.retries = settings.retries;
  bucket.stopping = stopping;
  return bucket;
}

/// Refuses what would otherwise be left undone without a word.
void check_own(const StorageSettings& settings, const Place& own) {
  check_word("storage.kms_key", settings.kms_key);
  if (!settings.kms_key.empty() && settings.encryption != "aws:kms")
    throw invalid("storage.kms_key", "storage.kms_key needs storage.encryption: aws:kms");
  if (own.scheme.empty() && settings.encryption != "default")
    throw invalid("storage.encryption", "storage.encryption needs a bucket; a folder is not encrypted");
  if (own.scheme == "gs" && settings.encryption == "aws:kms")
    throw invalid("storage.encryption",
                  "Google does not take aws:kms; give the bucket a default key instead");
  if (!own.scheme.empty() && own.path.size() + kMaxKeyBytes > kMaxWholeKeyBytes) {
    throw invalid("storage.url", fmt::format("the prefix in storage.url may have {} bytes",
                                             kMaxWholeKeyBytes - kMaxKeyBytes - 1));
  }
  if (!settings.ca_file.empty() && !fs::is_regular_file(settings.ca_file))
    throw invalid("storage.ca_file", fmt::format("storage.ca_file: there is no file {}", settings.ca_file));
}

}  // namespace

Stores open_stores(const StorageSettings& settings, const fs::path& data_folder,
                   const std::function<bool()>& stopping) {
  const fs::path scratch = fs::absolute(data_folder) / "scratch";
  const Place own = settings.url.empty() ? Place{"", "", data_folder / "storage"}
                                         : parse_place(settings.url, "storage.url");
  check_own(settings, own);
  fs::remove_all(scratch);
  return {own.scheme.empty() ? open_folder(own.path, scratch)
                             : open_bucket(bucket_settings(settings, own, stopping), own.path, scratch),
          [=](const std::string& address) {
            const Place place = parse_place(address, "source");
            if (place.scheme.empty()) return folder_at(place.path, scratch);
            // One service must not be shown another's keys.
            if (!own.scheme.empty() && place.scheme != own.scheme && settings.endpoint.empty())
              throw invalid("source",
                            fmt::format("the server's keys are for {}:// buckets only", own.scheme));
            return open_bucket(bucket_settings(settings, place, stopping), place.path, scratch);
          }};
}

void warn_if_unusable(ObjectStore& store) {
  try {
    store.list("", "", [](const ObjectInfo& /*object*/) { return false; });
  } catch (const std::exception& error) {
    spdlog::warn("object storage does not work now: {}", error.what());
  }
}

}  // namespace skua::objects
