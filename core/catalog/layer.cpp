#include "core/catalog/layer.hpp"

namespace skua {

void put_stamp(std::string& out, const Stamp& stamp) {
  const bool versioned = stamp.version != kUnversioned;
  out.push_back(static_cast<char>(stamp ? 1 | (versioned ? 2 : 0) | (stamp.live != 0 ? 4 : 0) : 0));
  if (!stamp) return;
  put_varint(out, stamp.written);
  if (versioned) put_signed(out, stamp.version);
  if (stamp.live != 0) put_varint(out, stamp.written - stamp.live);
}

void CellWriter::put(PropertyNo property, const Value& value, const Stamp& stamp) {
  if (!stamp) {
    header(property, CellReader::kNoStamp);
  } else if (stamp == last_stamp_) {
    header(property, CellReader::kSameStamp);
  } else {
    header(property, CellReader::kOwnStamp);
    put_stamp(out_, stamp);
    last_stamp_ = stamp;
  }
  put_value(out_, value);
}

}  // namespace skua
