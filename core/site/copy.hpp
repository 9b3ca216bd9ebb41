#pragma once

#include "core/catalog/schema.hpp"
#include "core/engine/store.hpp"

namespace skua {

/// The first state of a snapshot that is made from another's whole image. Items whose definitions are the
/// same share their memory. Values are converted where a definition differs, and dropped where it is gone.
/// Throws a Problem (Conflict) that names an item which does not fit its new definitions.
Image copy_image(Image source, const Schemas& from, const Schemas& to);

}  // namespace skua
