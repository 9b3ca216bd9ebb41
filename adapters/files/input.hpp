#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace skua::files {

/// A file's bytes, mapped into memory. What is not a plain file already, because it is piped, compressed or
/// in another encoding, is first written to a nameless file under $TMPDIR. Every function throws a Problem
/// that gives the cause, but not the file's name.
class Input {
 public:
  /// Opens a path, or standard input for `-`, and expands gzip or zstd.
  explicit Input(const std::string& path);

  /// Makes the bytes UTF-8 with no byte order mark. They are in the encoding that their mark names, or with
  /// no mark in the given one.
  void decode(const std::string& encoding);

  std::string_view bytes() const { return mapping_.substr(mark_size_); }

  /// Says how far reading has come, so that the memory behind it can go. Those bytes stay readable.
  void reached(size_t offset);
  /// Lets the memory of all that has been read go.
  void release();

 private:
  void map(int descriptor);

  std::shared_ptr<void> memory_;
  std::string_view mapping_;
  size_t mark_size_ = 0;
  size_t released_at_ = 0;
};

}  // namespace skua::files
