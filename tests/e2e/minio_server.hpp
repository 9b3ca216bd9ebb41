#pragma once

// Object storage for tests. One whose full name starts with "Minio" runs only under `scripts/test --all`.
//
//   using Feeds = OnEachStore;                  // Or derive from it.
//   SKUA_ON_EACH_STORE(Feeds);                  // Folder/Feeds.* and Minio/Feeds.*
//   TEST_P(Feeds, AreStored) {
//     Server server(storage.config() + "jobs: {feeds.delta: {every: 1s}}");
//     EXPECT_THAT(storage.objects()->list_all("feeds/"), testing::SizeIs(1));
//   }

#include "core/ports/object_store.hpp"
#include "e2e/harness.hpp"

namespace skua::e2e {

/// A real MinIO on loopback, with one empty bucket.
class MinioServer {
 public:
  static constexpr const char* kAccessKey = "skua-tests";
  static constexpr const char* kSecretKey = "secret/of+the-tests";
  static constexpr const char* kBucket = "skua";
  static constexpr const char* kKmsKey = "key-of-the-tests";

  enum class Transport : uint8_t { Plain, Tls };

  explicit MinioServer(Transport transport = Transport::Plain);
  MinioServer(const MinioServer&) = delete;
  MinioServer& operator=(const MinioServer&) = delete;
  ~MinioServer();

  /// It keeps its port and its objects.
  void start();
  void stop() { process_.reset(); }

  std::string endpoint() const;
  /// Signed by itself. Empty without TLS.
  std::string certificate() const;
  /// A request with no body, which libcurl signs. The path starts with the bucket's name.
  Reply send(const std::string& method, const std::string& path) const;

 private:
  Transport transport_;
  TempDir folder_;
  ReservedPort port_;
  std::unique_ptr<Process> process_;
};

enum class StoreKind : uint8_t { Folder, Minio };
void PrintTo(StoreKind kind, std::ostream* out);

/// An empty folder or bucket. It must outlive the server that uses it.
class TestStorage {
 public:
  explicit TestStorage(StoreKind kind);

  /// A line of YAML that makes address("own") the server's store. `more` are further keys: "url_age: 2s".
  std::string config(std::string_view more = {}) const;
  /// The file:// or s3:// address of a place in it.
  std::string address(std::string_view place = "own") const;
  /// The objects in that place.
  ObjectStorePtr objects(std::string_view place = "own") const;
  /// nullptr for a folder.
  MinioServer* minio() const { return minio_.get(); }

 private:
  TempDir folder_;
  std::unique_ptr<MinioServer> minio_;
};

/// With a server for a base class too, put this first: `class Feeds : public WithStorage, public
/// CatalogTest`, and construct `CatalogTest(storage.config())`.
class WithStorage : public testing::WithParamInterface<StoreKind> {
 protected:
  TestStorage storage{GetParam()};
};

class OnEachStore : public WithStorage, public testing::Test {};

#define SKUA_ON_EACH_STORE(Suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(Folder, Suite, testing::Values(e2e::StoreKind::Folder)); \
  INSTANTIATE_TEST_SUITE_P(Minio, Suite, testing::Values(e2e::StoreKind::Minio))

/// Requests an absolute URL, such as a signed one, with no token.
Reply download(const std::string& url, const std::vector<std::string>& headers = {},
               std::string_view method = "GET");

}  // namespace skua::e2e
