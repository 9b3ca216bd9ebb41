#include "core/ports/object_store.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/base/problem.hpp"
#include "core/base/secrets.hpp"
#include "core/base/text.hpp"
#include "core/ports/file_blocks.hpp"

namespace skua {
namespace {

constexpr size_t kBlockBytes = size_t{4} << 20;
constexpr size_t kMaxPartBytes = 255;

}  // namespace

void ObjectStore::put(const std::string& key, std::string_view bytes) {
  const std::unique_ptr<ObjectWriter> writer = create(key);
  writer->write(bytes);
  writer->commit();
}

void ObjectStore::put_file(const std::string& key, const std::filesystem::path& file) {
  const std::unique_ptr<ObjectWriter> writer = create(key);
  for_each_block(file, [&](std::string_view block) { writer->write(block); });
  writer->commit();
}

std::string ObjectStore::get(const std::string& key, ByteRange range) { return open(key)->read(range); }

void ObjectStore::stream(const std::string& key, const std::function<void(std::string_view)>& take) {
  const std::unique_ptr<ObjectReader> reader = open(key);
  for (uint64_t offset = 0; offset < reader->info().size; offset += kBlockBytes)
    take(reader->read({offset, kBlockBytes}));
}

std::vector<ObjectInfo> ObjectStore::list_all(const std::string& prefix) {
  std::vector<ObjectInfo> objects;
  list(prefix, "", [&](const ObjectInfo& object) {
    objects.push_back(object);
    return true;
  });
  return objects;
}

bool is_object_key(std::string_view key) {
  if (key.size() > kMaxKeyBytes || key.find('\0') != std::string_view::npos) return false;
  const std::vector<absl::string_view> parts = absl::StrSplit(as_absl(key), '/');
  return !key.empty() && std::ranges::none_of(parts, [](absl::string_view part) {
    return part.empty() || part == "." || part == ".." || part.size() > kMaxPartBytes;
  });
}

void check_object_key(std::string_view key) {
  if (is_object_key(key)) return;
  throw invalid("key", fmt::format("{} cannot name an object: it takes up to {} bytes, in parts of 1 to {} "
                                   "bytes between slashes, none of them '.' or '..'",
                                   quoted(key), kMaxKeyBytes, kMaxPartBytes));
}

std::string key_part(std::string_view text) {
  constexpr size_t kMost = 120;
  constexpr size_t kHashDigits = 32;
  std::string part;
  for (const unsigned char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_') {
      part.push_back(static_cast<char>(c));
    } else {
      part += fmt::format("~{:02x}", c);
    }
  }
  if (!part.empty() && part.size() <= kMost) return part;
  // No escaped text has two tildes in a row.
  return part.substr(0, kMost - kHashDigits - 2) + "~~" + sha256_hex(text).substr(0, kHashDigits);
}

}  // namespace skua
