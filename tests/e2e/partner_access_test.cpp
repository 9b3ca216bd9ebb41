// How a partner is set up and gets its files: the commands, signed URLs, and the local copy.

#include <fmt/format.h>

#include <sstream>

#include "adapters/curl.hpp"
#include "core/base/secrets.hpp"
#include "e2e/minio_server.hpp"
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::vector<Doc> lines_in(const std::filesystem::path& file) {
  std::vector<Doc> lines;
  std::istringstream in(read_file(file));
  for (std::string line; std::getline(in, line);) lines.emplace_back(line);
  return lines;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

class Partners : public CatalogTest {
 protected:
  explicit Partners(std::string config = {}) : CatalogTest(std::move(config)) {
    site.put("category", R"({"id": "shoes", "name": "Shoes"}
                            {"id": "hats", "name": "Hats"})")
        .ok();
    site.put("product",
             R"({"id": "H1", "name": "Cap", "price": 5, "categories": ["hats"]}
                           {"id": "S 1'&", "name": "Boot", "price": 10, "categories": ["shoes"], "cost": 4, )"
             R"("overrides": {"region": {"north": {"properties": {"price": 11}}}}}
                           {"id": "S2", "name": "Clog", "price": 20, "categories": ["shoes"]})",
             "wait=find")
        .ok();
  }

  /// Runs `skua partner ... --json`, which must succeed.
  Doc partner(std::vector<std::string> words) const {
    words.insert(words.begin(), "partner");
    words.emplace_back("--json");
    const Outcome outcome = server.cli(words);
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return Doc(outcome.out);
  }

  Reply token_for(const Doc& credentials) const {
    return server.as("").post("/auth/v1/oauth2/token",
                              fmt::format("grant_type=client_credentials&client_id={}&client_secret={}",
                                          credentials["clientId"].str(), credentials["clientSecret"].str()));
  }

  Doc first_file(const Doc& credentials, const std::string& feed = "products") const {
    return server.as(token_for(credentials)["access_token"].str())
        .get("/feeds/v1/default/" + feed)["files"][0];
  }

  Environment as_partner(const Doc& credentials) const {
    return {{"SKUA_URL", server.url()},
            {"SKUA_CLIENT_ID", credentials["clientId"].str()},
            {"SKUA_CLIENT_SECRET", credentials["clientSecret"].str()}};
  }

  void run_job(const std::string& job) const { server.post("/control/v1/default/jobs/" + job + "/run").ok(); }

  std::filesystem::path copy = server.folder().path() / "copy";
};

using PartnerCommands = Partners;

TEST_F(PartnerCommands, AddPrintsCallsThatWork) {
  const Outcome added = server.cli({"partner", "add", "acme", "--category", "shoes", "--exclude", "S2"});
  ASSERT_EQ(added.status, 0) << added;
  const std::string script = added.out.substr(added.out.find("  export SKUA_URL"));
  const std::string path = test::program_path().parent_path().string() + ":/usr/bin:/bin";
  const Outcome ran = Process({"-e"}, {{"PATH", path}}, script, "/bin/sh").wait();
  ASSERT_EQ(ran.status, 0) << ran;
  EXPECT_THAT(ran.out, AllOf(HasSubstr(R"("name":"Shoes")"), HasSubstr(R"("deltasFrom")"),
                             HasSubstr(R"("next")"), HasSubstr(R"({"items":[{"id":"S 1'&")"),
                             HasSubstr("1 in products.jsonl"), Not(HasSubstr("about:blank"))));
  EXPECT_THAT(server.cli({"partner", "fetches", "acme"}).out,
              AllOf(HasSubstr("realtime"), HasSubstr("download")));
  EXPECT_THAT(server.cli({"partner", "checks", "acme"}).out, HasSubstr("true"));
}

TEST_F(PartnerCommands, ChangeOnlyWhatIsGiven) {
  EXPECT_THAT(server.cli({"partner"}).out, HasSubstr("No partners"));
  const Doc added = partner({"add", "--category", "shoes", "--category", "hats", "acme", "--rate", "500"});
  EXPECT_EQ(added["categories"], R"(["hats", "shoes"])");
  EXPECT_EQ(partner({"set", "acme", "--region", "", "--format", "csv", "--item", "a,b", "--property", "cost"})
                .only({"categories", "regions", "format", "items", "properties", "requestsPerSecond"}),
            R"({"categories": ["hats", "shoes"], "regions": [], "format": "csv", "items": ["a,b"],
                "properties": ["cost"], "requestsPerSecond": 500})");
  EXPECT_THAT(server.cli({"partner", "add", "acme"}).err, HasSubstr("already"));
  EXPECT_THAT(server.cli({"partner", "set", "acmy", "--rate", "1"}).err, HasSubstr("no partner 'acmy'"));
  EXPECT_THAT(server.cli({"partner", "add", "a/b"}).err, HasSubstr("name"));
  EXPECT_THAT(server.cli({"partner", "add", "blind"}).err, HasSubstr("sees nothing"));
  EXPECT_EQ(partner({"list"})["partners"].pluck("name"), R"(["acme", "blind"])");
  EXPECT_THAT(server.cli({"partner", "show", "acme"}).out,
              AllOf(HasSubstr("hats, shoes"), Not(HasSubstr(added["clientSecret"].str()))));

  const Doc rotated = partner({"rotate", "acme"});
  EXPECT_EQ(token_for(added), 401);
  EXPECT_EQ(token_for(rotated), 200);
  EXPECT_EQ(partner({"suspend", "acme"})["suspended"], "true");
  EXPECT_EQ(partner({"resume", "acme"})["suspended"], "false");
  partner({"remove", "acme"});
  EXPECT_EQ(token_for(rotated), 401);
}

