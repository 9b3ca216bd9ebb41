// What is particular to a folder, to S3 and to Google Cloud Storage.

#include <fmt/format.h>

#include <thread>

#include "adapters/objects/open.hpp"
#include "adapters/objects/signature.hpp"
#include "e2e/listeners.hpp"
#include "e2e/objects.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

namespace fs = std::filesystem;

class Stores : public testing::Test {
 protected:
  objects::Stores open(const std::string& keys) {
    return objects::open_stores(config::parse_settings("storage: {" + keys + "}", "test").storage,
                                folder.path(), [this] { return is_stopping.load(); });
  }

  ObjectStorePtr bucket_at(const std::string& endpoint, const std::string& more = {},
                           const std::string& url = "s3://skua",
                           const std::string& secret = MinioServer::kSecretKey) {
    return open(fmt::format("url: '{}', endpoint: '{}', access_key_id: {}, secret_access_key: '{}', {}", url,
                            endpoint, MinioServer::kAccessKey, secret, more))
        .own;
  }

  TempDir folder;
  std::atomic<bool> is_stopping = false;
};

TEST_F(Stores, AFolderFollowsNoLinkAndSweepsDeadDrafts) {
  const ObjectStorePtr store = open("").own;
  fs::create_symlink(folder.write("outside", "secret"), folder.path() / "storage/link");
  fs::create_directory_symlink(folder.path(), folder.path() / "storage/up");
  EXPECT_EQ(problem_of([&] { store->get("link"); }).fault(), Fault::Invalid);
  EXPECT_EQ(problem_of([&] { store->get("up/outside"); }).fault(), Fault::Invalid);
  EXPECT_THAT(keys_in(*store, ""), IsEmpty());
  EXPECT_FALSE(store->presign("a", system_time(), kHour));

  const auto writer = store->create("alive");
  const fs::path dead = folder.write("storage/.drafts/dead", "half");
  open("");
  EXPECT_FALSE(fs::exists(dead));
  writer->commit();
  EXPECT_THAT(keys_in(*store, ""), ElementsAre("alive"));
}

TEST_F(Stores, SettingsThatCannotWorkAreRefusedByName) {
  const std::string keys = ", access_key_id: id, secret_access_key: hush";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"url: 'bucket/prefix'", "storage.url"},
      {"url: 's3://'" + keys, "storage.url"},
      {"url: 's3://id:hush@bucket'" + keys, "storage.url"},
      {"url: 's3://bucket/a/../b'" + keys, "storage.url"},
      {"url: 's3://bucket/" + std::string(124, 'p') + "'" + keys, "storage.url"},
      {"url: 's3://bucket', secret_access_key: hush", "storage.access_key_id"},
      {"url: 's3://bucket', endpoint: 'http://id:hush@127.0.0.1'" + keys, "storage.endpoint"},
      {"url: 's3://bucket', endpoint: 'http://127.0.0.1/bucket'" + keys, "storage.endpoint"},
      {"url: 's3://bucket', region: 'a.example/'" + keys, "storage.region"},
      {"url: 's3://bucket', session_token: \"hush\\nx: y\"" + keys, "storage.session_token"},
      {"url: 's3://bucket', kms_key: k" + keys, "storage.kms_key"},
      {"url: 's3://bucket', ca_file: /no/such.pem" + keys, "storage.ca_file"},
      {"url: 'gs://bucket', encryption: 'aws:kms'" + keys, "storage.encryption"},
      {"encryption: AES256", "storage.encryption"}};
  for (const auto& entry : cases) {
    const Problem problem = problem_of([&] { open(entry.first); });
    EXPECT_EQ(problem.field(), entry.second) << entry.first;
    EXPECT_THAT(problem.what(), Not(HasSubstr("hush")));
  }
  EXPECT_THAT(problem_of([&] { open("url: 's3://bucket'" + keys).open("gs://other"); }).what(),
              HasSubstr("s3:// buckets only"));
}

