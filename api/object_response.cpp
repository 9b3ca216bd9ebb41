#include "api/object_response.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/chrono.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace skua::api {
namespace {

constexpr uint64_t kBlockBytes = 256 << 10;

/// One that is too large to hold is past the end of any object.
std::optional<uint64_t> position_in(absl::string_view digits) {
  if (digits.empty() || !std::ranges::all_of(digits, absl::ascii_isdigit)) return std::nullopt;
  uint64_t position = 0;
  return absl::SimpleAtoi(digits, &position) ? position : std::numeric_limits<uint64_t>::max();
}

/// Nothing for a header to ignore: one that is malformed, or asks for several ranges. An empty range lies
/// outside the object.
std::optional<ByteRange> range_in(absl::string_view header, uint64_t size) {
  constexpr absl::string_view kUnit = "bytes=";
  const size_t dash = header.find('-');
  if (!absl::StartsWithIgnoreCase(header, kUnit) || dash == absl::string_view::npos) return std::nullopt;
  const std::optional<uint64_t> first = position_in(header.substr(kUnit.size(), dash - kUnit.size()));
  const std::optional<uint64_t> last = position_in(header.substr(dash + 1));
  if (dash == kUnit.size() && last) return ByteRange{size - std::min(*last, size), std::min(*last, size)};
  if (!first || (last ? *last < *first : dash + 1 != header.size())) return std::nullopt;
  if (*first >= size) return ByteRange{size, 0};
  return ByteRange{*first, std::min(last.value_or(size), size - 1) - *first + 1};
}

bool lists(std::string_view header, const std::string& etag) {
  const std::vector<absl::string_view> tags = absl::StrSplit(as_absl(header), absl::ByAnyChar(", \t"));
  return header == "*" || std::ranges::find(tags, etag) != tags.end();
}

std::string_view content_type_of(std::string_view key) {
  return key.ends_with(".gz")        ? "application/gzip"
         : key.ends_with(".parquet") ? "application/vnd.apache.parquet"
                                     : "application/octet-stream";
}

}  // namespace

Response object_response(const Request& request, std::shared_ptr<ObjectReader> object,
                         std::function<void()> before_block) {
  const ObjectInfo& info = object->info();
  const std::string etag = fmt::format("\"{}\"", info.etag);
  const std::string modified =
      fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(time_t{info.modified / kSecond}));
  if (const std::string_view wanted = request.header("If-Match"); !wanted.empty() && !lists(wanted, etag))
    return problem_response({Fault::Conflict, "object_changed", "the file does not have that ETag"}, 412);

  Response response{.body = {},
                    .content_type = content_type_of(info.key),
                    .headers = {{"ETag", etag},
                                {"Last-Modified", modified},
                                {"Accept-Ranges", "bytes"},
                                {"Cache-Control", "private, no-cache"}}};
  if (const std::string_view held = request.header("If-None-Match");
      lists(held, etag) || lists(held, "W/" + etag)) {
    response.status = 304;
    return response;
  }

  const std::string_view version = request.header("If-Range");
  const std::optional<ByteRange> asked = version.empty() || version == etag || version == modified
                                             ? range_in(as_absl(request.header("Range")), info.size)
                                             : std::nullopt;
  if (asked && asked->length == 0) {
    response =
        problem_response({Fault::Invalid, "bad_range", fmt::format("the file has {} bytes", info.size)}, 416);
    response.headers.emplace_back("Content-Range", fmt::format("bytes */{}", info.size));
    return response;
  }
  if (asked) {
    response.status = 206;
    response.headers.emplace_back("Content-Range", fmt::format("bytes {}-{}/{}", asked->offset,
                                                               asked->offset + asked->length - 1, info.size));
  }
  ByteRange left = asked.value_or(ByteRange{0, info.size});
  response.headers.emplace_back("Content-Length", std::to_string(left.length));
  response.stream = [object = std::move(object), before_block = std::move(before_block), left]() mutable {
    const ByteRange block{left.offset, std::min(left.length, kBlockBytes)};
    if (block.length == 0) return std::string();
    before_block();
    left = {left.offset + block.length, left.length - block.length};
    return object->read(block);
  };
  return response;
}

}  // namespace skua::api
