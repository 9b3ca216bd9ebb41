#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "config/settings.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace skua::api {

/// The server's side of TLS on one socket, or nothing for a plain one. The first read makes the handshake. A
/// step blocks if the socket does. For one thread at a time.
class TlsSession {
 public:
  /// A step that wants something has to be made again, with the same bytes, once the socket is ready for
  /// that.
  enum class Outcome : uint8_t { Moved, WantsRead, WantsWrite, Ended, Broken };
  struct Step {
    Outcome outcome = Outcome::Moved;
    size_t bytes = 0;
  };
  /// What one record holds.
  static constexpr size_t kRecordBytes = 16384;

  TlsSession() = default;
  TlsSession(ssl_ctx_st& context, int descriptor);

  explicit operator bool() const { return ssl_ != nullptr; }

  Step read(std::span<char> room);
  Step write(std::span<const char> bytes);
  /// Tells the peer that nothing follows, if it can.
  void finish();

 private:
  Step step(int result, size_t bytes);

  std::shared_ptr<ssl_st> ssl_;
  bool is_broken_ = false;
};

/// The certificate that new connections get. Thread-safe.
class Certificate {
 public:
  /// Throws a Problem that names the file at fault.
  explicit Certificate(const config::TlsSettings& files) { replace(files); }

  /// If it throws, the old one stays.
  void replace(const config::TlsSettings& files);
  TlsSession accept(int descriptor) const;
  /// In PEM.
  std::string public_key() const;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace skua::api