TEST_F(PartnerCommands, TakeListsWithCommasAndPointOutUnknownIds) {
  const Outcome added = server.cli({"partner", "add", "acme", "--categories", "shoes,hats", "--exclude",
                                    "S2,S9", "--region", "nrth", "--properties", "cost,serial", "--json"});
  EXPECT_EQ(Doc(added.out).only({"categories", "properties"}),
            R"({"categories": ["hats", "shoes"], "properties": ["cost", "serial"]})");
  EXPECT_EQ(added.err,
            "skua: the catalog has no product 'S2,S9', so that has no effect now\n"
            "skua: the catalog has no region 'nrth', so that has no effect now\n");
  EXPECT_EQ(server.cli({"partner", "set", "acme", "--category", "*", "--exclude", "S2"}).err, "");
}

using LocalUrls = Partners;

TEST_F(LocalUrls, FollowRangesAndConditions) {
  const std::string url = first_file(partner({"add", "acme", "--category", "*"}))["url"].str();
  const Reply whole = download(url);
  const std::string& bytes = whole.body;
  const std::string etag = whole.headers.at("etag");
  const Reply head = download(url, {}, "HEAD");
  EXPECT_EQ(head.headers.at("content-length"), std::to_string(bytes.size()));
  EXPECT_EQ(head.headers, whole.headers);

  EXPECT_EQ(download(url, {"Range: bytes=2-5"}).body, bytes.substr(2, 4));
  EXPECT_EQ(download(url, {"Range: bytes=-4"}).body, bytes.substr(bytes.size() - 4));
  EXPECT_EQ(download(url, {"Range: bytes=3-99999999999999999999999"}).headers.at("content-range"),
            fmt::format("bytes 3-{}/{}", bytes.size() - 1, bytes.size()));
  for (const std::string range : {"bytes=5-2", "bytes=0-1,4-5", "lines=1-2", "bytes=-", "bytes=x-"})
    EXPECT_EQ(download(url, {"Range: " + range}).body, bytes) << range;
  const Reply outside = download(url, {fmt::format("Range: bytes={}-", bytes.size())});
  EXPECT_EQ(outside, 416);
  EXPECT_EQ(outside.headers.at("content-range"), fmt::format("bytes */{}", bytes.size()));
  EXPECT_EQ(download(url, {"Range: bytes=-0"}), 416);

  EXPECT_EQ(download(url, {"Range: bytes=2-", "If-Range: " + etag}), 206);
  EXPECT_EQ(download(url, {"Range: bytes=2-", "If-Range: " + whole.headers.at("last-modified")}), 206);
  EXPECT_EQ(download(url, {"Range: bytes=2-", "If-Range: \"another\""}).body, bytes);
  EXPECT_EQ(download(url, {"If-None-Match: \"another\", " + etag}), 304);
  EXPECT_EQ(download(url, {"If-Match: \"another\""}), 412);
  EXPECT_EQ(download(url, {"If-Match: " + etag}), 200);
}

