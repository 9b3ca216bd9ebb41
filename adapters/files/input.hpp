#pragma once

#include <cstdio>
#include <limits>
#include <memory>
#include <string>
#include <string_view>

namespace skua::files {

/// A nameless file under $TMPDIR, which goes when nothing has it open.
class Spool {
 public:
  Spool();

  void write(std::string_view bytes);
  /// Makes what was written readable.
  void flush();
  void read(size_t offset, size_t size, std::string& into) const;
  /// A path by which this process can open it.
  std::string path() const;

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

/// Throws a Problem (TooLarge) if what a file has expanded to is more than it may.
void check_expansion(size_t bytes, size_t most_bytes);

/// A file's bytes, mapped into memory. What is not a plain file already, because it is piped, compressed or
/// in another encoding, is first written to a Spool. Every function throws a Problem that gives the cause,
/// but not the file's name.
class Input {
 public:
  /// Opens a path, or standard input for `-`, and expands gzip or zstd, to at most `most_bytes`.
  explicit Input(const std::string& path, size_t most_bytes = std::numeric_limits<size_t>::max());

  /// Makes the bytes UTF-8 with no byte order mark, and gives the encoding that they had. With none given,
  /// libmagic names it.
  std::string decode(const std::string& encoding);

  std::string_view bytes() const { return mapping_.substr(mark_size_); }
  /// A path at which a library can read the same bytes.
  std::string path() const;

  /// Says how far reading has come, so that the memory behind it can go. Those bytes stay readable.
  void reached(size_t offset);
  /// Lets the memory of all that has been read go.
  void release();

 private:
  void map(const std::string& path);
  void map(Spool& spool);
  /// The place of the first byte outside ASCII from `from` on, or `end`.
  size_t find_special(size_t from, size_t end);
  /// The bytes from which the encoding is named. None if all are ASCII.
  std::string sample();
  void convert(const std::string& encoding);

  std::shared_ptr<std::FILE> file_;
  std::shared_ptr<void> memory_;
  std::string_view mapping_;
  size_t mark_size_ = 0;
  size_t released_at_ = 0;
};

}  // namespace skua::files