TEST_F(Stores, EachServiceHasItsOwnAddresses) {
  // Presigning calls nobody.
  const auto url_of = [&](const std::string& keys) {
    return open(keys + ", access_key_id: id, secret_access_key: s").own->presign("a b", 0, kHour).value();
  };
  EXPECT_THAT(url_of("url: 's3://shop/p/', region: eu-west-1"),
              StartsWith("https://shop.s3.eu-west-1.amazonaws.com/p/a%20b?"));
  EXPECT_THAT(url_of("url: 's3://shop.example', region: cn-north-1"),
              StartsWith("https://s3.cn-north-1.amazonaws.com.cn/shop.example/a%20b?"));
  EXPECT_THAT(url_of("url: 'gs://shop_1'"),
              AllOf(StartsWith("https://storage.googleapis.com/shop_1/a%20b?"), HasSubstr("%2Fauto%2F")));
  EXPECT_THAT(
      url_of(
          "url: 's3://shop', endpoint: 'http://127.0.0.1:1', public_endpoint: 'https://Files.example:443/'"),
      StartsWith("https://files.example/shop/a%20b?"));
}

// The keys and both signatures are the examples in Amazon's S3 reference.
TEST(Signature, AgreesWithAmazonsExamples) {
  const objects::Identity identity{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "",
                                   "us-east-1"};
  const objects::Resource resource{"examplebucket.s3.amazonaws.com", "/test.txt"};
  const Micros now = to_micros(parse_datetime("2013-05-24").value());
  EXPECT_THAT(
      objects::signed_headers(identity, "GET", resource, {{"range", "bytes=0-9"}}, "", now)["authorization"],
      testing::EndsWith("=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"));
  EXPECT_THAT(objects::presigned_target(identity, resource, now, kDay),
              testing::EndsWith("=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"));
}

// Faults that MinIO cannot be made to show.

std::string error(int status, const std::string& code, const std::string& more = {}) {
  return http_reply(status,
                    fmt::format(" \n<?xml version=\"1.0\"?><Error><Code>{}</Code>{}</Error>", code, more));
}

TEST_F(Stores, WhatMayPassIsTriedAgainAndNothingElse) {
  const ScriptedServer service({error(503, "SlowDown"), http_reply(200),
                                "HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\ncut", http_reply(200),
                                error(500, "InternalError"), error(500, "InternalError"),
                                error(403, "AccessDenied", "<Message>not with the-token</Message>"),
                                error(400, "AuthorizationHeaderMalformed", "<Region>eu-north-1</Region>"),
                                error(404, "NoSuchKey"), http_reply(200, "<html>Welcome</html>")});
  const ObjectStorePtr store = bucket_at(service.url(), "retries: 1, session_token: the-token");
  store->put("k", "v");
  store->put("k", "v");
  EXPECT_EQ(service.requests.entries().size(), 4);
  EXPECT_THAT(service.requests.entries()[0], HasSubstr("x-amz-security-token: the-token\r\n"));
  EXPECT_THAT(problem_of([&] { store->put("k", "v"); }).what(), HasSubstr("InternalError"));
  const Problem denied = problem_of([&] { store->put("k", "v"); });
  EXPECT_EQ(denied.fault(), Fault::Unavailable);
  EXPECT_THAT(denied.what(), AllOf(HasSubstr("cannot write s3://skua/k"), HasSubstr("AccessDenied"),
                                   Not(HasSubstr("the-token"))));
  EXPECT_THAT(problem_of([&] { store->put("k", "v"); }).what(),
              HasSubstr("set storage.region to 'eu-north-1'"));
  store->remove("k");
  EXPECT_THAT(problem_of([&] { store->list_all(""); }).what(), HasSubstr("no listing"));
  EXPECT_EQ(service.requests.entries().size(), 10);
}

TEST_F(Stores, AListingIsWholeThroughEmptyBrokenAndThrottledPages) {
  const auto page = [](const std::string& token, const std::vector<std::string>& keys) {
    std::string xml = fmt::format(
        "<ListBucketResult><NextContinuationToken>{}</NextContinuationToken><IsTruncated>{}</"
        "IsTruncated><EncodingType>url</EncodingType>",
        token, !token.empty());
    for (const std::string& key : keys)
      xml += "<Contents><Key>" + key +
             "</Key><LastModified>2027-01-02T03:04:05.678Z</LastModified><ETag>e</ETag><Size>1</Size></"
             "Contents>";
    return xml;
  };
  const std::string end = "</ListBucketResult>";
  const ScriptedServer service({error(400, "KMS.ThrottlingException"), http_reply(200, page("t=1", {}) + end),
                                http_reply(200, page("", {"a+b"})),
                                http_reply(200, page("", {"a+b", "a%2Bb", "year%3D2027%2Fc"}) + end)});
  std::vector<std::string> keys;
  for (const ObjectInfo& object : bucket_at(service.url(), "retries: 1")->list_all(""))
    keys.push_back(object.key);
  EXPECT_THAT(keys, ElementsAre("a b", "a+b", "year=2027/c"));
  EXPECT_THAT(service.requests.entries().back(), HasSubstr("continuation-token=t%3D1&"));
}

