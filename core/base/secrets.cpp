#include "core/base/secrets.hpp"

#include <absl/strings/escaping.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <stdexcept>

namespace skua {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// Lets OpenSSL fill a buffer. `fill` says whether it did.
std::string hex_of(size_t size, auto&& fill) {
  std::string bytes(size, '\0');
  if (!fill(reinterpret_cast<unsigned char*>(bytes.data()))) throw std::runtime_error("OpenSSL failed");
  return absl::BytesToHexString(bytes);
}

}  // namespace

std::string random_hex(size_t bytes) {
  return hex_of(bytes, [&](unsigned char* out) { return RAND_bytes(out, static_cast<int>(bytes)) == 1; });
}

std::string sha256_hex(std::string_view text) {
  return hex_of(SHA256_DIGEST_LENGTH,
                [&](unsigned char* out) { return SHA256(bytes_of(text), text.size(), out) != nullptr; });
}

std::string hmac_hex(std::string_view key, std::string_view text) {
  return hex_of(SHA256_DIGEST_LENGTH, [&](unsigned char* out) {
    return HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(text), text.size(), out,
                nullptr) != nullptr;
  });
}

bool same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

}  // namespace skua
