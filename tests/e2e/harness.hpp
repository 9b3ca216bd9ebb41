#pragma once

// Drives the built program as a user would. Whatever goes wrong throws, which fails the test with the cause.
//
//   TEST_F(Shop, FindsWhatWasPut) {                       // using Shop = CatalogTest;
//     site.put("product", R"({"id": "A1", "price": 12.50})", "wait=find").ok();
//     EXPECT_EQ(site.view("product", "A1")["price"], "12.5");
//     EXPECT_EQ(site.find("filter=" + escape("price:[10 TO *]"))["docs"].pluck("id"), R"(["A1"])");
//   }

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "e2e/client.hpp"
#include "e2e/process.hpp"
#include "support/doc.hpp"

namespace skua::e2e {

inline constexpr const char* kAdminToken = "the-admin-token-of-the-tests";

/// Waits until the server that was just started on that data folder is healthy, and gives its URL.
std::string await_server(Process& process, const std::filesystem::path& data);

/// A `skua serve` of its own, on a free port and a fresh data folder. As a Client it has the admin token.
class Server : public Client {
 public:
  /// Starts it, with this YAML config, and waits until it is healthy.
  explicit Server(std::string config = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Stops it. The server's log is printed if the test has failed.
  ~Server();

  void start();
  /// Sends SIGTERM, and fails the test unless the exit status is 0.
  void stop();
  /// Sends SIGKILL.
  void kill();
  void restart();
  void crash_and_restart();
  /// Takes effect at the next start.
  void set_config(std::string config) { config_ = std::move(config); }

  /// A folder for the test's own files. It goes with the server.
  const TempDir& folder() const { return folder_; }
  std::filesystem::path data() const { return folder_.path() / "data"; }
  Process& process() { return *process_; }

  /// Runs `skua ARGUMENTS` against this server. `environment` adds to SKUA_URL and SKUA_TOKEN, or replaces
  /// them.
  Outcome cli(const std::vector<std::string>& arguments, Environment environment = {}) const;

 private:
  TempDir folder_;
  std::string config_;
  std::unique_ptr<Process> process_;
};

/// The ids of what Site::make_catalog made.
struct Catalog {
  std::string product_collection;
  std::string category_collection;
  std::string content_collection;
  std::string region_collection;
  std::string products;
  std::string places;
};

/// One site's API. A `query` is a query string, already escaped. Calls that give no Reply insist on 200.
class Site {
 public:
  explicit Site(const Client& client, std::string name = "default")
      : client_(client), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  const Client& client() const { return client_; }
  /// The same site, with another token.
  Site as(std::string token) const { return Site(client_.as(std::move(token)), name_); }
  /// `/SERVICE/v1/SITE` and the rest.
  std::string path(std::string_view service, std::string_view rest = {}, std::string_view query = {}) const;
  std::string collections(std::string_view rest = {}) const;
  std::string snapshots(std::string_view rest = {}) const;

  /// Publishes a collection with these definitions, a JSON object by name, and gives its id.
  std::string make_collection(std::string_view item_type, std::string_view definitions = "{}") const;
  /// Creates a product snapshot on the catalog's collections, and gives its id.
  std::string make_snapshot(const Catalog& catalog, std::string_view from = {}) const;
  /// Completes a snapshot and activates it.
  void go_live(const std::string& snapshot, std::string_view query = {}) const;
  /// Makes an active product snapshot with no items, and an active place snapshot with these regions.
  Catalog make_catalog(std::string_view product_definitions = "{}",
                       const std::vector<std::string>& regions = {"north", "south"}) const;
  /// Makes a long-lived key. `scopes` and `properties` are JSON arrays.
  std::string make_key(std::string_view scopes, std::string_view properties = {}) const;

  /// Posts an action, such as `complete`, to a snapshot.
  Reply act(const std::string& snapshot, std::string_view action, std::string_view query = {}) const;

  Reply put(std::string_view item_type, std::string_view body, std::string_view query = {}) const;
  Reply patch(std::string_view item_type, std::string_view body, std::string_view query = {}) const;
  Reply remove(std::string_view item_type, std::string_view id, std::string_view query = {}) const;

  Reply view(std::string_view item_type, std::string_view id, std::string_view query = {}) const;
  /// Every item, over all pages.
  std::vector<Doc> items(std::string_view item_type, std::string_view query = {}) const;
  int64_t count(std::string_view item_type, std::string_view query = {}) const;
  Reply find(std::string_view query = {}) const;
  /// The ids of a search's docs, in order, as a JSON array.
  Doc find_ids(std::string_view query = {}) const;

  /// The cursor at the end of the delta stream.
  std::string delta_cursor(std::string_view query = {}) const;
  /// Every delta after the cursor, which moves past them. An empty one starts at the oldest.
  std::vector<Doc> deltas(std::string& cursor, std::string_view query = {}) const;

 private:
  Client client_;
  std::string name_;
};

/// JSON Lines of the items `p<first>` to just before `p<end>`, each with these members too.
std::string products(int first, int end, std::string_view members = R"("price": 1)");

/// The tracking id in the reply to a write.
std::string tracking_id(const Reply& reply);

/// Adds a site to the server.
Site make_site(const Client& admin, const std::string& name);

/// A server whose default site has no catalog yet.
class ServerTest : public testing::Test {
 protected:
  explicit ServerTest(std::string config = {}) : server(std::move(config)) {}

  Server server;
  Site site{server};
};

/// A server with an empty, active catalog: the regions `north` and `south`, and the custom product properties
/// colour and size (public facets), cost (a private decimal), serial (an integer), labels (a list of strings)
/// and extra (json).
class CatalogTest : public ServerTest {
 protected:
  explicit CatalogTest(std::string config = {});

  Catalog catalog;
};

/// A file or folder under ../shared/data. Empty if it is not there, and the test should then skip.
std::filesystem::path shared_data(std::string_view name);

}  // namespace skua::e2e
