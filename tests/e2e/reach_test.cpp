// A site's admin cannot make the server read a file, or call an address, that the config does not give that
// site. sql_test.cpp does the same for the text of a query.

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "adapters/objects/open.hpp"
#include "core/base/problem.hpp"
#include "e2e/listeners.hpp"
#include "e2e/partners.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// A folder and a listener that are not the site's. Each knows whether it has been touched.
class OffLimits {
 public:
  OffLimits() { inotify_add_watch(watch_, folder_.path().c_str(), IN_ALL_EVENTS); }
  OffLimits(const OffLimits&) = delete;
  OffLimits& operator=(const OffLimits&) = delete;
  ~OffLimits() { close(watch_); }

  std::string folder() const { return folder_.path(); }
  const std::string& file() const { return file_; }
  const std::string& host() const { return listener_.address(); }
  std::string url() const { return "http://" + host(); }

  /// Whether the folder, or a file in it, was opened or changed since the last call.
  bool was_opened() const {
    std::array<char, 1 << 16> events{};
    return read(watch_, events.data(), events.size()) > 0;
  }
  bool was_called() const { return !listener_.entries().empty(); }

 private:
  TempDir folder_;
  std::string file_ = folder_.write("theirs.csv", "id,name,type\ntheirs,confidential,click\n");
  int watch_ = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  Listener listener_{[this](Peer& /*peer*/) { listener_.record("called"); }};
};

/// The config gives each site `HOMES/SITE/in`, and a prefix in a bucket. The bucket's service and the webhook
/// redirect every request, but for the listing that a test may set.
struct ReachSetting {
  std::string answer(const Gateway::Request& request) {
    const std::lock_guard lock(mutex);
    targets.push_back(request.target);
    if (!listing.empty() && request.target.find("list-type") != std::string::npos)
      return http_reply(200, listing);
    return http_reply(307, "", "Location: " + outside.url() + "/\r\n");
  }

  std::string config() const {
    return fmt::format(
        "dataflows: {{settle: 1ms, sources: ['{0}/{{site}}/in', 's3://feeds/{{site}}']}}\n"
        "storage: {{endpoint: '{1}', access_key_id: id, secret_access_key: key, retries: 0}}\n"
        "alerts: {{slack_webhook: '{2}'}}\n",
        homes.path().string(), service.url(), webhook.url());
  }

  OffLimits outside;
  TempDir homes;
  std::mutex mutex;
  std::vector<std::string> targets;
  std::string listing;
  Gateway service{[this](const Gateway::Request& request) { return answer(request); }, {}};
  Gateway webhook{
      [this](const auto& /*request*/) { return http_reply(307, "", "Location: " + outside.url() + "/\r\n"); },
      {}};
};

class Reach : protected ReachSetting, public CatalogTest {
 protected:
  Reach() : CatalogTest(config()) { std::filesystem::create_directories(own); }

  void TearDown() override {
    EXPECT_FALSE(outside.was_opened());
    EXPECT_FALSE(outside.was_called());
  }

  Reply define(const Client& client, const std::string& source, std::string_view target = kItems) const {
    return client.put(flow, fmt::format(R"({{"source": {}, "target": {}}})", json_string(source), target));
  }
  Reply run() const { return admin.post(flow + "/runs"); }
  Doc ids() const { return Doc(site.items("product")).pluck("id"); }

  static constexpr std::string_view kItems = R"({"itemType": "product"})";
  const std::string flow = site.path("dataflows", "in");
  const std::filesystem::path own = homes.path() / "default/in";
  const Client admin = server.as(site.make_key(R"(["admin"])"));
};

