#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/time.hpp"

// Streams that Skua shares with other programs. A call gives up after some seconds, with a Problem
// (Unavailable), and its Publisher or TopicReader is then of no more use. Each of those serves one thread.

namespace skua {

/// The one writer of a site's messages. Opening it shuts out the last, in any process.
class Publisher {
 public:
  struct Message {
    /// Messages with the same key stay in order.
    std::string_view key;
    std::string_view value;
    /// A copy goes to each partition.
    bool is_for_all = false;
  };

  virtual ~Publisher() = default;

  /// The most that a message's key and value may have together.
  virtual size_t max_bytes() const = 0;
  /// Asks for the cursor that was stored last. Empty if there is none.
  virtual std::string cursor() = 0;
  /// Sends messages ahead. A `commit` must follow within seconds.
  virtual void add(std::span<const Message> messages) = 0;
  /// Stores the cursor and what was added since the last, all or none.
  virtual void commit(const std::string& cursor) = 0;
};

/// By partition, the offset to read next.
using Offsets = std::map<int32_t, int64_t>;

/// Tells a topic from a later one of the same name: a message that it had.
struct TopicMark {
  int32_t partition = 0;
  /// Negative if none has been read.
  int64_t offset = -1;
  uint64_t digest = 0;

  bool operator==(const TopicMark&) const = default;
  static void fields(auto& self, auto& archive) { archive(self.partition, self.offset, self.digest); }
};

struct TopicPosition {
  Offsets offsets;
  TopicMark mark;

  static void fields(auto& self, auto& archive) { archive(self.offsets, self.mark); }
};

class TopicReader {
 public:
  struct Message {
    int32_t partition = 0;
    int64_t offset = 0;
    std::optional<std::string> key;
    std::optional<std::string> value;
    /// Its timestamp, in milliseconds.
    int64_t time = 0;
  };

  struct Batch {
    /// In order within each partition.
    std::vector<Message> messages;
    /// Says so if the topic no longer had an offset, and its partition goes on from the oldest message.
    std::string gap;
    /// How many offsets are left to read, as far as it knows.
    uint64_t behind = 0;
    /// To store with the offsets after these messages.
    TopicMark mark;
    /// The topic is not the one that was read before. The batch is empty, and the reader of no more use.
    bool is_replaced = false;
  };

  virtual ~TopicReader() = default;

  /// Waits up to `patience` for a message, and gives those that have come, until they reach either limit.
  virtual Batch read(size_t max_messages, size_t max_bytes, Micros patience) = 0;
};

/// Thread-safe.
class Topics {
 public:
  virtual ~Topics() = default;

  /// `stream` names the writer, and its cursor.
  virtual std::unique_ptr<Publisher> publisher(const std::string& stream) = 0;
  /// A partition that `from` lacks is read from its oldest message.
  virtual std::unique_ptr<TopicReader> reader(const std::string& topic, const TopicPosition& from) = 0;
};

}  // namespace skua
