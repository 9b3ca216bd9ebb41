#include "adapters/backup/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>

#include "adapters/disk.hpp"
#include "core/base/format_version.hpp"
#include "core/base/json.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/sha256.hpp"

namespace skua::backup {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kBackupVersion = 1;
constexpr std::string_view kHeadEntry = "skua-backup.json";
constexpr std::string_view kSumsEntry = "SHA256SUMS";
constexpr size_t kBackupBlock = size_t{1} << 20;

/// As sha256sum writes it.
std::string line_of_sums(Sha256& sum, std::string_view name) {
  return fmt::format("{}  {}\n", sum.finish(), name);
}

class Packer {
 public:
  explicit Packer(Capture captured) : captured_(std::move(captured)) {
    // Unlike pax, GNU's format takes a name's bytes as they are in any locale.
    check(archive_write_set_format_gnutar(tar()));
    check(archive_write_add_filter_zstd(tar()));
    check(archive_write_set_filter_option(tar(), "zstd", "compression-level", "1"));
    check(archive_write_set_bytes_per_block(tar(), 0));
    const auto take = [](archive* /*tar*/, void* out, const void* bytes, size_t count) -> la_ssize_t {
      static_cast<std::string*>(out)->append(static_cast<const char*>(bytes), count);
      return count;
    };
    check(archive_write_open(tar(), &out_, nullptr, take, nullptr));
    JsonWriter head;
    head.begin_object().member("version", kBackupVersion).member("time", format_time(captured_.time));
    head.key("sites").array(captured_.sites).member("objects", captured_.objects);
    add_text(kHeadEntry, head.end_object().take() + "\n");
  }
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  /// Unless it has failed, closing pads an unfinished file to its full size. libarchive 3.6 leaks without it.
  ~Packer() {
    archive_write_fail(tar());
    archive_write_close(tar());
  }

  std::string next() {
    while (out_.size() < kBackupBlock && next_ <= captured_.files.size()) {
      if (next_ < captured_.files.size()) {
        add_block();
        continue;
      }
      add_text(kSumsEntry, std::exchange(sums_, {}));
      check(archive_write_close(tar()));
      ++next_;
    }
    return std::exchange(out_, {});
  }

 private:
  archive* tar() const { return tar_.get(); }

  void check(la_ssize_t status) const {
    if (status < 0)
      throw Problem(Fault::Internal, "backup",
                    fmt::format("cannot pack a backup: {}", archive_error_string(tar())));
  }

  void begin(std::string_view name, int64_t size, time_t modified) {
    const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                              archive_entry_free);
    archive_entry_copy_pathname(entry.get(), std::string(name).c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | S_IRUSR | S_IWUSR);
    archive_entry_set_size(entry.get(), size);
    archive_entry_set_mtime(entry.get(), modified, 0);
    check(archive_write_header(tar(), entry.get()));
    sum_ = {};
  }

  void add(std::string_view bytes) {
    sum_.add(bytes);
    check(archive_write_data(tar(), bytes.data(), bytes.size()));
  }

  void add_text(std::string_view name, std::string_view text) {
    begin(name, text.size(), captured_.time / kSecond);
    add(text);
    sums_ += line_of_sums(sum_, name);
  }

  void add_block() {
    const auto& [name, path] = captured_.files[next_];
    if (!file_) {
      struct stat facts{};
      if (fstat(file_.emplace(path, O_RDONLY).number(), &facts) != 0) throw disk_problem(name, errno, "read");
      begin(name, facts.st_size, facts.st_mtime);
    }
    const ssize_t count = read(file_->number(), block_.data(), block_.size());
    if (count < 0) throw disk_problem(name, errno, "read");
    if (count > 0) return add({block_.data(), static_cast<size_t>(count)});
    sums_ += line_of_sums(sum_, name);
    file_.reset();
    fs::remove(path);
    ++next_;
  }

  Capture captured_;
  std::string out_;
  std::unique_ptr<archive, decltype(&archive_write_free)> tar_{archive_write_new(), archive_write_free};
  size_t next_ = 0;
  std::optional<Descriptor> file_;
  std::string block_ = std::string(kBackupBlock, '\0');
  Sha256 sum_;
  std::string sums_;
};

class Unpacker {
 public:
  Unpacker(const std::string& file, std::string name, fs::path into)
      : name_(std::move(name)), into_(std::move(into)) {
    if (file != "-") input_.emplace(file, O_RDONLY);
    archive_read_support_filter_zstd(tar());
    archive_read_support_filter_gzip(tar());
    archive_read_support_format_tar(tar());
    // Or else a file to which a later backup was appended would pass for the earlier one.
    archive_read_set_format_option(tar(), "tar", "read_concatenated_archives", "1");
    if (archive_read_open_fd(tar(), input_ ? input_->number() : STDIN_FILENO, kBackupBlock) != ARCHIVE_OK)
      refuse_foreign();
  }

