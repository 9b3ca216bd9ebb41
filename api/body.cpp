#include "api/body.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "core/base/compression.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

/// A body that expands beyond this is measured before it is kept, so that one past the limit costs little.
constexpr size_t kTrustedBytes = size_t{16} << 20;
/// While it is measured, zstd keeps up to this much of it.
constexpr size_t kBodyWindowBytes = size_t{128} << 20;
/// The kernel takes a reply of this size at once.
constexpr size_t kShortReplyBytes = size_t{64} << 10;

void check_size(size_t bytes, size_t limit) {
  if (bytes <= limit) return;
  throw Problem(
      Fault::TooLarge, "body_too_large",
      fmt::format("the body has more than {} bytes, which is the limit after decompression", limit));
}

}  // namespace

class Bodies::Body {
 public:
  explicit Body(const Bodies& bodies) : max_bytes_(bodies.max_bytes_), held_(bodies.held_) {}
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;
  ~Body() { *held_ -= counted_; }

  /// A body that is alone always has room, or a low setting would refuse it for ever.
  void grow_to(size_t bytes) {
    if (bytes <= counted_) return;
    const size_t held = *held_ += bytes - counted_;
    counted_ = bytes;
    if (held > max_bytes_ && held > counted_) {
      throw Problem(Fault::Overloaded, "overloaded",
                    "the server holds too many requests or replies; try again");
    }
  }

  void expand(size_t limit) {
    const std::string packed = std::exchange(text, {});
    size_t size = 0;
    decompress(packed, [&](std::string_view piece) {
      check_size(size += piece.size(), limit);
      grow_to(std::min(size, kTrustedBytes + kBodyWindowBytes));
      if (size <= kTrustedBytes) text.append(piece);
    });
    if (size <= kTrustedBytes) return;
    grow_to(size);
    text.clear();
    text.reserve(size);
    decompress(packed, [&](std::string_view piece) { text.append(piece); });
  }

  std::string text;

 private:
  size_t max_bytes_;
  std::shared_ptr<std::atomic<size_t>> held_;
  size_t counted_ = 0;
};

std::shared_ptr<Bodies::Body> Bodies::receive(Request& request, size_t limit) const {
  auto body = std::make_shared<Body>(*this);
  body->text = request.read_body([&](size_t bytes) {
    check_size(bytes, limit);
    body->grow_to(bytes);
  });
  return body;
}

std::shared_ptr<const std::string> Bodies::read_as_sent(Request& request, size_t limit) {
  const std::shared_ptr<Body> body = receive(request, limit);
  return {body, &body->text};
}

std::shared_ptr<const std::string> Bodies::read(Request& request, size_t limit, size_t weight) {
  const std::string encoding = absl::AsciiStrToLower(as_absl(request.header("Content-Encoding")));
  const bool is_declared = encoding == "gzip" || encoding == "x-gzip" || encoding == "zstd";
  if (!is_declared && !encoding.empty() && encoding != "identity") {
    throw Problem(Fault::Unsupported, "unsupported_encoding",
                  fmt::format("a body may be gzip or zstd, not {}", quoted(encoding)), "Content-Encoding");
  }
  const std::shared_ptr<Body> body = receive(request, limit);
  if (is_compressed(body->text)) {
    body->expand(limit);
  } else if (is_declared && !body->text.empty()) {
    throw Problem(Fault::Invalid, "bad_compression", fmt::format("the body is not {} data", encoding),
                  "Content-Encoding");
  }
  body->grow_to(weight * body->text.size());
  return {body, &body->text};
}

void Bodies::hold(Response& reply) const {
  if (reply.body.size() <= kShortReplyBytes) return;
  const auto room = std::make_shared<Body>(*this);
  room->grow_to(reply.body.size());
  reply.room = room;
}

}  // namespace skua::api
