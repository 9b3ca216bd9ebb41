#pragma once

#include <filesystem>
#include <string_view>

#include "core/base/problem.hpp"

namespace skua {

/// `verb` is what could not be done to the path, and `error` an errno.
Problem disk_problem(const std::filesystem::path& path, int error, std::string_view verb = "write");

/// Makes a file's bytes, or a folder's entries, outlast a power cut.
void sync_path(const std::filesystem::path& path);

/// Makes a folder and those above it, so that they outlast a power cut.
void make_folders(const std::filesystem::path& path);

/// An open file.
class Descriptor {
 public:
  /// `Refuse` takes an absolute path, and fails if any part is a link, even one that is made meanwhile.
  enum class Links : bool { Follow, Refuse };

  /// `flags` are those of open(2). Throws a Problem.
  Descriptor(const std::filesystem::path& path, int flags, Links links = Links::Follow);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number() const { return number_; }
  void write(std::string_view bytes) const;
  void sync() const;
  /// Locks it until it is closed, unless another has. Says whether it did.
  bool try_lock() const;

 private:
  std::filesystem::path path_;
  int number_;
};

}  // namespace skua
