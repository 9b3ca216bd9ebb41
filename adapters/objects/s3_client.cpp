#include "adapters/objects/s3_client.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <expat.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "core/base/sleep.hpp"
#include "core/base/text.hpp"
#include "core/base/url.hpp"
#include "core/jobs/retry.hpp"

namespace skua::objects {
namespace {

using Steady = std::chrono::steady_clock;
using std::chrono::microseconds;

/// Well above a listing of 1,000 keys of the greatest length.
constexpr size_t kMaxXmlBytes = size_t{16} << 20;
constexpr long kBufferBytes = 512 << 10;
/// How long a transfer may stand still once the server is stopping.
constexpr Micros kLastPatience = kSecond;

/// Fills in a reply's elements.
class XmlTexts {
 public:
  explicit XmlTexts(S3Reply& reply) : reply_(reply) {}

  /// Gives the root's name, or nothing unless the body is a whole document.
  std::string parse() {
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate(nullptr),
                                                                              XML_ParserFree);
    XML_SetUserData(parser.get(), this);
    XML_SetElementHandler(parser.get(), on_start, on_end);
    XML_SetCharacterDataHandler(parser.get(), [](void* self, const char* text, int size) {
      static_cast<XmlTexts*>(self)->text_.append(text, size);
    });
    // Spaces keep the connection open while an upload is completed.
    const absl::string_view xml = absl::StripLeadingAsciiWhitespace(reply_.body);
    return XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), 1) == XML_STATUS_OK ? root_ : "";
  }

 private:
  static void on_start(void* data, const char* name, const char** /*attributes*/) {
    XmlTexts& self = *static_cast<XmlTexts*>(data);
    self.text_.clear();
    if (++self.depth_ == 1) self.root_ = name;
    if (self.depth_ == 2) self.outer_ = name;
  }

  static void on_end(void* data, const char* name) {
    XmlTexts& self = *static_cast<XmlTexts*>(data);
    if (self.depth_ == 2) self.reply_.elements[name].push_back(self.text_);
    if (self.depth_ == 3) self.reply_.elements[self.outer_ + "/" + name].push_back(self.text_);
    --self.depth_;
  }

  S3Reply& reply_;
  size_t depth_ = 0;
  std::string root_;
  std::string outer_;
  std::string text_;
};

/// Amazon may answer 200 first and fail afterwards, with the error in the body.
void find_error(const S3Request& request, S3Reply& reply) {
  const bool is_good = reply.status / 100 == 2;
  if (is_good && request.content_bytes > 0) return;
  const std::string root = XmlTexts(reply).parse();
  if (root == "Error") reply.error = reply.text("Code");
  if (reply.error.empty() && (!is_good || root == "Error")) reply.error = std::to_string(reply.status);
  // A listing that breaks off between two objects would pass for a shorter one.
  const bool needs_document = request.method == "POST" || reply.elements.contains("IsTruncated");
  if (reply.error.empty() && root.empty() && needs_document) reply.error = "IncompleteReply";
}

bool may_pass(const S3Reply& reply) {
  // These come with 400 or 409.
  constexpr std::array<std::string_view, 4> kPassing{"RequestTimeout", "OperationAborted",
                                                     "ThrottlingException", "KMS.ThrottlingException"};
  return reply.status == 408 || reply.status == 429 || (reply.status >= 500 && reply.status != 501) ||
         std::ranges::count(kPassing, reply.error) > 0 || (reply.status == 200 && !reply.error.empty());
}

bool may_pass(CURLcode code) {
  return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE &&
         code != CURLE_WRITE_ERROR;
}

std::string_view cause_of(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return "its TLS certificate is not trusted, or is for another name; storage.ca_file names a private CA";
    case CURLE_SSL_CACERT_BADFILE: return "storage.ca_file holds no certificate that can be read";
    case CURLE_ABORTED_BY_CALLBACK: return "the transfer stood still";
    case CURLE_WRITE_ERROR: return "the answer is longer than what was asked for";
    default: return curl_easy_strerror(code);
  }
}

std::string advice(const S3Reply& reply, const Identity& identity) {
  const std::string& error = reply.error;
  std::string region = reply.header("x-amz-bucket-region");
  if (region.empty()) region = reply.text("Region");
  if (!region.empty() && region != identity.region && reply.status < 403)
    return "; set storage.region to " + quoted(region);
  if (error == "InvalidAccessKeyId") return "; check storage.access_key_id, or AWS_ACCESS_KEY_ID";
  if (error == "SignatureDoesNotMatch") return "; check storage.secret_access_key, or AWS_SECRET_ACCESS_KEY";
  if (error == "RequestTimeTooSkewed") return "; check this machine's clock";
  return error == "NoSuchBucket" ? "; create the bucket, or check its name" : "";
}

/// What libcurl's callbacks share during one request.
struct Transfer {
  const BucketSettings& settings;
  std::string& body;
  size_t most_bytes;
  curl_off_t moved = 0;
  Steady::time_point moved_at = Steady::now();

