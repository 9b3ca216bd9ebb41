#include "adapters/objects/folder.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "adapters/disk.hpp"
#include "core/base/secrets.hpp"

namespace skua::objects {
namespace {

namespace fs = std::filesystem;
using Visit = std::function<bool(const ObjectInfo&)>;

/// Under the root, so that a rename stays on one file system. A draft is locked while its writer lives.
constexpr std::string_view kDrafts = ".drafts/";

ObjectInfo info_of(std::string key, const struct stat& file) {
  const int64_t nanoseconds = file.st_mtim.tv_sec * 1'000'000'000 + file.st_mtim.tv_nsec;
  return {std::move(key), static_cast<uint64_t>(file.st_size), nanoseconds / 1000,
          fmt::format("{:x}-{:x}-{:x}", file.st_size, nanoseconds, file.st_ino)};
}

/// Nothing unless it is a plain file.
std::optional<ObjectInfo> info_at(const fs::path& path, const std::string& key) {
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0 && errno != ENOENT && errno != ENOTDIR)
    throw disk_problem(path, errno, "read");
  return S_ISREG(file.st_mode) ? std::optional(info_of(key, file)) : std::nullopt;
}

class FolderReader final : public ObjectReader {
 public:
  FolderReader(const fs::path& path, const std::string& key)
      : file_(path, O_RDONLY | O_NONBLOCK, Descriptor::Links::Refuse) {
    info_.key = key;
    info_ = current();
  }

  const ObjectInfo& info() const override { return info_; }

  std::string read(ByteRange range) override {
    range = clipped(range, info_.size);
    std::string bytes(range.length, '\0');
    size_t done = 0;
    for (ssize_t count = 1; done < bytes.size() && count > 0; done += count) {
      count = pread(file_.number(), bytes.data() + done, bytes.size() - done, range.offset + done);
      if (count < 0) throw disk_problem(info_.key, errno, "read");
    }
    // Another program may write a file in place.
    if (done < bytes.size() || current().etag != info_.etag) refuse_changed(info_.key);
    return bytes;
  }

 private:
  ObjectInfo current() const {
    struct stat file{};
    if (fstat(file_.number(), &file) != 0) throw disk_problem(info_.key, errno, "read");
    return info_of(info_.key, file);
  }

  Descriptor file_;
  ObjectInfo info_;
};

/// A commit that was killed or failed may have left an object that shows but is not durable. So that nobody
/// builds on one, a folder is synced before its first use, and after a sync of it has failed.
class Folders {
 public:
  explicit Folders(fs::path root) : root_(std::move(root)) {}

  /// Makes a folder durable, with its entries. Like the others, it takes a path from the root.
  void settle(const fs::path& folder) {
    if (const std::lock_guard lock(mutex_); settled_.contains(folder)) return;
    if (!folder.empty()) {
      settle(folder.parent_path());
      sync_path(root_ / folder.parent_path());
    }
    sync_path(root_ / folder);
    const std::lock_guard lock(mutex_);
    settled_.insert(folder);
  }

  void move_in(const fs::path& draft, const fs::path& key) {
    const fs::path folder = key.parent_path();
    const std::lock_guard lock(changing);
    make_folders(root_ / folder);
    settle(folder);
    if (rename(draft.c_str(), (root_ / key).c_str()) != 0) throw disk_problem(root_ / key, errno);
    sync(folder);
  }

  void remove(const fs::path& key) {
    const std::lock_guard lock(changing);
    if (!info_at(root_ / key, key)) return;
    if (unlink((root_ / key).c_str()) != 0) throw disk_problem(root_ / key, errno, "remove");
    fs::path folder = key.parent_path();
    for (; !folder.empty() && rmdir((root_ / folder).c_str()) == 0; folder = folder.parent_path())
      forget(folder);
    sync(folder);
  }

  /// Keeps a removal from taking an empty folder that a commit has just made.
  std::mutex changing;

 private:
  void sync(const fs::path& folder) {
    absl::Cleanup doubt = [&] { forget(folder); };
    sync_path(root_ / folder);
    std::move(doubt).Cancel();
  }

  void forget(const fs::path& folder) {
    const std::lock_guard lock(mutex_);
    settled_.erase(folder);
  }

  fs::path root_;
  std::mutex mutex_;
  std::set<fs::path> settled_;
};

class FolderWriter final : public ObjectWriter {
 public:
  FolderWriter(fs::path draft, std::string key, std::shared_ptr<Folders> folders)
      : draft_(std::move(draft)),
        key_(std::move(key)),
        folders_(std::move(folders)),
        file_(draft_, O_WRONLY | O_CREAT | O_EXCL) {
    file_.try_lock();
  }
  FolderWriter(const FolderWriter&) = delete;
  FolderWriter& operator=(const FolderWriter&) = delete;
  ~FolderWriter() override { unlink(draft_.c_str()); }

  void write(std::string_view bytes) override { file_.write(bytes); }

  void commit() override {
    // The kernel's own stamps are milliseconds apart, which could give two versions one etag.
    std::array<timespec, 2> times{};
    clock_gettime(CLOCK_REALTIME, times.data());
    times[1] = times[0];
    if (futimens(file_.number(), times.data()) != 0) throw disk_problem(draft_, errno);
    file_.sync();
    folders_->move_in(draft_, key_);
  }

 private:
  fs::path draft_;
  std::string key_;
  std::shared_ptr<Folders> folders_;
  Descriptor file_;
};

class Folder final : public ObjectStore {
 public:
  Folder(const fs::path& root, const fs::path& scratch, bool is_own)
      : root_(fs::absolute(root)), scratch_(fs::absolute(scratch)), is_own_(is_own) {}

