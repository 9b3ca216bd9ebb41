#pragma once

#include <absl/strings/escaping.h>
#include <openssl/evp.h>

#include <memory>
#include <string>
#include <string_view>

namespace skua {

/// The SHA-256 of bytes that come in pieces.
class Sha256 {
 public:
  Sha256() { EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr); }

  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  /// In hexadecimal.
  std::string finish() {
    std::string sum(32, '\0');
    EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(sum.data()), nullptr);
    return absl::BytesToHexString(sum);
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace skua
