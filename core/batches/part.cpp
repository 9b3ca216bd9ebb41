#include "core/batches/part.hpp"
#include "core/base/format_version.hpp"

#include <zstd.h>

#include <algorithm>

#include "core/base/problem.hpp"

namespace skua {
namespace {

constexpr char kVersion = 1;

std::string squeeze(std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(1 + ZSTD_compressBound(bytes.size()), kVersion);
  const size_t size =
      ZSTD_compress2(context.get(), &packed[1], packed.size() - 1, bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(1 + size);
  return packed;
}

std::string expand(std::string_view packed) {
  // SQLite holds no larger value, so no part was ever larger.
  constexpr uint64_t kMaxBytes = uint64_t{2} << 30;
  // A block of zstd takes at least 4 bytes, and gives at most 128 KiB.
  constexpr uint64_t kMaxRatio = 32 << 10;
  refuse_if_newer("a part of a failed batch", packed.front(), kVersion);
  const std::string_view frame = packed.substr(1);
  const uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (packed.front() == kVersion && size <= std::min(kMaxBytes, frame.size() * kMaxRatio)) {
    std::string bytes(size, '\0');
    if (ZSTD_decompress(bytes.data(), size, frame.data(), frame.size()) == size) return bytes;
  }
  throw Problem(Fault::Damaged, "damaged", "stored failed records are damaged");
}

/// Numbers are stored as steps, so that the errors of like records are the same bytes, and compress to
/// nothing.
template <class Record>
std::string pack_all(std::span<const Record> records) {
  if (records.empty()) return {};
  std::string bytes;
  Encoder put(bytes);
  put(records.size());
  const Record start;
  const Record* last = &start;
  for (const Record& record : records) {
    put(record.line - last->line, record.position - last->position, record.received - last->received,
        record.property, record.code, record.message, record.key, record.id, record.text);
    last = &record;
  }
  return squeeze(bytes);
}

/// Moves on through records that rise in position, and gives the one at `position`, or nullptr.
const FailedRecord* seek(std::span<const FailedRecord>& rest, uint64_t position) {
  while (!rest.empty() && rest.front().position < position) rest = rest.subspan(1);
  return !rest.empty() && rest.front().position == position ? rest.data() : nullptr;
}

}  // namespace

Rejection FailedRecord::error() const {
  return {line, position, std::string(id), std::string(property), std::string(code), std::string(message),
          {}};
}

Rejection FailedRecord::whole() const {
  Rejection rejection = error();
  rejection.text = text;
  rejection.key = key;
  rejection.received = received;
  return rejection;
}

std::string pack(const std::vector<Rejection>& rejections) { return pack_all<Rejection>(rejections); }
std::string pack(std::span<const FailedRecord> records) { return pack_all(records); }

FailedRecords unpack(std::string_view packed) {
  if (packed.empty()) return {};
  FailedRecords all{std::make_shared<std::string>(expand(packed)), {}};
  ByteReader in(*all.bytes);
  // With a count that is too high, the bytes run out first.
  all.records.resize(std::min<uint64_t>(in.varint(), all.bytes->size()));
  FailedRecord last;
  for (FailedRecord& record : all.records) {
    last.line += in.varint();
    last.position += in.varint();
    last.received += in.varint();
    Decoder{in}(last.property, last.code, last.message, last.key, last.id, last.text);
    record = last;
  }
  return all;
}

std::vector<FailedRecord> standing_of(std::span<const FailedRecord> part) {
  std::vector<FailedRecord> standing;
  standing.reserve(part.size());
  // An empty message stands for the part's own.
  for (const FailedRecord& record : part)
    standing.push_back({.position = record.position, .property = record.property, .code = record.code});
  return standing;
}

std::vector<FailedRecord> standing_after(std::span<const FailedRecord> standing,
                                         std::span<const uint64_t> positions,
                                         std::span<const FailedRecord> again) {
  std::vector<FailedRecord> after;
  for (const FailedRecord& record : standing) {
    if (const FailedRecord* anew = seek(again, record.position)) {
      after.push_back({.position = anew->position,
                       .property = anew->property,
                       .code = anew->code,
                       .message = anew->message});
    } else if (!std::ranges::binary_search(positions, record.position)) {
      after.push_back(record);
    }
  }
  return after;
}

FailedRecords still_failing(const FailedRecords& part, const FailedRecords& standing) {
  const auto both = std::make_shared<std::array<std::shared_ptr<const std::string>, 2>>(
      std::array{part.bytes, standing.bytes});
  FailedRecords failing{{both, part.bytes.get()}, {}};
  failing.records.reserve(standing.records.size());
  std::span<const FailedRecord> rest = standing.records;
  for (const FailedRecord& record : part.records) {
    const FailedRecord* now = seek(rest, record.position);
    if (now == nullptr) continue;
    FailedRecord& kept = failing.records.emplace_back(record);
    kept.property = now->property;
    kept.code = now->code;
    if (!now->message.empty()) kept.message = now->message;
  }
  return failing;
}

}  // namespace skua