  static size_t on_bytes(char* bytes, size_t /*one*/, size_t count, void* data) {
    const Transfer& self = *static_cast<Transfer*>(data);
    if (self.body.size() + count > self.most_bytes) return 0;
    self.body.append(bytes, count);
    return count;
  }

  /// libcurl calls it at least once a second, also while it connects.
  static int on_progress(void* data, curl_off_t /*to_get*/, curl_off_t got, curl_off_t /*to_send*/,
                         curl_off_t sent) {
    Transfer& self = *static_cast<Transfer*>(data);
    if (std::exchange(self.moved, got + sent) != got + sent) self.moved_at = Steady::now();
    const Micros patience = self.settings.stopping() ? kLastPatience : self.settings.timeout;
    return Steady::now() - self.moved_at > microseconds(patience) ? 1 : 0;
  }
};

}  // namespace

std::string S3Reply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string S3Reply::text(const std::string& path) const {
  const auto found = elements.find(path);
  return found == elements.end() ? "" : found->second.front();
}

S3Reply S3Client::send(const S3Request& request) {
  for (uint32_t failures = 1;; ++failures) {
    S3Reply reply;
    const CURLcode code = attempt(request, reply);
    if (code == CURLE_OK) {
      find_error(request, reply);
      if (!may_pass(reply)) return reply;
    }
    if (request.may_retry && may_pass(code) && failures <= settings_.retries &&
        sleep_unless(settings_.stopping, retry_pause(failures)))
      continue;
    throw code == CURLE_OK ? refusal(request, reply) : failure(request, cause_of(code));
  }
}

S3Reply S3Client::require(const S3Request& request) {
  S3Reply reply = send(request);
  if (!reply.error.empty()) throw refusal(request, reply);
  return reply;
}

Problem S3Client::refusal(const S3Request& request, const S3Reply& reply) const {
  const Identity& identity = settings_.identity;
  const std::string message = reply.text("Message");
  // The rest of an error's document repeats the request, with its token.
  const std::string said = absl::StrReplaceAll(
      message.empty() ? reply.error : fmt::format("{} ({})", reply.error, message),
      {{identity.secret_access_key, "..."}, {identity.session_token, "..."}, {"\n", " "}, {"\r", " "}});
  Problem problem = failure(
      request, fmt::format("it answered {}{}", repair_utf8(said.substr(0, 300)), advice(reply, identity)));
  return reply.status == 507 ? Problem(Fault::DiskFull, problem.code(), problem.what()) : problem;
}

Problem S3Client::failure(const S3Request& request, std::string_view why) const {
  const std::string_view method = request.method;
  const std::string_view verb = request.key.empty()                   ? "list"
                                : method == "GET" || method == "HEAD" ? "read"
                                : method == "DELETE"                  ? "remove"
                                                                      : "write";
  return {
      Fault::Unavailable, "storage",
      fmt::format("cannot {} {}/{} at {}: {}", verb, settings_.name, request.key, settings_.url.host, why)};
}

CURLcode S3Client::attempt(const S3Request& request, S3Reply& reply) {
  const BucketUrl& bucket = settings_.url;
  const Resource resource{bucket.host, bucket.path + percent_encode_path(request.key), request.query};
  const bool has_body = request.method == "PUT" || request.method == "POST";
  Fields headers = request.headers;
  if (has_body) headers.emplace("content-type", "application/octet-stream");
  std::vector<std::string> lines;
  for (const auto& [name, value] :
       signed_headers(settings_.identity, request.method, resource, headers, request.body, system_time()))
    lines.push_back(fmt::format("{}: {}", name, value));
  // Else Google unpacks an object that is stored with that encoding, and ignores the range.
  if (settings_.is_google && !request.key.empty() && (request.method == "HEAD" || request.content_bytes > 0))
    lines.emplace_back("accept-encoding: gzip");
  const curl::List list = curl::list_of(lines);
  const std::string url = fmt::format("{}://{}{}", bucket.scheme, bucket.host, resource.target());
  reply.body.reserve(request.content_bytes);
  Transfer transfer{settings_, reply.body, std::max(request.content_bytes, kMaxXmlBytes)};

  curl::Handle handle = pool_.take();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  curl::aim(handle.get(), url);
  set(CURLOPT_CUSTOMREQUEST, std::string(request.method).c_str());
  set(CURLOPT_HTTPHEADER, list.get());
  set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
  if (has_body) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  set(CURLOPT_BUFFERSIZE, kBufferBytes);
  set(CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  if (!settings_.ca_file.empty()) set(CURLOPT_CAINFO, settings_.ca_file.c_str());
  set(CURLOPT_WRITEFUNCTION, Transfer::on_bytes);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_XFERINFOFUNCTION, Transfer::on_progress);
  set(CURLOPT_XFERINFODATA, &transfer);
  set(CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(handle.get());
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(handle.get(), CURLH_HEADER, -1, header)) != nullptr;)
    reply.headers[absl::AsciiStrToLower(header->name)] = header->value;
  pool_.give_back(std::move(handle));
  return code;
}

}  // namespace skua::objects
