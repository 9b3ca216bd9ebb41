#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/problem.hpp"
#include "core/engine/write_record.hpp"
#include "loader/api.hpp"

namespace skua::loader {

struct Rejection {
  /// The file's place among those of the import.
  size_t file = 0;
  uint64_t line = 0;
  std::string id;
  std::string property;
  std::string code;
  std::string message;
};

inline constexpr size_t kExampleIds = 5;

/// In a dry run: whether an earlier record had a record's id, and whether it was the very same.
enum class Repeat : uint8_t { No, OfId, OfRecord };

/// What became of the records.
struct Tally : Counts {
  /// In a dry run: how many of the changed items would be new, and the first ids of each kind.
  uint64_t added = 0;
  std::vector<std::string> added_ids;
  std::vector<std::string> changed_ids;
  std::vector<std::string> deleted_ids;
  /// The first 100, in the files' order.
  std::vector<Rejection> rejections;
  /// The tracking ids of the batches in which the server keeps rejected records.
  std::vector<std::string> failed_batches;
  /// Of the last batch.
  std::string tracking_id;
  /// Whether the server gave up waiting for Find.
  bool find_is_behind = false;

  /// Counts a record that the server has not counted.
  void reject(size_t file, uint64_t line, std::string_view id, const Problem& problem);
  void add(Tally other);
  /// Counts a record that would make a new item.
  void add_new() { ++received, ++changed, ++added; }
  /// For records that were compared with the catalog alone: takes back what an earlier record has done.
  void discount(Repeat repeat);

 private:
  void keep_first_rejections();
};

/// Sends one file's records in batches. One batch is on its way while the next one fills, so the API belongs
/// to this object until `finish` or `settle` returns.
class Uploader {
 public:
  Uploader(Api& api, size_t file, Tally& tally) : api_(api), file_(file), tally_(tally) {}

  /// Adds a way to send records, which keeps their order, and gives its number. `request` has all but a body.
  /// If it has a key, each batch's own is made from that and from what the batch holds. With a `rehearsal`,
  /// each body starts with that line, and nothing is written.
  size_t open_lane(Request request, std::string rehearsal = {}, Repeat repeat = Repeat::No);

  /// The record is one line of JSON. A `cause` is reported in place of the server's reason to reject it.
  void add(size_t lane, std::string_view record, uint64_t line, const Problem* cause = nullptr);
  /// Waits for the batch that is on its way.
  void settle();
  /// Sends the rest. With `wait`, it returns once Find has it all.
  void finish(bool wait);

 private:
  struct Batch {
    std::string body;
    /// For each record: its line in the file.
    std::vector<uint64_t> lines;
    /// By line.
    std::map<uint64_t, Problem> causes{};
    /// Its place among the file's batches.
    size_t number = 0;
  };

  struct Lane {
    const Request request;
    const std::string rehearsal;
    const Repeat repeat;
    Batch filling{};
  };

  void dispatch(Lane& lane, bool wait);
  Tally send(const Lane& lane, const Batch& batch, bool wait) const;
  Tally read_reply(const Json& reply, const Batch& batch, bool is_rehearsal) const;

  Api& api_;
  const size_t file_;
  Tally& tally_;
  std::deque<Lane> lanes_;
  size_t batches_ = 0;
  std::future<Tally> on_its_way_;
};

}  // namespace skua::loader
