#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace skua {

[[gnu::always_inline]] inline void put_varint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<char>(number | 0x80));
  out.push_back(static_cast<char>(number));
}

inline void put_signed(std::string& out, int64_t number) {
  put_varint(out, (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63));
}

inline void put_text(std::string& out, std::string_view text) {
  put_varint(out, text.size());
  out.append(text);
}

/// Reads what the `put_` functions wrote. Throws a Problem (Damaged) rather than read past the end.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool done() const { return next_ == end_; }
  std::string_view rest() const { return {next_, end_}; }

  uint8_t byte() {
    if (done()) overrun();
    return static_cast<uint8_t>(*next_++);
  }

  uint64_t varint() {
    const uint8_t first = byte();
    return first < 0x80 ? first : long_varint(first);
  }

  int64_t signed_varint() {
    const uint64_t number = varint();
    return static_cast<int64_t>((number >> 1) ^ (0 - (number & 1)));
  }

  std::string_view take(size_t size) {
    if (size > static_cast<size_t>(end_ - next_)) overrun();
    next_ += size;
    return {next_ - size, size};
  }

  std::string_view text() { return take(varint()); }

 private:
  [[noreturn]] static void overrun();

  uint64_t long_varint(uint8_t first) {
    uint64_t number = first & 0x7fU;
    for (int shift = 7; shift < 64; shift += 7) {
      const uint8_t part = byte();
      number |= static_cast<uint64_t>(part & 0x7fU) << shift;
      if (part < 0x80) return number;
    }
    overrun();
  }

  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

/// A fast hash that is the same on every machine, so it may be stored. Not for secrets.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  explicit operator bool() const { return low != 0 || high != 0; }
  bool operator==(const Digest&) const = default;
};

Digest digest(std::string_view bytes, uint64_t seed = 0);
void put_digest(std::string& out, const Digest& value);
Digest read_digest(ByteReader& in);

}  // namespace skua