TEST_F(Stores, AnUploadThatFailsAfterIts200IsNotTakenForDone) {
  const std::string part = http_reply(200, "", "ETag: \"e\"\r\n");
  const ScriptedServer service({http_reply(200, "<Begun><UploadId>u+1</UploadId></Begun>"), part, part,
                                error(200, "InternalError"), error(404, "NoSuchUpload"),
                                http_reply(200, "", "x-amz-meta-skua-upload: another\r\n"), http_reply(204)});
  const ObjectStorePtr store = bucket_at(service.url(), "part_bytes: 5MiB");
  EXPECT_THAT(problem_of([&] { store->put("k", std::string(5 * kMiB + 1, 'x')); }).what(),
              HasSubstr("NoSuchUpload"));
  EXPECT_THAT(service.requests.entries(),
              ElementsAre(StartsWith("POST /skua/k?uploads= "),
                          StartsWith("PUT /skua/k?partNumber=1&uploadId=u%2B1 "),
                          StartsWith("PUT /skua/k?partNumber=2&"), StartsWith("POST"), StartsWith("POST"),
                          StartsWith("HEAD"), StartsWith("DELETE /skua/k?uploadId=u%2B1 ")));
}

TEST_F(Stores, ASilentServiceHoldsUpNeitherACallNorAStop) {
  const ScriptedServer service({"", ""});
  EXPECT_THAT(problem_of([&] { bucket_at(service.url(), "timeout: 1s, retries: 0")->put("k", "v"); }).what(),
              HasSubstr("stood still"));
  const std::jthread stopper([&] {
    service.requests.await(2);
    is_stopping = true;
  });
  EXPECT_THAT(problem_of([&] { bucket_at(service.url(), "timeout: 1h")->put("k", "v"); }).what(),
              HasSubstr("stood still"));
  EXPECT_EQ(service.requests.entries().size(), 2);
}

TEST_F(Stores, TheServerTakesKeysFromTheEnvironmentAndWarnsOfABucketThatFails) {
  const ScriptedServer service({error(404, "NoSuchBucket")});
  const std::vector<std::string> arguments{
      "serve",
      "--data",
      folder.path() / "data",
      "--listen",
      "127.0.0.1:0",
      "--config",
      folder.write("skua.yaml",
                   fmt::format("storage: {{url: 's3://shop/p', endpoint: '{}'}}", service.url()))};
  const Outcome refused = Process(arguments).wait();
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, HasSubstr("AWS_ACCESS_KEY_ID"));

  Process process(
      arguments,
      {{"AWS_ACCESS_KEY_ID", "the-id\n"}, {"AWS_SECRET_ACCESS_KEY", "hush"}, {"AWS_REGION", "eu-west-3"}});
  await_server(process, folder.path() / "data");
  EXPECT_THAT(service.requests.await(1)[0],
              AllOf(HasSubstr("Credential=the-id/"), HasSubstr("/eu-west-3/s3/")));
  EXPECT_TRUE(
      eventually([&] { return process.output().find("object storage does not work") != std::string::npos; }));
  EXPECT_THAT(process.output(), Not(HasSubstr("hush")));
}

using MinioStores = Stores;

TEST_F(MinioStores, TlsIsVerified) {
  const MinioServer minio(MinioServer::Transport::Tls);
  const std::string trust = "ca_file: " + minio.certificate();
  const std::string bytes = noise(9 * kMiB);
  bucket_at(minio.endpoint(), trust)->put("k", bytes);
  EXPECT_TRUE(bucket_at(minio.endpoint(), trust)->get("k") == bytes);

  EXPECT_THAT(problem_of([&] { bucket_at(minio.endpoint())->get("k"); }).what(),
              HasSubstr("certificate is not trusted"));
  const std::string other_name = "https://localhost" + minio.endpoint().substr(minio.endpoint().rfind(':'));
  EXPECT_THAT(problem_of([&] { bucket_at(other_name, trust)->get("k"); }).what(), HasSubstr("another name"));
}

