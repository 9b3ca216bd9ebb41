#include "adapters/objects/bucket.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>

#include "adapters/disk.hpp"
#include "adapters/objects/folder.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"
#include "core/base/url.hpp"

namespace skua::objects {
namespace {

using ClientPtr = std::shared_ptr<S3Client>;

/// An upload has at most 10,000 parts, of at most 5 GiB. So that any object fits, they double every 1,000.
constexpr size_t kPartsOfOneSize = 1000;
constexpr size_t kMaxPartBytes = size_t{5} << 30;
/// Tells an upload's object from an earlier one.
constexpr const char* kUploadHeader = "x-amz-meta-skua-upload";

std::string bare_etag(const std::string& etag) { return absl::StrReplaceAll(etag, {{"\"", ""}}); }

class Reader final : public ObjectReader {
 public:
  Reader(ClientPtr client, std::string whole_key, ObjectInfo info)
      : client_(std::move(client)), whole_key_(std::move(whole_key)), info_(std::move(info)) {}

  const ObjectInfo& info() const override { return info_; }

  std::string read(ByteRange range) override {
    range = clipped(range, info_.size);
    if (range.length == 0) return {};
    const S3Request request{
        .method = "GET",
        .key = whole_key_,
        .headers = {{"if-match", fmt::format("\"{}\"", info_.etag)},
                    {"range", fmt::format("bytes={}-{}", range.offset, range.offset + range.length - 1)}},
        .content_bytes = range.length};
    S3Reply reply = client_->send(request);
    if (reply.error == "NoSuchKey") refuse_missing(info_.key);
    if (reply.status == 412 || reply.status == 416) refuse_changed(info_.key);
    if (!reply.error.empty()) throw client_->refusal(request, reply);
    if (bare_etag(reply.header("etag")) != info_.etag) refuse_changed(info_.key);
    if (reply.body.size() != range.length) throw client_->failure(request, "it did not give the range");
    return std::move(reply.body);
  }

 private:
  ClientPtr client_;
  std::string whole_key_;
  ObjectInfo info_;
};

/// Holds one part. An object that fits in it takes one request.
class Writer final : public ObjectWriter {
 public:
  Writer(ClientPtr client, std::string whole_key) : client_(std::move(client)), key_(std::move(whole_key)) {}
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  ~Writer() override {
    if (upload_.empty()) return;
    try {
      client_->require(
          {.method = "DELETE", .key = key_, .query = {{"uploadId", upload_}}, .may_retry = false});
    } catch (const std::exception& error) {
      spdlog::warn("the parts of an unfinished upload may stay in the bucket: {}", error.what());
    }
  }

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      if (part_.size() == part_bytes()) send_part();
      const std::string_view fits = bytes.substr(0, part_bytes() - part_.size());
      if (const size_t needed = part_.size() + fits.size(); needed > part_.capacity()) grow(needed);
      part_ += fits;
      bytes.remove_prefix(fits.size());
    }
  }

  void commit() override {
    if (upload_.empty()) {
      client_->require({"PUT", key_, {}, client_->settings().encryption, part_});
      return;
    }
    send_part();
    const std::string body = fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts_xml_);
    const S3Request request{
        "POST", key_, {{"uploadId", upload_}}, {{"content-type", "application/xml"}}, body};
    const S3Reply reply = client_->send(request);
    // An attempt whose answer was lost may have completed it.
    const bool is_done =
        reply.error.empty() ||
        (reply.error == "NoSuchUpload" && client_->send({"HEAD", key_}).header(kUploadHeader) == mark_);
    if (!is_done) throw client_->refusal(request, reply);
    upload_.clear();
  }

 private:
  size_t part_bytes() const {
    return std::min(client_->settings().part_bytes << (parts_ / kPartsOfOneSize), kMaxPartBytes);
  }

  /// A string left to itself could take twice a part.
  void grow(size_t needed) {
    std::string larger;
    larger.reserve(std::min(needed * 2, part_bytes()));
    larger += part_;
    part_ = std::move(larger);
  }

  void begin_upload() {
    S3Request request{"POST", key_, {{"uploads", ""}}, client_->settings().encryption};
    request.headers[kUploadHeader] = mark_;
    upload_ = client_->require(request).text("UploadId");
    if (upload_.empty()) throw client_->failure(request, "it gave the upload no id");
  }

  void send_part() {
    if (upload_.empty()) begin_upload();
    const std::string number = std::to_string(parts_ + 1);
    const S3Reply reply =
        client_->require({"PUT", key_, {{"partNumber", number}, {"uploadId", upload_}}, {}, part_});
    parts_xml_ +=
        fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number, reply.header("etag"));
    ++parts_;
    part_.clear();
  }

  ClientPtr client_;
  std::string key_;
  std::string mark_ = random_hex(12);
  std::string part_;
  /// Empty unless an upload in parts is under way.
  std::string upload_;
  size_t parts_ = 0;
  std::string parts_xml_;
};

class Bucket final : public ObjectStore {
 public:
  Bucket(BucketSettings settings, std::string prefix, std::filesystem::path scratch)
      : client_(std::make_shared<S3Client>(std::move(settings))),
        prefix_(std::move(prefix)),
        scratch_(std::move(scratch)) {}

  std::unique_ptr<ObjectWriter> create(const std::string& key) override {
    return std::make_unique<Writer>(client_, whole(key));
  }