TEST_F(Reach, OnlyTheOperatorNamesAFolderOutsideTheSitesOwn) {
  const std::string home = homes.path() / "default";
  for (const std::string_view target : {kItems, std::string_view(R"("signals")")}) {
    for (const std::string& source :
         {outside.folder(), "file://" + outside.folder(), homes.path().string(), home, home + "/inside",
          home + "s/in", (server.data() / "sites").string()})
      EXPECT_EQ(define(admin, source, target), 403) << source;
    for (const std::string& source : {own.string() + "/../../../.." + outside.folder(),
                                      ".." + outside.folder(), own.string() + std::string(1, '\0') + "/x",
                                      outside.url(), "file://" + outside.host() + own.string()})
      EXPECT_EQ(define(admin, source, target), 400) << source;
  }
  for (const auto& source : {server.data(), server.data() / "sites", server.folder().path()})
    EXPECT_EQ(define(server, source), 403) << source;
  EXPECT_FALSE(outside.was_opened());

  define(server, outside.folder()).ok();
  ASSERT_TRUE(eventually([&] { return admin.get(flow)["state"].str() == "done"; }));
  EXPECT_EQ(ids(), R"(["theirs"])");
  EXPECT_TRUE(outside.was_opened());
  EXPECT_EQ(define(admin, outside.folder()), 403) << "nor may it take over the operator's dataflow";
}

TEST_F(Reach, ByDefaultThereIsNoSourceAndARunHeedsTheConfigOfItsTime) {
  define(admin, own).ok();
  server.folder().write("skua.yaml", absl::StrReplaceAll(config(), {{"dataflows:", "#"}}));
  server.post("/control/v1/reload").ok();
  EXPECT_THAT(run().body, HasSubstr("dataflows.sources"));
  EXPECT_EQ(define(admin, own), 403);
}

TEST_F(Reach, NoLinkLeadsOutOfTheSitesFolder) {
  std::filesystem::create_directory_symlink(outside.folder(), own / "folder");
  std::filesystem::create_symlink(outside.file(), own / "file.csv");
  homes.write("default/in/ours.csv", "id\nours\n");
  EXPECT_EQ(define(admin, own / "folder"), 403);
  define(admin, own).ok();
  ASSERT_TRUE(eventually([&] { return admin.get(flow)["state"].str() == "done"; }));

  std::filesystem::remove_all(own);
  std::filesystem::create_directory_symlink(outside.folder(), own);
  EXPECT_THAT(run().body, HasSubstr("dataflows.sources"));
  EXPECT_EQ(define(admin, own), 403);
  EXPECT_EQ(ids(), R"(["ours"])");
}

TEST_F(Reach, NorDoesOneThatIsMadeAfterTheCheck) {
  const TempDir data;
  const ObjectStorePtr source = objects::open_stores({}, data.path(), [] { return false; }).open(own);
  homes.write("default/in/theirs.csv", "ours");
  EXPECT_EQ(source->get("theirs.csv"), "ours");
  std::filesystem::remove_all(own);
  std::filesystem::create_directory_symlink(outside.folder(), own);
  EXPECT_THROW(source->get("theirs.csv"), Problem);
}

TEST_F(Reach, ABucketIsAskedOnlyAtItsEndpointAndBelowTheSitesPrefix) {
  for (const std::string& source : std::vector<std::string>{
           "s3://feeds", "s3://feeds/other", "s3://feeds/defaults", "s3://feeds/default%2F..%2Fother",
           "gs://feeds/default", "s3://" + outside.host() + "/feeds/default",
           "s3://feeds@" + outside.host() + "/default"})
    EXPECT_EQ(define(admin, source), 403) << source;
  EXPECT_EQ(define(admin, "s3://feeds/default/../other"), 400);

  for (const char* source : {"s3://feeds/default/%2e%2e/other", "s3://feeds/default/x&prefix=other/?#"}) {
    define(admin, source).ok();
    EXPECT_THAT(run().body, HasSubstr("it answered 307")) << source;
  }
  {
    const std::lock_guard lock(mutex);
    listing =
        "<ListBucketResult><IsTruncated>false</IsTruncated><Contents><Key>default/a/../../other/b.csv</Key>"
        "<Size>9</Size><ETag>e</ETag><LastModified>2020-01-01T00:00:00.000Z</LastModified></Contents>"
        "</ListBucketResult>";
  }
  define(admin, "s3://feeds/default").ok();
  EXPECT_EQ(run()["files"], "0");
  const std::lock_guard lock(mutex);
  EXPECT_THAT(targets, testing::Each(testing::MatchesRegex(
                           R"(/feeds/\?encoding-type=url&list-type=2&prefix=default%2F[^&]*)")));
}