  Summary run() {
    Summary summary = read_head();
    while (next_entry() != kSumsEntry) {
      summary.bytes += archive_entry_size(entry_);
      ++summary.files;
      into_.empty() ? read_entry([](std::string_view /*bytes*/) {}) : write_entry();
    }
    const std::string found = std::exchange(sums_, {});
    const std::string listed = entry_text(found.size() + kBackupBlock);
    if (found != listed) {
      const size_t same = std::ranges::mismatch(found, listed).in1 - found.begin();
      const std::string_view lines = same < found.size() ? found : listed;
      const size_t start =
          std::min(lines.find("  ", lines.substr(0, same).rfind('\n') + 1), lines.size() - 2) + 2;
      refuse_damaged(fmt::format("the checksum of {} does not match",
                                 quoted(lines.substr(start, lines.find('\n', start) - start))));
    }
    if (archive_read_next_header(tar(), &entry_) != ARCHIVE_EOF) refuse_unreadable();
    return summary;
  }

 private:
  archive* tar() const { return tar_.get(); }

  [[noreturn]] void refuse_foreign() const {
    throw Problem(Fault::Invalid, "not_a_backup",
                  fmt::format("{} is not a Skua backup, or its start is cut off or damaged", name_));
  }
  [[noreturn]] void refuse_damaged(std::string_view cause) const {
    throw Problem(Fault::Damaged, "damaged", fmt::format("{} is damaged: {}", name_, cause));
  }
  [[noreturn]] void refuse_cut_off() const {
    throw Problem(Fault::Damaged, "cut_off",
                  fmt::format("{} is cut off: it ends before the backup does", name_));
  }
  [[noreturn]] void refuse_unreadable() const {
    const char* words = archive_error_string(tar());
    const std::string_view cause = words != nullptr ? words : "something follows its end";
    if (cause.find("runcated") != std::string_view::npos) refuse_cut_off();
    refuse_damaged(fmt::format("at {}: {}", quoted(path_), cause));
  }

  Summary read_head() {
    if (archive_read_next_header(tar(), &entry_) != ARCHIVE_OK ||
        archive_entry_pathname(entry_) != kHeadEntry)
      refuse_foreign();
    path_ = kHeadEntry;
    const std::string text = entry_text(kBackupBlock);
    try {
      const JsonDocument document(text);
      const Json& head = document.root();
      refuse_if_newer(name_, head.at("version").as_integer(), kBackupVersion);
      return {std::string(head.at("time").as_string()), head.at("sites").as_strings(),
              std::string(head.at("objects").as_string())};
    } catch (const Problem& problem) {
      if (problem.fault() == Fault::Unsupported) throw;
      refuse_damaged(fmt::format("{}: {}", kHeadEntry, problem.what()));
    }
  }

  const std::string& next_entry() {
    const int status = archive_read_next_header(tar(), &entry_);
    if (status == ARCHIVE_EOF) refuse_cut_off();
    if (status != ARCHIVE_OK) refuse_unreadable();
    path_ = archive_entry_pathname(entry_);
    const fs::path path(path_);
    const bool is_plain =
        archive_entry_filetype(entry_) == AE_IFREG && archive_entry_hardlink(entry_) == nullptr;
    if (!is_plain || path.is_absolute() || !path.has_filename() || std::ranges::count(path, "..") > 0)
      refuse_damaged(fmt::format("{} is no file of a data folder", quoted(path_)));
    if (!paths_.insert(path).second) refuse_damaged(fmt::format("it has {} twice", quoted(path_)));
    return path_;
  }

  void read_entry(const std::function<void(std::string_view)>& take) {
    Sha256 sum;
    for (la_ssize_t count = 0; (count = archive_read_data(tar(), block_.data(), block_.size())) != 0;) {
      if (count < 0) refuse_unreadable();
      const std::string_view bytes(block_.data(), count);
      sum.add(bytes);
      take(bytes);
    }
    sums_ += line_of_sums(sum, path_);
  }

  std::string entry_text(size_t most) {
    if (std::cmp_greater(archive_entry_size(entry_), most)) refuse_damaged(path_ + " is too long");
    std::string text;
    read_entry([&](std::string_view bytes) { text += bytes; });
    return text;
  }

  void write_entry() {
    const fs::path path = into_ / path_;
    fs::create_directories(path.parent_path());
    const Descriptor file(path, O_WRONLY | O_CREAT | O_EXCL);
    read_entry([&](std::string_view bytes) { file.write(bytes); });
    const timespec modified{archive_entry_mtime(entry_), 0};
    if (futimens(file.number(), std::array{modified, modified}.data()) != 0) throw disk_problem(path, errno);
  }

  std::string name_;
  fs::path into_;
  std::optional<Descriptor> input_;
  std::unique_ptr<archive, decltype(&archive_read_free)> tar_{archive_read_new(), archive_read_free};
  archive_entry* entry_ = nullptr;
  std::string path_;
  std::set<fs::path> paths_;
  std::string block_ = std::string(kBackupBlock, '\0');
  std::string sums_;
};

}  // namespace

std::function<std::string()> pack(Capture captured) {
  return [packer = std::make_shared<Packer>(std::move(captured))] { return packer->next(); };
}

Summary unpack(const std::string& file, const std::string& name, const fs::path& into) {
  return Unpacker(file, name, into).run();
}

}  // namespace skua::backup
