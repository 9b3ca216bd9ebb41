#include "api/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>

#include <system_error>

#include "core/base/problem.hpp"

namespace skua::api {
namespace {

/// The first of this thread's OpenSSL errors, which it clears.
std::string tls_cause() {
  const auto error = ERR_peek_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "the connection broke";
}

/// Whoever pasted a key in place of its file's name must not find it in the log.
std::string_view name_of_file(std::string_view given) {
  return given.find("PRIVATE KEY") == std::string_view::npos ? given : "it must name a file, and its text";
}

std::shared_ptr<SSL_CTX> load_certificate(const config::TlsSettings& files) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) throw std::bad_alloc();
  SSL_CTX* raw = context.get();
  SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(raw, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // HTTP and WebSocket mark their own ends, and many clients just hang up.
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(raw, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(raw, 1);
  // Left alone, it would ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(raw, [](char*, int, int, void*) { return 0; });

  ERR_clear_error();
  if (SSL_CTX_use_certificate_chain_file(raw, files.cert.c_str()) != 1) {
    throw invalid("tls.cert", fmt::format("tls.cert: {} cannot be read as a certificate in PEM: {}",
                                          name_of_file(files.cert), tls_cause()));
  }
  const bool is_loaded = SSL_CTX_use_PrivateKey_file(raw, files.key.c_str(), SSL_FILETYPE_PEM) == 1;
  if (!is_loaded && ERR_GET_LIB(ERR_peek_error()) != ERR_LIB_X509) {
    throw invalid("tls.key",
                  fmt::format("tls.key: {} cannot be read as a private key in PEM with no passphrase: {}",
                              name_of_file(files.key), tls_cause()));
  }
  if (!is_loaded || SSL_CTX_check_private_key(raw) != 1)
    throw invalid("tls.key", fmt::format("tls.key: {} is not the key of the first certificate in {}",
                                         files.key, files.cert));
  return context;
}

}  // namespace

TlsSession::TlsSession(SSL_CTX& context, int descriptor) : ssl_(SSL_new(&context), SSL_free) {
  if (!ssl_ || SSL_set_fd(ssl_.get(), descriptor) != 1) throw std::bad_alloc();
  SSL_set_accept_state(ssl_.get());
}

TlsSession::Step TlsSession::read(std::span<char> room) {
  ERR_clear_error();
  size_t bytes = 0;
  const int result = room.empty() ? 1 : SSL_read_ex(ssl_.get(), room.data(), room.size(), &bytes);
  return step(result, bytes);
}

TlsSession::Step TlsSession::write(std::span<const char> bytes) {
  ERR_clear_error();
  size_t written = 0;
  const int result = bytes.empty() ? 1 : SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &written);
  return step(result, written);
}

void TlsSession::finish() {
  if (ssl_ && !is_broken_) SSL_shutdown(ssl_.get());
}

TlsSession::Step TlsSession::step(int result, size_t bytes) {
  switch (SSL_get_error(ssl_.get(), result)) {
    case SSL_ERROR_NONE: return {Outcome::Moved, bytes};
    case SSL_ERROR_WANT_READ: return {Outcome::WantsRead};
    case SSL_ERROR_WANT_WRITE: return {Outcome::WantsWrite};
    case SSL_ERROR_ZERO_RETURN: return {Outcome::Ended};
    default:
      is_broken_ = true;
      spdlog::debug("TLS failed: {}", tls_cause());
      return {Outcome::Broken};
  }
}

void Certificate::replace(const config::TlsSettings& files) {
  std::shared_ptr<SSL_CTX> fresh = load_certificate(files);
  const std::lock_guard lock(mutex_);
  context_ = std::move(fresh);
}

TlsSession Certificate::accept(int descriptor) const {
  const std::lock_guard lock(mutex_);
  return {*context_, descriptor};
}

std::string Certificate::public_key() const {
  const std::unique_ptr<BIO, decltype(&BIO_free)> out(BIO_new(BIO_s_mem()), BIO_free);
  const std::lock_guard lock(mutex_);
  PEM_write_bio_PUBKEY(out.get(), X509_get0_pubkey(SSL_CTX_get0_certificate(context_.get())));
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &text));
  return {text, size};
}

}  // namespace skua::api
