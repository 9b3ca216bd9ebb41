#pragma once

#include "e2e/client.hpp"

namespace skua::e2e {

/// The token of a new session of the console. `admin` has the server's admin token.
inline std::string sign_in(const Client& admin) {
  const std::string link = admin.post("/auth/v1/console/links")["path"].str();
  const std::string request = R"({"code": ")" + link.substr(link.find('=') + 1) + R"("})";
  return admin.as("").post("/auth/v1/console/sessions", request)["token"].str();
}

}  // namespace skua::e2e
