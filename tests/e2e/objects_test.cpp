// What every object store does.

#include <fmt/format.h>

#include <array>
#include <fstream>
#include <thread>

#include "e2e/objects.hpp"

namespace skua::e2e {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

namespace fs = std::filesystem;

class Objects : public OnEachStore {
 protected:
  ObjectStorePtr store = storage.objects();
};
SKUA_ON_EACH_STORE(Objects);

TEST_P(Objects, ArePutReplacedAndRemoved) {
  EXPECT_FALSE(store->stat("a/b"));
  EXPECT_EQ(problem_of([&] { store->get("a/b"); }).fault(), Fault::NotFound);
  store->put("a/b", "one");
  const ObjectInfo first = store->stat("a/b").value();
  EXPECT_EQ(first.key, "a/b");
  EXPECT_EQ(first.size, 3);
  EXPECT_NEAR(first.modified, system_time(), 5 * kMinute);
  EXPECT_EQ(store->list_all("").at(0).etag, first.etag);
  EXPECT_NEAR(store->list_all("").at(0).modified, first.modified, kSecond);
  EXPECT_FALSE(store->stat("a"));

  store->put("a/b", "two");
  EXPECT_EQ(store->get("a/b"), "two");
  EXPECT_NE(store->stat("a/b")->etag, first.etag);
  store->put("empty", "");
  EXPECT_EQ(store->get("empty"), "");
  EXPECT_EQ(store->stat("empty")->size, 0);

  store->remove("a/b");
  store->remove("a/b");
  EXPECT_THAT(keys_in(*store, ""), ElementsAre("empty"));
  EXPECT_THAT(storage.objects("ow")->list_all(""), IsEmpty());
}

TEST_P(Objects, GiveRangesOfOneVersion) {
  store->put("k", "0123456789");
  EXPECT_EQ(store->get("k", {2, 3}), "234");
  EXPECT_EQ(store->get("k", {8}), "89");
  EXPECT_EQ(store->get("k", {8, 100}), "89");
  EXPECT_EQ(store->get("k", {10, 1}), "");
  EXPECT_EQ(store->get("k", {3, 0}), "");

  const auto reader = store->open("k");
  const auto reads_old_bytes_or_fails_with = [&](Fault fault) {
    try {
      return reader->read({0, 4}) == "0123";
    } catch (const Problem& problem) {
      return problem.fault() == fault;
    }
  };
  store->put("k", "abcdefghij");
  EXPECT_TRUE(reads_old_bytes_or_fails_with(Fault::Conflict));
  store->remove("k");
  EXPECT_TRUE(reads_old_bytes_or_fails_with(Fault::NotFound));

  const std::string error = "<Error><Code>InternalError</Code></Error>";
  store->put("error.xml", error);
  EXPECT_EQ(store->get("error.xml"), error);
}

TEST_P(Objects, AppearWholeOrNotAtAll) {
  for (const size_t size : {8 * kMiB, 16 * kMiB, 17 * kMiB + 1}) {
    const std::string bytes = noise(size);
    const std::string key = fmt::format("large/{}.bin", size);
    const auto writer = store->create(key);
    for (size_t at = 0; at < size; at += 3'000'001)
      writer->write(std::string_view(bytes).substr(at, 3'000'001));
    EXPECT_FALSE(store->stat(key));
    EXPECT_THAT(keys_in(*store, ""), IsEmpty());
    writer->commit();
    EXPECT_TRUE(store->get(key) == bytes);
    EXPECT_EQ(store->get(key, {8 * kMiB - 2, 4}), bytes.substr(8 * kMiB - 2, 4));
    const LocalFile file = store->fetch(key);
    EXPECT_EQ(file->extension(), ".bin");
    EXPECT_TRUE(read_file(*file) == bytes);
    store->remove(key);
  }
  store->put("kept", "before");
  store->create("kept")->write(noise(9 * kMiB));
  EXPECT_EQ(store->get("kept"), "before");
}

TEST_P(Objects, TakeAnyKeyAndRefuseWhatIsNone) {
  std::vector<std::string> keys{"a b+c",       "100%25",     "q?x=1&y#z", "<a>&'\"",
                                "ünï/日本語",  "t~_-.*(1)!", "day=2027",  "semi;colon,",
                                "back\\slash", "tab\there",  ".hidden",   " edge "};
  for (const std::string& key : keys) store->put(key, key);
  for (const std::string& key : keys) {
    EXPECT_EQ(store->get(key), key);
    EXPECT_THAT(keys_in(*store, key), ElementsAre(key));
  }
  std::ranges::sort(keys);
  EXPECT_EQ(keys_in(*store, ""), keys);

  for (const std::string& key :
       std::vector<std::string>{"", "/a", "a/", "a//b", "../a", "a/./b", std::string(256, 'x')}) {
    EXPECT_EQ(problem_of([&] { store->put(key, "x"); }).fault(), Fault::Invalid) << key;
    EXPECT_EQ(problem_of([&] { store->stat(key); }).fault(), Fault::Invalid) << key;
    EXPECT_EQ(problem_of([&] { store->remove(key); }).fault(), Fault::Invalid) << key;
  }
}

TEST_P(Objects, AreListedInByteOrderFromAnyPoint) {
  const std::vector<std::string> keys{"a-b", "a.b/c", "a/b", "a/c/d", "a0", "ab/c", "b"};
  for (const std::string& key : keys) store->put(key, "x");
  for (const std::string prefix : {"", "a", "a/", "a/c", "ab/", "c"}) {
    for (const std::string after : {"", "0", "a", "a-b", "a/", "a/b", "a/c", "a0", "b", "z"}) {
      std::vector<std::string> wanted = keys;
      std::erase_if(wanted, [&](const std::string& key) { return !key.starts_with(prefix) || key <= after; });
      EXPECT_EQ(keys_in(*store, prefix, after), wanted) << "prefix " << prefix << ", after " << after;
    }
  }
  int visits = 0;
  store->list("", "", [&](const ObjectInfo& /*object*/) { return ++visits < 2; });
  EXPECT_EQ(visits, 2);
}

TEST_P(Objects, ComeFromManyThreadsAndAreListedOverPages) {
  std::vector<std::string> keys(1040);
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = fmt::format("many/{:02}/+ {:04}", i / 100, i);
  {
    std::array<std::jthread, 8> threads;
    for (size_t first = 0; first < 8; ++first) {
      threads[first] = std::jthread([&, first] {
        for (size_t i = first; i < keys.size(); i += 8) EXPECT_NO_THROW(store->put(keys[i], "x"));
      });
    }
  }
  EXPECT_EQ(keys_in(*store, "many/"), keys);
  EXPECT_EQ(keys_in(*store, "many/", keys[9]), std::vector(keys.begin() + 10, keys.end()));
}

TEST_P(Objects, GoInFromAScratchFileWhichThenVanishes) {
  LocalFile file = store->scratch_file("part.parquet");
  const fs::path path = *file;
  std::ofstream(path) << "rows";
  store->put_file("table/part.parquet", path);
  file.reset();
  EXPECT_FALSE(fs::exists(path));
  EXPECT_EQ(store->get("table/part.parquet"), "rows");
}

}  // namespace
}  // namespace skua::e2e
