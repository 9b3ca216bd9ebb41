#include "core/base/shared_map.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace skua {
namespace {

TEST(SharedMap, EachCopyKeepsWhatItHadWhileTheNextChanges) {
  std::mt19937 random(testing::UnitTest::GetInstance()->random_seed());
  std::vector<std::pair<SharedMap<int>, std::map<std::string, int>>> versions(1);
  for (int round = 0; round < 20; ++round) {
    auto [map, plain] = versions.back();
    for (int step = 0; step < 500; ++step) {
      const std::string key = std::to_string(random() % 3000);
      if (random() % 4 == 0) {
        map.erase(key);
        plain.erase(key);
      } else {
        map[key] = plain[key] = step;
      }
    }
    versions.emplace_back(map, plain);
  }
  for (const auto& [map, plain] : versions) {
    std::map<std::string, int> listed;
    map.for_each([&](const std::string& key, int value) { listed[key] = value; });
    EXPECT_EQ(listed, plain);
    EXPECT_EQ(map.size(), plain.size());
    for (int number = 0; number < 3000; ++number) {
      const std::string key = std::to_string(number);
      const int* found = map.find(key);
      ASSERT_EQ(found != nullptr ? *found : -1, plain.contains(key) ? plain.at(key) : -1) << key;
    }
  }
}

}  // namespace
}  // namespace skua
