#include "cli/backup.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adapters/backup/restore.hpp"
#include "adapters/disk.hpp"
#include "cli/client.hpp"
#include "cli/terminal.hpp"
#include "config/defaults.hpp"
#include "core/base/json_writer.hpp"

namespace skua::cli {
namespace {

namespace fs = std::filesystem;

void print_backup(const CommonOptions& common, const backup::Summary& summary, const std::string& outcome) {
  if (common.json) {
    JsonWriter out;
    out.begin_object().member("time", summary.time).key("sites").array(summary.sites);
    out.member("objects", summary.objects).member("files", summary.files).member("bytes", summary.bytes);
    print_line(out.end_object().take());
  } else {
    print_line(fmt::format("{}: {} {} as of {}, in {} files of {:.1f} MB", outcome, summary.sites.size(),
                           summary.sites.size() == 1 ? "site" : "sites", summary.time, grouped(summary.files),
                           summary.bytes / 1e6));
  }
  if (summary.objects == backup::kInBucket)
    print_remark("The objects in the bucket of storage.url are not in the backup.");
}

void download_backup(const std::function<void(std::string_view)>& take) {
  Client().download_bytes({"POST", "/control/v1/backup"}, take);
}

}  // namespace

void back_up(const CommonOptions& common, const BackupOptions& options) {
  if (options.file == "-") {
    if (isatty(STDOUT_FILENO) != 0)
      throw invalid("FILE", "a backup is not for a terminal; name a file, or pipe it");
    const auto put = [](std::string_view bytes) {
      if (fwrite(bytes.data(), 1, bytes.size(), stdout) < bytes.size() || fflush(stdout) != 0)
        throw disk_problem("standard output", errno);
    };
    return download_backup(put);
  }
  const fs::path file = fs::absolute(options.file);
  if (fs::exists(file) && !fs::is_regular_file(file))
    throw invalid("FILE", fmt::format("{} is not a file; name one, such as skua.tar.zst", options.file));
  if (fs::exists(file) && !options.force)
    throw Problem(Fault::Conflict, "exists", fmt::format("{} exists; --force replaces it", options.file));
  // It holds the server's secrets.
  umask(S_IRWXG | S_IRWXO);
  const fs::path part = fs::path(file) += fmt::format(".{}.part", getpid());
  const Descriptor out(part, O_WRONLY | O_CREAT | O_EXCL);
  const absl::Cleanup tidy = [&] { unlink(part.c_str()); };
  download_backup([&](std::string_view bytes) { out.write(bytes); });
  out.sync();
  const backup::Summary summary = backup::unpack(part, "what the server sent");
  fs::rename(part, file);
  sync_path(file.parent_path());
  print_backup(common, summary, "Backed up to " + options.file);
}

void restore_backup(const CommonOptions& common, const BackupOptions& options) {
  const std::string name = options.file == "-" ? "standard input" : options.file;
  if (options.only_check) return print_backup(common, backup::unpack(options.file, name), name + " is whole");
  umask(S_IRWXG | S_IRWXO);
  const fs::path folder = options.data_folder.value_or(config::default_data_folder());
  const backup::Summary summary = backup::restore(options.file, name, folder);
  print_backup(common, summary, "Restored to " + folder.string());
  if (summary.objects == backup::kInOtherFolder) {
    print_remark(fmt::format(
        "The objects are now in {}. Take storage.url out of the config, or move them to its folder.",
        (folder / "storage").string()));
  }
}

}  // namespace skua::cli