TEST_F(MinioStores, ObjectsAreEncryptedAsAsked) {
  const MinioServer minio;
  const std::string kms = fmt::format("encryption: 'aws:kms', kms_key: {}", MinioServer::kKmsKey);
  for (const auto& [keys, header] :
       {std::pair<std::string, std::string>{"", ""}, {"encryption: AES256", "AES256"}, {kms, "aws:kms"}}) {
    const ObjectStorePtr store = bucket_at(minio.endpoint(), keys);
    for (const size_t size : {size_t{100}, 9 * kMiB}) {
      const std::string bytes = noise(size);
      store->put("k", bytes);
      EXPECT_EQ(minio.send("HEAD", "skua/k").headers["x-amz-server-side-encryption"], header);
      EXPECT_EQ(store->get("k", {size - 10}), bytes.substr(size - 10));
      EXPECT_EQ(store->list_all("").at(0).size, size);
      EXPECT_TRUE(download(store->presign("k", system_time(), kMinute).value()).body == bytes);
    }
  }
}

TEST_F(MinioStores, LargeObjectsGoInPartsAndADroppedUploadLeavesNone) {
  const MinioServer minio;
  const ObjectStorePtr store = bucket_at(minio.endpoint(), "part_bytes: 5MiB");
  store->put("k", noise(11 * kMiB));
  EXPECT_THAT(store->stat("k")->etag, testing::EndsWith("-3"));
  auto writer = store->create("dropped");
  writer->write(noise(6 * kMiB));
  EXPECT_THAT(minio.send("GET", "skua?prefix=dropped&uploads=").body, HasSubstr("<UploadId>"));
  writer.reset();
  EXPECT_THAT(minio.send("GET", "skua?prefix=dropped&uploads=").body,
              AllOf(HasSubstr("ListMultipartUploadsResult"), Not(HasSubstr("<UploadId>"))));
}

TEST_F(MinioStores, APresignedUrlGivesOneObjectUntilItExpires) {
  const MinioServer minio;
  const ObjectStorePtr store = bucket_at(minio.endpoint());
  store->put("a +é=1", "0123456789");
  store->put("b +é=1", "other");
  std::string url = store->presign("a +é=1", system_time(), kHour).value();
  EXPECT_EQ(download(url).body, "0123456789");
  EXPECT_EQ(download(url, {"Range: bytes=7-"}).body, "789");
  EXPECT_EQ(download(url.replace(url.find("/a%20"), 2, "/b")), 403);
  EXPECT_EQ(download(store->presign("a +é=1", system_time() - 2 * kMinute, kMinute).value()), 403);
}

TEST_F(MinioStores, MistakesAreNamed) {
  const MinioServer minio;
  const ObjectStorePtr wrong = bucket_at(minio.endpoint(), "", "s3://skua", "not-the-secret");
  const ObjectStorePtr missing = bucket_at(minio.endpoint(), "", "s3://nowhere");
  const std::vector<std::function<void(ObjectStore&)>> calls{
      [](ObjectStore& store) { store.stat("k"); }, [](ObjectStore& store) { store.put("k", "v"); },
      [](ObjectStore& store) { store.remove("k"); }, [](ObjectStore& store) { store.list_all(""); }};
  for (const auto& call : calls) {
    EXPECT_THAT(problem_of([&] { call(*wrong); }).what(),
                AllOf(HasSubstr("check storage.secret_access_key"), Not(HasSubstr("not-the-secret"))));
    EXPECT_THAT(problem_of([&] { call(*missing); }).what(), HasSubstr("NoSuchBucket"));
  }
}

TEST_F(MinioStores, AnUploadOutlastsARestartOfTheService) {
  MinioServer minio;
  const ObjectStorePtr store = bucket_at(minio.endpoint(), "retries: 6");
  const std::string bytes = noise(9 * kMiB);
  const auto writer = store->create("k");
  writer->write(bytes);
  minio.stop();
  EXPECT_EQ(problem_of([&] { bucket_at(minio.endpoint(), "retries: 0")->stat("k"); }).fault(),
            Fault::Unavailable);
  {
    const std::jthread committer([&] { EXPECT_NO_THROW(writer->commit()); });
    minio.start();
  }
  EXPECT_TRUE(store->get("k") == bytes);
}

TEST_F(MinioStores, GoogleAddressesAndFolderMarkersWork) {
  const MinioServer minio;
  ASSERT_EQ(minio.send("PUT", "skua/in/folder/"), 200);
  const ObjectStorePtr store = bucket_at(minio.endpoint(), "", "gs://skua/in");
  const std::string bytes = noise(9 * kMiB);
  store->put("folder/k", bytes);
  EXPECT_TRUE(store->get("folder/k") == bytes);
  EXPECT_THAT(keys_in(*store, ""), ElementsAre("folder/k"));
}

}  // namespace
}  // namespace skua::e2e
