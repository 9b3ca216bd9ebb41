#pragma once

#include <sys/types.h>

#include <filesystem>

namespace skua {

/// A new folder under $TMPDIR that goes when this object or this process does, even by `kill -9`: a child
/// process waits for that, and removes it. Make it before any thread starts.
class EphemeralFolder {
 public:
  EphemeralFolder();
  EphemeralFolder(const EphemeralFolder&) = delete;
  EphemeralFolder& operator=(const EphemeralFolder&) = delete;
  ~EphemeralFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  /// The child reads the other end of this pipe.
  int lifeline_ = -1;
  pid_t sweeper_ = -1;
};

}  // namespace skua
