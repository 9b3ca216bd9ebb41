#include <fmt/format.h>

#include <atomic>
#include <limits>

#include "adapters/kafka/node.hpp"
#include "core/base/archive.hpp"

// An append is one transaction: its records, encoded one after another and cut into messages. Offsets are not
// sequences, so each message's key says which records its append holds, and a place is found by bisection.

namespace skua::kafka {
namespace {

/// Well below the limit of any broker.
constexpr size_t kPartBytes = size_t{448} << 10;
/// `follow` stops gathering at this.
constexpr size_t kFollowBytes = size_t{8} << 20;
constexpr Sequence kEnd = std::numeric_limits<Sequence>::max();

/// A message's key.
struct Part {
  static constexpr std::string_view kMark = "skua";
  static constexpr uint8_t kVersion = 1;

  uint8_t version = kVersion;
  /// The append has the records after `before`, up to `last`. One with none only tells where the log stands.
  Sequence before = 0;
  Sequence last = 0;
  uint32_t index = 0;
  uint32_t count = 0;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.before, self.last, self.index, self.count);
  }

  std::string key() const { return std::string(kMark) + encode(*this); }

  /// Nothing for a message that another program put in the topic.
  static std::optional<Part> of(const rd_kafka_message_t& message) {
    if (!key_of(message).starts_with(kMark)) return std::nullopt;
    const std::string_view bytes = key_of(message).substr(kMark.size());
    if (decode<uint8_t>(bytes) == kVersion) return decode<Part>(bytes);
    throw Problem(Fault::Damaged, "damaged",
                  fmt::format("a newer Skua wrote the Kafka topic {}", rd_kafka_topic_name(message.rkt)));
  }
};

void archive_record(auto& record, auto&& archive) {
  archive(record.kind, record.snapshot, record.time, record.head, record.body);
}

/// An append, and the offset of its first message.
struct Place {
  Part part;
  int64_t offset = 0;
};

/// Puts appends together from the topic's messages, from one place on.
class Tail {
 public:
  Tail(const Client& consumer, const std::string& topic, int64_t offset, Sequence after)
      : consumer_(consumer), topic_(topic), reader_(consumer, topic), given_(after) {
    reader_.start(0, offset);
  }

  /// The last record that it has given or was told to skip, and the last that it knows the topic to have.
  Sequence given() const { return given_; }
  Sequence seen() const { return seen_; }
  /// Whether the last fetch left nothing to read.
  bool is_at_end() const { return is_at_end_; }

  /// Takes one message, if one comes in time, and adds the records that it completes.
  bool step(Millis patience, std::vector<LogRecord>& records, size_t& bytes) {
    const MessagePtr message = reader_.next(patience);
    if (!message) return false;
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return is_at_end_ = true;
    consumer_.check(message->err, "read " + topic_);
    // The marker of its commit takes an offset too. The broker's own word comes only with the next fetch.
    is_at_end_ = message->offset + 2 >= reader_.seen_end(0);
    const std::optional<Part> part = Part::of(*message);
    if (!part) return true;
    if (part->index == 0) restart();
    if (part->index != parts_) return true;
    bytes_ += value_of(*message);
    if (++parts_ < part->count) return true;
    bytes += bytes_.size();
    unpack(*part, records);
    restart();
    return true;
  }

 private:
  void restart() {
    bytes_ = std::string();
    parts_ = 0;
  }

  void unpack(const Part& part, std::vector<LogRecord>& records) {
    if (part.before < seen_) {
      throw Problem(
          Fault::Damaged, "damaged",
          fmt::format("the Kafka topic {} goes back from record {} to {}", topic_, seen_, part.before));
    }
    seen_ = part.last;
    ByteReader in(bytes_);
    for (Sequence sequence = part.before + 1; sequence <= part.last; ++sequence) {
      LogRecord record;
      record.sequence = sequence;
      archive_record(record, Decoder(in));
      if (sequence <= given_) continue;
      given_ = sequence;
      records.push_back(std::move(record));
    }
  }

  const Client& consumer_;
  std::string topic_;
  Reader reader_;
  Sequence given_;
  Sequence seen_ = 0;
  bool is_at_end_ = false;
  std::string bytes_;
  uint32_t parts_ = 0;
};

class KafkaLog final : public SharedLog {
 public:
  KafkaLog(std::shared_ptr<Node> node, const std::string& name)
      : node_(std::move(node)), admin_(node_->admin), topic_(node_->topic_of(name)) {}

  Sequence last() const override { return last_; }

  uint64_t fence() override {
    const std::lock_guard lock(writing_);
    writer_.reset();
    admin_.ensure_log(topic_);
    admin_.check_log(topic_);
    auto writer = std::make_unique<Transactor>(admin_.settings(), topic_, topic_,
                                               Properties{{"linger.ms", "0"}, {"compression.type", "lz4"}});
    const std::optional<Place> end = find(kEnd, Open::Await);
    written_ = end ? end->part.last : 0;
    last_ = written_;
    writer_ = std::move(writer);
    return ++epoch_;
  }

  Sequence append(uint64_t epoch, std::span<const LogRecordPtr> records) override {
    std::string bytes;
    for (const LogRecordPtr& record : records) archive_record(*record, Encoder(bytes));
    // A writer has no use for its own records.
    if (const std::unique_lock lock(following_, std::try_to_lock); lock) tail_.reset();
    const std::lock_guard lock(writing_);
    check_epoch(epoch);
    const Sequence before = written_;
    commit(before, before + records.size(), bytes);
    return before + 1;
  }

