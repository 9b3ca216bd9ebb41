#include "core/base/bytes.hpp"

#include <xxhash.h>

#include <bit>
#include <cstring>

#include "core/base/problem.hpp"

namespace skua {

static_assert(std::endian::native == std::endian::little, "stored formats are little-endian");

void ByteReader::overrun() {
  throw Problem(Fault::Damaged, "damaged", "stored data ends in the middle of a value");
}

Digest digest(std::string_view bytes, uint64_t seed) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.low64, hash.high64};
}

void put_digest(std::string& out, const Digest& value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

Digest read_digest(ByteReader& in) {
  Digest value;
  const std::string_view bytes = in.take(sizeof value);
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

}  // namespace skua
