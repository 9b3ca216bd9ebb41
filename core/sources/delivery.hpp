#pragma once

#include "core/engine/slice.hpp"
#include "core/ports/topics.hpp"

namespace skua {

/// Messages of an upstream topic, as the records of one batch. A record's `line` is its message's offset.
class Delivery {
 public:
  Delivery(std::span<const TopicReader::Message> messages, const Limits& limits);

  /// `offsets`, moved past these messages.
  Offsets advance(Offsets offsets) const;

  /// Fills a slice that has its rules. A key is the id of a record that has none, and a null value deletes
  /// the item of its key.
  void fill(Slice& slice, const Store& store) const;

  /// The records as signals. Each one's `position` is the same whenever its message comes again, and
  /// `renumber` turns those of the rejected ones into places in this batch.
  std::vector<RawRecord> signals() const;
  void renumber(std::vector<Rejection>& rejections) const;

 private:
  struct Range {
    size_t start = 0;
    size_t size = 0;
  };
  struct Piece {
    int32_t partition = 0;
    int64_t offset = 0;
    /// Tells it from the message that an earlier topic of the same name had there.
    int64_t time = 0;
    /// Among the records of its message.
    size_t index = 0;
    Range text = {};
    Range key = {};
    bool deletes = false;

    uint64_t identity() const;
  };

  void add_deletion(Piece piece, const std::optional<std::string>& key);
  void add_records(Piece piece, const TopicReader::Message& message, const Limits& limits);
  Range keep(std::string_view bytes);
  std::string_view at(const Range& range) const {
    return std::string_view(*body_).substr(range.start, range.size);
  }

  std::shared_ptr<std::string> body_ = std::make_shared<std::string>();
  std::vector<Piece> pieces_;
};

}  // namespace skua