TEST_F(LocalUrls, OutliveARestartButNotTheirPartner) {
  partner({"add", "other", "--category", "*"});
  make_site(server, "second");
  std::string url = first_file(partner({"add", "acme", "--category", "*"}))["url"].str();
  const std::string origin = server.url();
  server.crash_and_restart();
  url = replaced(url, origin, server.url());
  EXPECT_EQ(download(url), 200);
  EXPECT_EQ(download(replaced(url, "partner=acme", "partner=other")), 403);
  EXPECT_EQ(download(replaced(url, "expires=", "expires=1")), 403);
  EXPECT_EQ(download(replaced(url, "/v1/default/", "/v1/second/")), 403);
  EXPECT_EQ(download(replaced(url, "/feeds/", "/../")), 403);
  EXPECT_EQ(download(url.substr(0, url.find('?'))), 403);

  partner({"suspend", "acme"});
  EXPECT_EQ(download(url), 403);
  partner({"resume", "acme"});
  EXPECT_EQ(download(url), 200);
  const std::string next = first_file(partner({"rotate", "acme"}))["url"].str();
  EXPECT_EQ(download(url), 403);
  EXPECT_EQ(download(next), 200);
  partner({"remove", "acme"});
  EXPECT_EQ(download(next), 403);
  partner({"add", "acme", "--category", "*"});
  EXPECT_EQ(download(next), 403);
}

