#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/time.hpp"

// Whole files by key, in a local folder or a bucket.
//
// A key is parts joined by '/', of at most kMaxKeyBytes in all. No part is empty, "." or "..", or longer
// than 255 bytes. One key must not be a folder of another, as "a" is of "a/b".
//
// Every call may block, and throws a Problem if it fails: Invalid for a bad key, NotFound, DiskFull, or
// Unavailable once a few retries are spent. No message holds a secret.

namespace skua {

inline constexpr size_t kMaxKeyBytes = 900;

struct ObjectInfo {
  std::string key;
  uint64_t size = 0;
  /// A bucket may round it to the second.
  Micros modified = 0;
  /// Opaque, without quotes. It changes when the content does, and may when it does not.
  std::string etag;
};

/// Clipped to the object's end.
struct ByteRange {
  uint64_t offset = 0;
  uint64_t length = std::numeric_limits<uint64_t>::max();
};

/// Makes one object, of any size, in bounded memory. Dropped before `commit`, it leaves no trace. For one
/// thread at a time.
class ObjectWriter {
 public:
  virtual ~ObjectWriter() = default;

  /// Each call may be a system call, so pass blocks, not lines.
  virtual void write(std::string_view bytes) = 0;
  /// Makes the object appear, whole and durable, in place of any that had its key.
  virtual void commit() = 0;
};

/// Reads one version of an object. If that is replaced or removed meanwhile, `read` goes on with it or throws
/// (Conflict, NotFound): it never gives bytes of another. For one thread at a time.
class ObjectReader {
 public:
  virtual ~ObjectReader() = default;

  virtual const ObjectInfo& info() const = 0;
  virtual std::string read(ByteRange range) = 0;
};

/// A path on this machine. If it is temporary, the file goes with the last pointer.
using LocalFile = std::shared_ptr<const std::filesystem::path>;

/// Thread-safe.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  virtual std::unique_ptr<ObjectWriter> create(const std::string& key) = 0;
  virtual std::unique_ptr<ObjectReader> open(const std::string& key) = 0;
  virtual std::optional<ObjectInfo> stat(const std::string& key) = 0;
  /// A missing object is no error.
  virtual void remove(const std::string& key) = 0;
  /// Visits the objects whose keys start with `prefix` and come after `after`, in byte order, until `visit`
  /// returns false. `visit` may use the store. A prefix need not end with '/', so "a" also gives "ab/c".
  virtual void list(const std::string& prefix, const std::string& after,
                    const std::function<bool(const ObjectInfo&)>& visit) = 0;

  /// The object as a file, to read only: in a folder the object itself, from a bucket a temporary copy whose
  /// name ends as the key does.
  virtual LocalFile fetch(const std::string& key) = 0;
  /// An unused temporary path that ends with `name`, for a library that writes only to files.
  virtual LocalFile scratch_file(std::string_view name) = 0;

  /// An address at which anyone may GET the object from `now` until `lifetime`, of at most 7 days, has
  /// passed. Nothing for a folder, which Skua has to serve itself. Does no I/O.
  virtual std::optional<std::string> presign(const std::string& key, Micros now, Micros lifetime) = 0;

  void put(const std::string& key, std::string_view bytes);
  void put_file(const std::string& key, const std::filesystem::path& file);
  std::string get(const std::string& key, ByteRange range = {});
  /// Passes an object to `take` in blocks of a few MiB.
  void stream(const std::string& key, const std::function<void(std::string_view)>& take);
  std::vector<ObjectInfo> list_all(const std::string& prefix);
};

using ObjectStorePtr = std::shared_ptr<ObjectStore>;

/// Opens another place, with the endpoint and credentials of the server's own store: an absolute path, or a
/// file://, s3:// or gs:// address. Keys are relative to it, as to a folder. It does no I/O, and throws a
/// Problem (Invalid) for a bad address. Whether the user may read that place is for the caller to check.
using OpenObjects = std::function<ObjectStorePtr(const std::string& address)>;

bool is_object_key(std::string_view key);
/// Throws a Problem (Invalid) unless it is one.
void check_object_key(std::string_view key);

/// Any text, such as a category's id, as one part of a key. Different texts give different parts, made of
/// letters, digits and "-_~" only, and of at most 120 bytes.
std::string key_part(std::string_view text);

}  // namespace skua