  std::unique_ptr<ObjectReader> open(const std::string& key) override {
    std::optional<ObjectInfo> info = stat(key);
    if (!info) refuse_missing(key);
    return std::make_unique<Reader>(client_, whole(key), std::move(*info));
  }

  std::optional<ObjectInfo> stat(const std::string& key) override {
    const S3Request request{"HEAD", whole(key)};
    const S3Reply reply = client_->send(request);
    if (reply.error.empty()) {
      is_known_to_exist_ = true;
      return ObjectInfo{key, size_in(request, reply.header("content-length")),
                        curl_getdate(reply.header("last-modified").c_str(), nullptr) * kSecond,
                        bare_etag(reply.header("etag"))};
    }
    if (reply.status == 404 && is_known_to_exist_) return std::nullopt;
    // The answer to a HEAD has no body to name the cause, and a missing bucket looks like a missing object.
    const S3Reply cause = client_->send(
        {.method = "GET", .key = request.key, .headers = {{"range", "bytes=0-0"}}, .content_bytes = 1});
    if (cause.error != "NoSuchKey" && (reply.status != 404 || !cause.error.empty()))
      throw client_->refusal(request, cause.error.empty() ? reply : cause);
    is_known_to_exist_ = true;
    return std::nullopt;
  }

  void remove(const std::string& key) override {
    const S3Request request{"DELETE", whole(key)};
    const S3Reply reply = client_->send(request);
    // Google, unlike Amazon, says so if there is none.
    if (!reply.error.empty() && reply.error != "NoSuchKey") throw client_->refusal(request, reply);
  }

  void list(const std::string& prefix, const std::string& after,
            const std::function<bool(const ObjectInfo&)>& visit) override {
    S3Request request{
        "GET", "", {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", prefix_ + prefix}}};
    // MinIO takes no start outside the prefix.
    if (after > prefix && !after.starts_with(prefix)) return;
    if (!after.empty() && after >= prefix) request.query["start-after"] = prefix_ + after;
    for (;;) {
      S3Reply page = client_->require(request);
      if (!std::ranges::all_of(objects_in(request, page), std::cref(visit))) return;
      if (page.text("IsTruncated") != "true") return;
      const std::string token = page.text("NextContinuationToken");
      if (token.empty() || std::exchange(request.query["continuation-token"], token) == token)
        throw client_->failure(request, "its listing does not go on");
      request.query.erase("start-after");
    }
  }

  LocalFile fetch(const std::string& key) override {
    LocalFile path = scratch_file(key);
    const Descriptor file(*path, O_WRONLY | O_CREAT | O_EXCL);
    stream(key, [&](std::string_view bytes) { file.write(bytes); });
    return path;
  }

  LocalFile scratch_file(std::string_view name) override { return temporary_file(scratch_, name); }

  std::optional<std::string> presign(const std::string& key, Micros now, Micros lifetime) override {
    if (lifetime < kSecond || lifetime > 7 * kDay)
      throw invalid("lifetime", "a presigned URL lasts from a second to 7 days");
    const BucketSettings& settings = client_->settings();
    const BucketUrl& url = settings.public_url;
    return fmt::format(
        "{}://{}{}", url.scheme, url.host,
        presigned_target(settings.identity, {url.host, url.path + percent_encode_path(whole(key))}, now,
                         lifetime));
  }

 private:
  std::string whole(const std::string& key) const {
    check_object_key(key);
    if (!is_utf8(key)) throw invalid("key", quoted(key) + " cannot name an object: it is not UTF-8");
    return prefix_ + key;
  }

  uint64_t size_in(const S3Request& request, const std::string& text) const {
    uint64_t size = 0;
    if (!absl::SimpleAtoi(text, &size)) throw client_->failure(request, "it gave no size");
    return size;
  }

  std::vector<ObjectInfo> objects_in(const S3Request& request, S3Reply& page) const {
    const std::vector<std::string>& keys = page.elements["Contents/Key"];
    const std::vector<std::string>& sizes = page.elements["Contents/Size"];
    const std::vector<std::string>& times = page.elements["Contents/LastModified"];
    const std::vector<std::string>& etags = page.elements["Contents/ETag"];
    if (page.text("IsTruncated").empty() || sizes.size() != keys.size() || times.size() != keys.size() ||
        etags.size() != keys.size())
      throw client_->failure(request, "its answer is no listing; check storage.endpoint");
    const bool is_escaped = page.text("EncodingType") == "url";
    std::vector<ObjectInfo> objects;
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::string key =
          is_escaped ? percent_decode(absl::StrReplaceAll(keys[i], {{"+", " "}})) : keys[i];
      // The services' consoles make an empty object to stand for a folder.
      if (key.ends_with('/') || !key.starts_with(prefix_)) continue;
      objects.push_back({key.substr(prefix_.size()), size_in(request, sizes[i]),
                         to_micros(parse_datetime(times[i]).value_or(Decimal())), bare_etag(etags[i])});
    }
    return objects;
  }

  ClientPtr client_;
  std::string prefix_;
  std::filesystem::path scratch_;
  std::atomic<bool> is_known_to_exist_ = false;
};

}  // namespace

ObjectStorePtr open_bucket(BucketSettings settings, std::string prefix, std::filesystem::path scratch) {
  return std::make_shared<Bucket>(std::move(settings), std::move(prefix), std::move(scratch));
}

}  // namespace skua::objects