TEST_F(LocalUrls, ADownloadUnderWayEndsWithASuspension) {
  const std::string url = first_file(partner({"add", "acme", "--category", "*"}))["url"].str();
  // Larger than any socket's buffers.
  constexpr size_t kBytes = size_t{256} << 20;
  const size_t key = url.find("feeds/");
  std::filesystem::resize_file(server.data() / "storage" / url.substr(key, url.find('?') - key), kBytes);
  std::function<void()> on_bytes = [&, is_first = true]() mutable {
    if (std::exchange(is_first, false)) partner({"suspend", "acme"});
  };
  const curl::Handle handle(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(handle.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle.get(), CURLOPT_NOPROXY, "*");
  curl_easy_setopt(handle.get(), CURLOPT_WRITEDATA, &on_bytes);
  curl_easy_setopt(
      handle.get(), CURLOPT_WRITEFUNCTION, +[](char* /*bytes*/, size_t /*one*/, size_t count, void* call) {
        (*static_cast<std::function<void()>*>(call))();
        return count;
      });
  EXPECT_EQ(curl_easy_perform(handle.get()), CURLE_PARTIAL_FILE);
}

TEST_F(LocalUrls, NameTheServerAsPartnersReachIt) {
  partner({"add", "acme", "--category", "*"});
  const auto listed = [&](const std::vector<std::string>& headers) {
    return server.send("GET", "/feeds/v1/default/products?partner=acme", "", headers);
  };
  EXPECT_THAT(listed({"Host: shop.example", "X-Forwarded-Proto: https"})["files"][0]["url"].str(),
              StartsWith("https://shop.example/downloads/"));
  EXPECT_EQ(listed({"Host: a@b/c"}), 400);
  server.set_config("public_url: https://shop.example/catalog/");
  server.restart();
  EXPECT_THAT(listed({})["files"][0]["url"].str(), StartsWith("https://shop.example/catalog/downloads/"));
  EXPECT_EQ(partner({"rotate", "acme"})["examples"][0].str(),
            "export SKUA_URL='https://shop.example/catalog'");
}

class PartnerFiles : public WithStorage, public Partners {
 protected:
  PartnerFiles() : Partners(storage.config()) {}
};
SKUA_ON_EACH_STORE(PartnerFiles);

TEST_P(PartnerFiles, ASignedUrlGivesOneFileUntilItExpires) {
  const Doc acme = partner({"add", "acme", "--category", "*"});
  const Doc file = first_file(acme);
  const std::string url = file["url"].str();
  const Reply start = download(url, {"Range: bytes=0-9"});
  const Reply rest = download(url, {"Range: bytes=10-", "If-Range: " + start.headers.at("etag")});
  EXPECT_EQ(rest, 206);
  EXPECT_EQ(sha256_hex(start.body + rest.body), file["sha256"].str());

  const std::string other = first_file(acme, "price-availability")["url"].str();
  EXPECT_EQ(download(other.substr(0, other.find('?')) + url.substr(url.find('?'))), 403);

  server.set_config(storage.config("url_age: 1s"));
  server.restart();
  const std::string brief = first_file(acme)["url"].str();
  EXPECT_TRUE(eventually([&] { return download(brief) == 403; }));
  EXPECT_THAT(download(brief).body, HasSubstr("has expired"));
}

TEST_P(PartnerFiles, APulledCopyEqualsTheRealtimeApi) {
  const Doc acme = partner({"add", "acme", "--category", "shoes"});
  const auto pull = [&](const std::vector<std::string>& more = {}) {
    std::vector<std::string> words{"feed", "pull", copy, "--json"};
    words.insert(words.end(), more.begin(), more.end());
    const Outcome outcome = Process(words, as_partner(acme)).wait();
    EXPECT_EQ(outcome.status, 0) << outcome;
    return Doc(outcome.out);
  };
  const auto expect_copy_of = [&](std::string_view ids) {
    EXPECT_EQ(Doc(lines_in(copy / "products.jsonl")).pluck("id").sorted(), ids);
    EXPECT_EQ(
        Doc(lines_in(copy / "price-availability.jsonl")).sorted(),
        server.get("/feeds/v1/default/realtime?partner=acme&id=H1&id=S2&id=S3&id=" + escape("S 1'&"))["items"]
            .sorted());
  };
  pull();
  expect_copy_of(R"(["S 1'&", "S2"])");
  EXPECT_EQ(pull()["bytes"], "0");

  site.put("product", R"({"id": "S3", "price": 30, "categories": ["shoes"]}
                         {"id": "S 1'&", "price": 12, "categories": ["shoes"]}
                         {"id": "S2", "price": 20, "categories": ["hats"]})")
      .ok();
  run_job("feeds.delta");
  EXPECT_EQ(pull()["downloaded"], "1");
  expect_copy_of(R"(["S 1'&", "S3"])");

  partner({"set", "acme", "--category", "hats"});
  run_job("feeds.delta");
  pull();
  expect_copy_of(R"(["H1", "S2"])");
  run_job("feeds.snapshot");
  pull();
  expect_copy_of(R"(["H1", "S2"])");
  EXPECT_FALSE(std::filesystem::exists(copy / "files/products/in-shoes.1.jsonl.gz"));

  partner({"set", "acme", "--category", "*"});
  pull({"--category", "Shoes"});
  EXPECT_EQ(Doc(lines_in(copy / "products.jsonl")).pluck("id").sorted(), R"(["S 1'&", "S3"])");

  partner({"set", "acme", "--format", "csv"});
  EXPECT_EQ(pull()["lines"], "{}");
  EXPECT_TRUE(std::filesystem::exists(copy / "files/products/in-shoes.1.csv.gz"));
  EXPECT_FALSE(std::filesystem::exists(copy / "products.jsonl"));
}

using PullingOn = Partners;

TEST_F(PullingOn, FollowsChangesUntilItsSecretEnds) {
  const Doc acme = partner({"add", "acme", "--item", "H1"});
  EXPECT_THAT(server.cli({"feed", "pull", copy}).err, HasSubstr("set SKUA_CLIENT_ID"));
  Process pulling({"feed", "pull", copy, "--every", "100ms"}, as_partner(acme));
  const auto comes_to = [&](const std::string& text) {
    return eventually(
        [&] { return read_file(copy / "price-availability.jsonl").find(text) != std::string::npos; });
  };
  ASSERT_TRUE(comes_to(R"("price":5,)")) << pulling.output();
  partner({"suspend", "acme"});
  ASSERT_TRUE(eventually([&] { return pulling.output().find("suspended") != std::string::npos; }))
      << pulling.output();
  partner({"resume", "acme"});
  site.patch("product", R"({"id": "H1", "price": 6})").ok();
  run_job("feeds.delta");
  EXPECT_TRUE(comes_to(R"("price":6,)")) << pulling.output();
  partner({"rotate", "acme"});
  EXPECT_EQ(pulling.wait().status, 1);
}

}  // namespace
}  // namespace skua::e2e