  std::unique_ptr<ObjectWriter> create(const std::string& key) override {
    check(key);
    make_folders(root_ / kDrafts);
    return std::make_unique<FolderWriter>(root_ / kDrafts / random_hex(16), key, folders_);
  }

  std::unique_ptr<ObjectReader> open(const std::string& key) override {
    return std::make_unique<FolderReader>(*fetch(key), key);
  }

  std::optional<ObjectInfo> stat(const std::string& key) override {
    check(key);
    std::optional<ObjectInfo> info = info_at(root_ / key, key);
    if (info && is_own_) folders_->settle(fs::path(key).parent_path());
    return info;
  }

  void remove(const std::string& key) override {
    check(key);
    folders_->remove(key);
  }

  void list(const std::string& prefix, const std::string& after, const Visit& visit) override {
    walk("", prefix, after, visit);
  }

  LocalFile fetch(const std::string& key) override {
    if (!stat(key)) refuse_missing(key);
    return std::make_shared<const fs::path>(root_ / key);
  }

  LocalFile scratch_file(std::string_view name) override { return temporary_file(scratch_, name); }

  std::optional<std::string> presign(const std::string& /*key*/, Micros /*now*/,
                                     Micros /*lifetime*/) override {
    return std::nullopt;
  }

  /// Removes what writers left when their process died.
  void sweep_drafts() const {
    std::error_code ignored;
    for (const fs::path& draft : fs::directory_iterator(root_ / kDrafts, ignored)) {
      if (Descriptor(draft, O_RDONLY).try_lock()) fs::remove_all(draft, ignored);
    }
  }

  HeldFolder hold() const {
    const LocalFile drafts = temporary_file(root_ / kDrafts, "held");
    fs::create_directory(*drafts);
    return {root_, drafts, std::unique_lock(folders_->changing)};
  }

 private:
  /// No link is followed, so whoever can put files in the folder cannot make it serve others.
  void check(const std::string& key) const {
    check_object_key(key);
    if ((key + "/").starts_with(kDrafts)) throw invalid("key", quoted(key) + " is the store's own");
    fs::path path = root_;
    std::error_code ignored;
    for (const fs::path& part : fs::path(key)) {
      path /= part;
      if (fs::is_symlink(path, ignored))
        throw invalid("key", quoted(key) + " leads through a symbolic link, and those are not followed");
    }
  }

  /// The keys directly in a folder that may lead to a wanted one, in order. A folder's ends with '/'.
  std::vector<std::string> entries(const std::string& folder, const std::string& prefix,
                                   const std::string& after) const {
    std::vector<std::string> keys;
    std::error_code error;
    for (fs::directory_iterator entry(root_ / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code vanished;
      const bool is_folder = !entry->is_symlink(vanished) && entry->is_directory(vanished);
      std::string key = folder + entry->path().filename().string() + (is_folder ? "/" : "");
      const bool matches = key.starts_with(prefix) || (is_folder && prefix.starts_with(key));
      const bool is_later = key > after || (is_folder && after.starts_with(key));
      if (matches && is_later && key != kDrafts && key != "lost+found/") keys.push_back(std::move(key));
    }
    if (error && (folder.empty() || error != std::errc::no_such_file_or_directory))
      throw disk_problem(root_ / folder, error.value(), "read");
    std::ranges::sort(keys);
    return keys;
  }

  /// Returns whether to go on.
  bool walk(const std::string& folder, const std::string& prefix, const std::string& after,
            const Visit& visit) const {
    return std::ranges::all_of(entries(folder, prefix, after), [&](const std::string& key) {
      if (key.ends_with('/')) return walk(key, prefix, after, visit);
      const std::optional<ObjectInfo> info = info_at(root_ / key, key);
      return !info || visit(*info);
    });
  }

  fs::path root_;
  fs::path scratch_;
  /// Another's folder may be one that cannot be synced.
  bool is_own_;
  std::shared_ptr<Folders> folders_ = std::make_shared<Folders>(root_);
};

}  // namespace

ObjectStorePtr open_folder(const fs::path& root, const fs::path& scratch) {
  make_folders(root);
  auto folder = std::make_shared<Folder>(fs::canonical(root), scratch, true);
  folder->sweep_drafts();
  return folder;
}

ObjectStorePtr folder_at(const fs::path& root, const fs::path& scratch) {
  return std::make_shared<Folder>(root, scratch, false);
}

std::optional<HeldFolder> hold_folder(ObjectStore& store) {
  const auto* folder = dynamic_cast<Folder*>(&store);
  return folder != nullptr ? std::optional(folder->hold()) : std::nullopt;
}

LocalFile temporary_file(const fs::path& scratch, std::string_view name) {
  check_object_key(name);
  const fs::path folder = scratch / random_hex(12);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw disk_problem(folder, error.value());
  return {new fs::path(folder / fs::path(name).filename()), [](const fs::path* file) {
            std::error_code ignored;
            fs::remove_all(file->parent_path(), ignored);
            delete file;
          }};
}

void refuse_missing(std::string_view key) {
  throw Problem(Fault::NotFound, "no_such_object", "there is no object " + quoted(key));
}

void refuse_changed(std::string_view key) {
  throw Problem(Fault::Conflict, "object_changed", quoted(key) + " changed while it was read");
}

ByteRange clipped(ByteRange range, uint64_t size) {
  const uint64_t offset = std::min(range.offset, size);
  return {offset, std::min(range.length, size - offset)};
}

}  // namespace skua::objects
