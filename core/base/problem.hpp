#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace skua {

/// The kinds of failure that a caller treats differently. The API maps each to a status code.
enum class Fault : uint8_t {
  Invalid,
  Unauthenticated,
  Forbidden,
  NotFound,
  Conflict,
  Expired,
  TooLarge,
  Unsupported,
  KeyReused,
  Overloaded,
  Unavailable,
  DiskFull,
  Damaged,
  Internal,
};

/// The one exception that Skua throws on purpose. `code` is stable, for programs; `what()` is for people.
class Problem : public std::runtime_error {
 public:
  Problem(Fault fault, std::string code, const std::string& message, std::string field = {})
      : std::runtime_error(message), fault_(fault), code_(std::move(code)), field_(std::move(field)) {}

  Fault fault() const { return fault_; }
  const std::string& code() const { return code_; }
  /// The property, parameter or key at fault. Empty if there is none.
  const std::string& field() const { return field_; }

 private:
  Fault fault_;
  std::string code_;
  std::string field_;
};

/// A bad parameter or field of a request.
inline Problem invalid(std::string_view field, const std::string& message) {
  return {Fault::Invalid, "invalid", message, std::string(field)};
}

/// A user's text in quotes for a message, cut at a character boundary if it is long.
std::string quoted(std::string_view text);
// For a std::string, argument-dependent lookup would otherwise prefer std::quoted.
inline std::string quoted(const std::string& text) { return quoted(std::string_view(text)); }
inline std::string quoted(std::string& text) { return quoted(std::string_view(text)); }
inline std::string quoted(const char* text) { return quoted(std::string_view(text)); }

}  // namespace skua
