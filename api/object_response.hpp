#pragma once

#include <memory>

#include "api/http.hpp"
#include "core/ports/object_store.hpp"

namespace skua::api {

/// Answers a GET or HEAD with an object, a block at a time, as Range, If-Range, If-Match and If-None-Match
/// ask (RFC 9110). `before_block` throws to cut the download short.
Response object_response(const Request& request, std::shared_ptr<ObjectReader> object,
                         std::function<void()> before_block);

}  // namespace skua::api
