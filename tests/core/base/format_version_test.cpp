#include "core/base/format_version.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/base/archive.hpp"
#include "core/base/problems.hpp"
#include "core/batches/replay.hpp"
#include "core/dataflows/memory.hpp"
#include "core/feeds/desk.hpp"
#include "core/jobs/site_job.hpp"
#include "core/learning/settings.hpp"

namespace skua {
namespace {

template <class Stored>
class Versioned : public testing::Test {};

using StoredStructs =
    testing::Types<Replay, SiteJob, dataflows::Dataflow, dataflows::FileRecord, dataflows::RunRecord,
                   dataflows::Delivery, feeds::Edition, feeds::Publication, feeds::Records, learning::SqlJob>;
TYPED_TEST_SUITE(Versioned, StoredStructs);

TYPED_TEST(Versioned, IsRefusedByNameIfItIsNewer) {
  const TypeParam stored{};
  std::string bytes = encode(stored);
  EXPECT_EQ(encode(decode<TypeParam>(bytes)), bytes);
  bytes[0] = 99;
  EXPECT_THAT(problem_of([&] { decode<TypeParam>(bytes); }).what(),
              testing::StartsWith(std::string(stored.version.what) +
                                  " has the format version 99, from a newer Skua"));
}

}  // namespace
}  // namespace skua
