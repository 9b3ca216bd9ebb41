#pragma once

#include <string>

#include "core/base/json.hpp"
#include "core/catalog/schema.hpp"

namespace skua {

/// Encodes JSON as a value of the property's type, and appends its bytes to `out`. Null is Tag::Absent.
/// Takes any form that loses nothing; otherwise throws a Problem with the code `wrong_type`.
Tag coerce(const Json& json, const Property& property, std::string& out);

/// "string", "integer" and so on.
std::string_view name_of(Tag type);
/// Throws a Problem (Invalid) that lists the types.
Tag parse_type(std::string_view name);

}  // namespace skua