TEST_F(Reach, AFileNamesNoOtherFileAndNoAddress) {
  const auto import = [&](const std::string& file, const std::string& query = {}) {
    const Reply reply = admin.post(site.path("imports", {}, query), file);
    EXPECT_THAT(reply.status, testing::AnyOf(200, 400)) << reply;
    EXPECT_THAT(reply.body, Not(HasSubstr("confidential")));
    return reply;
  };
  for (const std::string& place : {outside.file(), outside.url()}) {
    for (const char* type :
         {"SYSTEM '{0}'", "[<!ENTITY e SYSTEM '{0}'>]", "[<!ENTITY % p SYSTEM '{0}'> %p;]"}) {
      import(
          fmt::format("<?xml version='1.0'?><!DOCTYPE rss {}><rss><channel><item><id>x</id><title>&e;</title>"
                      "</item></channel></rss>",
                      fmt::format(fmt::runtime(type), place)));
    }
    EXPECT_EQ(import("id\nnamed\n", "name=" + escape(place)), 200);
    EXPECT_EQ(import("id\n1\n", "options=" + escape(fmt::format(R"({{"encoding": "{}"}})", place))), 400);
    EXPECT_EQ(import(fmt::format("id,image_url,link_url\nlinked,{0},{0}\n", place)), 200);
  }

  // An archive with a link to the file, and a member that would replace it.
  const std::string archive = homes.path() / "a.zip";
  constexpr const char* kZip = R"(import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as out:
    link = zipfile.ZipInfo("link.csv")
    link.external_attr = 0o120777 << 16
    out.writestr(link, sys.argv[2])
    out.writestr("../../../../../.." + sys.argv[2], "id\nzipped\n"))";
  ASSERT_EQ(Process({"python3", "-c", kZip, archive, outside.file()}, {}, {}, "/usr/bin/env").wait().status,
            0);
  import(read_file(archive));
  EXPECT_THAT(Doc(site.items("product")).json(), Not(HasSubstr("confidential")));
}

TEST_F(Reach, NorDoesAMappingOrAJobOfSql) {
  for (const std::string& zone : {outside.file(), "file:" + outside.file(), "../../.." + outside.file()}) {
    const std::string rule = fmt::format(R"(zone_date_to_zone("2027-01-01T00:00:00Z", "{}"))", zone);
    admin
        .put(site.path("mappings", "m"),
             fmt::format(
                 R"({{"mappings": [{{"sourceType": "EXPRESSION", "source": {}, "destination": "name"}}]}})",
                 json_string(rule)))
        .ok();
    EXPECT_THAT(site.put("product", R"({"id": "A"})", "mapping=m").body, HasSubstr("is not a time zone"));
  }
  for (const std::string& sql : {"FROM '" + outside.file() + "'", "FROM read_csv('" + outside.url() + "')",
                                 "COPY (SELECT 1) TO '" + outside.file() + "'"}) {
    const Reply reply =
        admin.put(site.path("signals", "jobs/j"), fmt::format(R"({{"sql": {}}})", json_string(sql)));
    EXPECT_EQ(reply.json()["code"], R"("sql_refused")") << reply;
  }
}

TEST_F(Reach, PartnersAndAlertsTakeNoAddressAndNoRedirectIsFollowed) {
  const std::string url = json_string(outside.url());
  for (const char* member : {"url", "webhook", "destination"})
    EXPECT_EQ(admin.put(site.path("partners", "p"), fmt::format(R"({{"{}": {}}})", member, url)), 400);
  site.put("product", fmt::format(R"({{"id": "A", "price": 1, "image_url": {0}, "link_url": {0}}})", url))
      .ok();
  admin.put(site.path("partners", "p"), R"({"categories": ["*"], "format": "merchant"})").ok();
  const std::vector<std::string> host{"Host: " + outside.host()};
  EXPECT_THAT(admin.send("GET", site.path("feeds", "products", "partner=p"), {}, host)["files"].children(),
              Not(IsEmpty()));
  for (const char* job : {"feeds.snapshot", "feeds.delta", "quality.check", "quality.reconcile"})
    admin.send("POST", site.path("control", fmt::format("jobs/{}/run", job)), {}, host).ok();
  EXPECT_EQ(server.post(site.path("alerts", "test"))["channels"].pluck("error"),
            R"(["the webhook answered 307"])");
}

}  // namespace
}  // namespace skua::e2e
