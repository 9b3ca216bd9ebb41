#pragma once

#include <functional>

#include "adapters/curl.hpp"
#include "adapters/objects/signature.hpp"
#include "core/base/problem.hpp"

namespace skua::objects {

/// Where a bucket's objects are reached.
struct BucketUrl {
  std::string scheme;
  std::string host;
  /// "/" or "/BUCKET/".
  std::string path;
};

struct BucketSettings {
  /// For messages: s3://BUCKET.
  std::string name;
  BucketUrl url;
  /// For presigned URLs.
  BucketUrl public_url;
  Identity identity;
  std::string ca_file;
  /// Headers for each new object.
  Fields encryption;
  bool is_google = false;
  size_t part_bytes = 0;
  Micros timeout = 0;
  uint32_t retries = 0;
  std::function<bool()> stopping;
};

struct S3Request {
  std::string_view method;
  /// Empty for the bucket itself.
  std::string key;
  Fields query = {};
  Fields headers = {};
  std::string_view body = {};
  /// The answer, if it is good, is that many of an object's bytes, and not XML.
  size_t content_bytes = 0;
  bool may_retry = true;
};

struct S3Reply {
  long status = 0;
  Fields headers;
  std::string body;
  /// The text of each XML element, by its path below the root ("Contents/Key"), in order.
  std::map<std::string, std::vector<std::string>> elements;
  /// The service's name for what is wrong, or else the status. Empty if all is well.
  std::string error;

  /// Each is empty if there is none.
  std::string header(const std::string& name) const;
  std::string text(const std::string& path) const;
};

/// Sends signed requests to one bucket, over connections that it keeps. Thread-safe.
class S3Client {
 public:
  explicit S3Client(BucketSettings settings) : settings_(std::move(settings)) {}

  const BucketSettings& settings() const { return settings_; }

  /// Tries again after whatever may pass, and throws a Problem (Unavailable) if it does not. Any other error
  /// is in the reply.
  S3Reply send(const S3Request& request);
  /// The same, but it throws for those too.
  S3Reply require(const S3Request& request);

  Problem refusal(const S3Request& request, const S3Reply& reply) const;
  Problem failure(const S3Request& request, std::string_view why) const;

 private:
  CURLcode attempt(const S3Request& request, S3Reply& reply);

  const BucketSettings settings_;
  curl::Pool pool_;
};

}  // namespace skua::objects
