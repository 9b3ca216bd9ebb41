#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "api/routes.hpp"
#include "protocol/upload.hpp"

namespace skua::api {

/// The codes in sign-in links. Each is good once, and none outlives the process. Thread-safe.
class SignInCodes {
 public:
  /// `era` changes whenever all sessions are ended. A code is good only in the one that it was issued in.
  std::string issue(Micros now, Micros expires, Micros era);
  bool redeem(std::string_view code, Micros now, Micros era);

 private:
  struct Validity {
    Micros expires;
    Micros era;
  };

  std::mutex mutex_;
  /// By the code's hash, so that a lookup's time tells nothing of the code.
  std::map<std::string, Validity> issued_;
};

struct Console {
  explicit Console(std::function<std::string(Upload)> importer) : import(std::move(importer)) {}

  std::function<std::string(Upload)> import;
  SignInCodes codes;
};

/// Whether a link gave this token, and it is still good. It then stands for the server's admin token.
/// Throws a Problem (Unavailable) until the default site has read which sessions were ended.
bool is_console_session(const Service& service, std::string_view bearer);

/// For a route of the server's admin whose reply would let a session outlive its end.
void refuse_console_session(const Call& call, std::string_view what);

/// For JSON that may hold a credential: a refusal quotes none of it.
JsonDocument parse_confidential(std::string_view json);

Routes console_routes();

}  // namespace skua::api
