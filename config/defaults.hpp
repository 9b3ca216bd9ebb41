#pragma once

#include <filesystem>
#include <string_view>

namespace skua::config {

inline constexpr std::string_view kDefaultListen = "127.0.0.1:7582";

/// In the data folder: the admin token that the server generated, if SKUA_ADMIN_TOKEN was not set.
inline constexpr std::string_view kTokenFile = "admin.token";
/// In the data folder: signs access tokens.
inline constexpr std::string_view kSigningKeyFile = "token.key";
/// In the data folder: the public key of the server's certificate, by which local commands know it.
inline constexpr std::string_view kPublicKeyFile = "tls.pub";
/// In the data folder: the URL of the running server. It appears once the server listens.
inline constexpr std::string_view kAddressFile = "address";

/// $SKUA_DATA, else skua/ under $XDG_DATA_HOME or ~/.local/share.
std::filesystem::path default_data_folder();

}  // namespace skua::config
