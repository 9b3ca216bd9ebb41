#include "e2e/minio_server.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "adapters/curl.hpp"
#include "adapters/objects/open.hpp"
#include "core/base/secrets.hpp"
#include "e2e/listeners.hpp"
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

namespace fs = std::filesystem;

/// Where the scripts install it.
fs::path minio_program() { return test::tool_path("minio-2025.01.20/bin/minio"); }

size_t append_body(char* bytes, size_t /*one*/, size_t count, void* text) {
  static_cast<std::string*>(text)->append(bytes, count);
  return count;
}

}  // namespace

MinioServer::MinioServer(Transport transport) : transport_(transport) {
  if (!fs::exists(minio_program())) throw std::runtime_error("`scripts/test --all` installs MinIO");
  if (transport == Transport::Tls) {
    make_certificate(folder_.path() / "both.pem");
    const std::string both = read_file(folder_.path() / "both.pem");
    const size_t key = both.find("-----BEGIN PRIVATE KEY");
    fs::create_directory(folder_.path() / "certs");
    folder_.write("certs/public.crt", both.substr(0, key));
    folder_.write("certs/private.key", both.substr(key));
  }
  start();
  const Reply made = send("PUT", kBucket);
  if (made.status != 200) throw std::runtime_error("MinIO made no bucket: " + made.body);
}

MinioServer::~MinioServer() {
  if (process_ && testing::Test::HasFailure()) fmt::print("MinIO's log:\n{:.4000}\n", process_->output());
}

void MinioServer::start() {
  process_ = std::make_unique<Process>(
      std::vector<std::string>{"server", "--quiet", "--address", fmt::format("127.0.0.1:{}", port_.number()),
                               "--certs-dir", folder_.path() / "certs", folder_.path() / "data"},
      Environment{
          {"MINIO_UPDATE", "off"},
          {"MINIO_BROWSER", "off"},
          // Else it refuses a folder on the system's own disk.
          {"MINIO_CI_CD", "on"},
          {"MINIO_ROOT_USER", kAccessKey},
          {"MINIO_ROOT_PASSWORD", kSecretKey},
          {"MINIO_KMS_SECRET_KEY", fmt::format("{}:{}", kKmsKey, absl::Base64Escape(std::string(32, 'k')))}},
      "", minio_program());
  if (!eventually([&] { return !process_->running() || send("GET", "").status == 200; }) ||
      !process_->running())
    throw std::runtime_error("MinIO did not start:\n" + process_->output());
}

std::string MinioServer::endpoint() const {
  return fmt::format("{}://127.0.0.1:{}", transport_ == Transport::Tls ? "https" : "http", port_.number());
}

std::string MinioServer::certificate() const {
  return transport_ == Transport::Tls ? folder_.path() / "certs/public.crt" : "";
}

Reply MinioServer::send(const std::string& method, const std::string& path) const {
  Reply reply;
  reply.request = method + " " + path;
  const curl::List headers = curl::list_of({"x-amz-content-sha256: " + sha256_hex("")});
  const curl::Handle handle(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  set(CURLOPT_URL, (endpoint() + "/" + path).c_str());
  set(CURLOPT_CUSTOMREQUEST, method.c_str());
  if (method == "PUT") set(CURLOPT_POSTFIELDS, "");
  set(CURLOPT_NOBODY, method == "HEAD" ? 1L : 0L);
  set(CURLOPT_NOPROXY, "*");
  set(CURLOPT_TIMEOUT, 60L);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_AWS_SIGV4, "aws:amz:us-east-1:s3");
  set(CURLOPT_USERNAME, kAccessKey);
  set(CURLOPT_PASSWORD, kSecretKey);
  if (transport_ == Transport::Tls) set(CURLOPT_CAINFO, certificate().c_str());
  set(CURLOPT_WRITEFUNCTION, append_body);
  set(CURLOPT_WRITEDATA, &reply.body);
  long status = 0;
  if (curl_easy_perform(handle.get()) == CURLE_OK)
    curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  reply.status = static_cast<int>(status);
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(handle.get(), CURLH_HEADER, -1, header)) != nullptr;)
    reply.headers[absl::AsciiStrToLower(header->name)] = header->value;
  return reply;
}

void PrintTo(StoreKind kind, std::ostream* out) { *out << (kind == StoreKind::Minio ? "bucket" : "folder"); }

TestStorage::TestStorage(StoreKind kind)
    : minio_(kind == StoreKind::Minio ? std::make_unique<MinioServer>() : nullptr) {}

std::string TestStorage::config(std::string_view more) const {
  const std::string bucket =
      minio_ ? fmt::format(", endpoint: '{}', access_key_id: '{}', secret_access_key: '{}'",
                           minio_->endpoint(), MinioServer::kAccessKey, MinioServer::kSecretKey)
             : "";
  return fmt::format("storage: {{url: '{}'{}{}{}}}\n", address(), bucket, more.empty() ? "" : ", ", more);
}

std::string TestStorage::address(std::string_view place) const {
  return minio_ ? fmt::format("s3://{}/{}", MinioServer::kBucket, place)
                : "file://" + (folder_.path() / "places" / place).string();
}

ObjectStorePtr TestStorage::objects(std::string_view place) const {
  config::StorageSettings settings = config::parse_settings(config(), "the test's config").storage;
  settings.url = address(place);
  return objects::open_stores(settings, folder_.path() / random_hex(8), [] { return false; }).own;
}

Reply download(const std::string& url, const std::vector<std::string>& headers, std::string_view method) {
  const size_t path = url.find('/', url.find("//") + 2);
  return Client(url.substr(0, path), "").send(method, url.substr(path), {}, headers);
}

}  // namespace skua::e2e
