#include "core/signals/record.hpp"
#include "core/base/format_version.hpp"

#include <utility>

#include "core/base/problem.hpp"

namespace skua::signals {
namespace {

LogRecordPtr record_of(const Head& head, std::string body, Micros now) {
  return std::make_shared<LogRecord>(LogRecord{.time = now, .head = encode(head), .body = std::move(body)});
}

}  // namespace

Head Head::of(const LogRecord& record) {
  refuse_if_newer("a record in signals.db", decode<uint8_t>(record.head), kVersion);
  return decode<Head>(record.head);
}

void Block::add(Day day, IdHash id, std::string_view cells) {
  Encoder{body_}(StoredRow{day, id != 0, cells});
  if (id != 0) head_.ids.push_back(id);
  ++head_.rows;
}

LogRecordPtr Block::take(Micros now) {
  head_.body_bytes = body_.size();
  return record_of(std::exchange(head_, {.kind = head_.kind}), std::exchange(body_, {}), now);
}

LogRecordPtr erasure_record(std::string column, std::string text, Micros now) {
  return record_of({.kind = Head::Kind::Erasure, .column = std::move(column), .text = std::move(text)}, {},
                   now);
}

}  // namespace skua::signals
