#pragma once

#include <memory>

#include "core/import/source.hpp"
#include "core/mapping/mapping.hpp"

namespace skua::importing {

/// A table's columns that the mapping reads under the header's own spelling get that as their name.
std::unique_ptr<Source> spelt_for(std::unique_ptr<Source> source, const mapping::Mapping& mapping);

/// Each record as the mapping makes it. One that cannot be mapped fails alone.
std::unique_ptr<Source> mapped(std::unique_ptr<Source> source, const mapping::MappingPtr& mapping,
                               Micros now);

}  // namespace skua::importing
