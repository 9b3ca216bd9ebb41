#include "core/base/compression.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "core/base/problem.hpp"

namespace skua {
namespace {

using Sink = std::function<void(std::string_view)>;
constexpr size_t kPieceBytes = size_t{256} << 10;

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

Problem unreadable(std::string_view format, std::string_view cause) {
  return {Fault::Invalid, "bad_compression", fmt::format("the {} data cannot be read: {}", format, cause)};
}

void expand_gzip(std::string_view bytes, const Sink& sink) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  std::vector<char> piece(kPieceBytes);
  for (;;) {
    const size_t offered = std::min(bytes.size(), kPieceBytes);
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw unreadable("gzip", stream.msg != nullptr ? stream.msg : "it is cut off");
    }
    bytes.remove_prefix(offered - stream.avail_in);
    sink({piece.data(), piece.size() - stream.avail_out});
    if (status != Z_STREAM_END) continue;
    if (bytes.empty()) return;
    inflateReset(&stream);  // Another member follows.
  }
}

void expand_zstd(std::string_view bytes, const Sink& sink) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  std::vector<char> piece(kPieceBytes);
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  for (;;) {
    ZSTD_outBuffer out{piece.data(), piece.size(), 0};
    const size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0) throw unreadable("zstd", ZSTD_getErrorName(wanted));
    sink({piece.data(), out.pos});
    if (in.pos < in.size) continue;
    if (wanted == 0) return;
    if (out.pos < out.size) throw unreadable("zstd", "it is cut off");
  }
}

}  // namespace

bool is_compressed(std::string_view bytes) { return is_gzip(bytes) || bytes.starts_with("\x28\xb5\x2f\xfd"); }

void decompress(std::string_view bytes, const Sink& sink) {
  if (is_gzip(bytes)) {
    expand_gzip(bytes, sink);
  } else {
    expand_zstd(bytes, sink);
  }
}

}  // namespace skua
