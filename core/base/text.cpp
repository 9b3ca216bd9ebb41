#include "core/base/text.hpp"

#include <simdjson.h>

#include "core/base/icu.hpp"

namespace skua {

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes.data(), bytes.size()); }

std::string repair_utf8(std::string_view bytes) { return to_utf8(from_utf8(bytes)); }

}  // namespace skua