  void start_after(uint64_t epoch, Sequence trimmed) override {
    const std::lock_guard lock(writing_);
    check_epoch(epoch);
    if (trimmed < written_) throw Problem(Fault::Conflict, "not_empty", topic_ + " has records already");
    commit(trimmed, trimmed, "");
  }

  std::vector<LogRecord> follow(Sequence after, Micros patience) override {
    const std::lock_guard lock(following_);
    try {
      if (!tail_ || tail_->given() != after) seek(after);
      std::vector<LogRecord> records = gather(Steady::now() + std::chrono::microseconds(patience));
      for (Sequence known = last_;
           known < tail_->seen() && !last_.compare_exchange_weak(known, tail_->seen());)
        continue;
      return records;
    } catch (const Problem&) {
      tail_.reset();
      throw;
    }
  }

  void trim(Sequence through) override {
    if (const std::optional<Place> kept = find(through, Open::Await))
      admin_.delete_before(topic_, kept->offset);
  }

 private:
  /// What a search does about a transaction that is still open.
  enum class Open : uint8_t { Ignore, Await };

  void check_epoch(uint64_t epoch) const {
    if (!writer_ || epoch != epoch_)
      throw Problem(Fault::Unavailable, "fenced", "this node has stopped writing the site; try again");
  }

  void commit(Sequence before, Sequence last, std::string_view bytes) {
    Part part{.before = before, .last = last, .count = static_cast<uint32_t>(bytes.size() / kPartBytes + 1)};
    try {
      for (; part.index < part.count; ++part.index) {
        const std::string key = part.key();
        rd_kafka_message_t message = message_of(key, bytes.substr(part.index * kPartBytes, kPartBytes));
        writer_->add(0, {&message, 1});
      }
      writer_->commit();
    } catch (const Problem&) {
      writer_.reset();
      throw;
    }
    written_ = last;
    last_ = last;
  }

  void seek(Sequence after) {
    tail_.reset();
    admin_.ensure_log(topic_);
    const std::optional<Place> place = find(after, Open::Ignore);
    tail_.emplace(*node_->follower, topic_, place ? place->offset : RD_KAFKA_OFFSET_BEGINNING, after);
  }

  std::vector<LogRecord> gather(Steady::time_point until) {
    std::vector<LogRecord> records;
    size_t bytes = 0;
    for (Steady::time_point heard_at = Steady::now(); bytes < kFollowBytes;) {
      const bool is_sure = tail_->is_at_end() && tail_->seen() >= std::max<Sequence>(last_, tail_->given());
      const Steady::time_point deadline = is_sure ? until : std::max(until, heard_at + kTimeout);
      const Millis left = records.empty() ? std::chrono::ceil<Millis>(deadline - Steady::now()) : Millis(0);
      if (tail_->step(left, records, bytes)) {
        heard_at = Steady::now();
        continue;
      }
      if (!records.empty()) break;
      // Silence means nothing unless the brokers answer.
      admin_.partitions_of(topic_);
      if (is_sure) break;
      if (!tail_->is_at_end()) node_->follower->check(RD_KAFKA_RESP_ERR__TIMED_OUT, "read " + topic_);
      throw unavailable(fmt::format("the Kafka topic {} ends at record {}, but this node has seen {}", topic_,
                                    tail_->seen(), std::max<Sequence>(last_, tail_->given())));
    }
    return records;
  }

  /// The last append that has no record up to `after` behind it.
  std::optional<Place> find(Sequence after, Open open) {
    const std::lock_guard lock(seeking_);
    auto [low, high] = admin_.offsets_of(topic_);
    const int64_t settled = open == Open::Await ? high : 0;
    std::optional<Place> found;
    // Most searches end near the end, so they start there.
    for (int64_t stride = 2; low < high; stride = std::min(stride * 8, high)) {
      const int64_t middle = std::max(high - stride, low + (high - low) / 2);
      const std::optional<Place> place = first_from(middle, settled);
      if (place && place->offset < high && place->part.before <= after) {
        found = place;
        low = std::max(place->offset + place->part.count, middle + 1);
      } else {
        high = middle;
      }
    }
    return found;
  }

  /// The append of the first committed message from `offset` on. An end before `settled` is not yet the end.
  std::optional<Place> first_from(int64_t offset, int64_t settled) const {
    const Client& seeker = *node_->seeker;
    Reader reader(seeker, topic_);
    reader.start(0, offset);
    for (;;) {
      const MessagePtr message = reader.next(kTimeout);
      if (message && message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        if (message->offset >= settled) return std::nullopt;
        continue;
      }
      seeker.check(message ? message->err : RD_KAFKA_RESP_ERR__TIMED_OUT, "read " + topic_);
      if (const std::optional<Part> part = Part::of(*message))
        return Place{*part, message->offset - part->index};
    }
  }

  std::shared_ptr<Node> node_;
  Admin& admin_;
  const std::string topic_;
  std::atomic<Sequence> last_ = 0;

  std::mutex writing_;
  /// nullptr once the epoch is spent.
  std::unique_ptr<Transactor> writer_;
  uint64_t epoch_ = 0;
  Sequence written_ = 0;

  std::mutex following_;
  std::optional<Tail> tail_;
  std::mutex seeking_;
};

}  // namespace

std::unique_ptr<SharedLog> open_log(std::shared_ptr<Node> node, const std::string& name) {
  return std::make_unique<KafkaLog>(std::move(node), name);
}

}  // namespace skua::kafka
