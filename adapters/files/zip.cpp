#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <algorithm>

#include "adapters/files/readers.hpp"
#include "core/base/text.hpp"

namespace skua::files {
namespace {

/// Each stays open until the import ends.
constexpr size_t kMostMembers = 500;

bool is_wanted(std::string_view name) {
  const std::string_view base = name.substr(name.rfind('/') + 1);
  return !name.starts_with("__MACOSX/") && !name.starts_with("xl/media/") &&
         !name.starts_with("xl/drawings/") && !base.starts_with('.') && base != "Thumbs.db" &&
         base != "desktop.ini";
}

}  // namespace

std::vector<Member> unzip(Input& archive, size_t most_bytes) {
  const std::unique_ptr<struct archive, int (*)(struct archive*)> zip(archive_read_new(), archive_read_free);
  const auto damaged = [&] {
    const char* cause = archive_error_string(zip.get());
    return Problem(Fault::Invalid, "bad_zip",
                   fmt::format("the zip archive is cut off or cannot be read ({})",
                               repair_utf8(cause != nullptr ? cause : "no cause is given")));
  };
  std::vector<char> piece(size_t{256} << 10);
  // This reader starts from the directory at the archive's end, which one that is cut off lacks.
  archive_read_support_format_zip_seekable(zip.get());
  if (archive_read_open_filename(zip.get(), archive.path().c_str(), piece.size()) != ARCHIVE_OK)
    throw damaged();
  std::vector<Member> members;
  size_t expanded = 0;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    if (status < ARCHIVE_WARN) throw damaged();
    const char* path = archive_entry_pathname(entry);
    const std::string name = path != nullptr ? repair_utf8(path) : fmt::format("file {}", members.size() + 1);
    if (archive_entry_filetype(entry) == AE_IFDIR || !is_wanted(name)) continue;
    if (members.size() == kMostMembers)
      throw Problem(Fault::TooLarge, "bad_zip",
                    fmt::format("the zip archive has more than {} files", kMostMembers));
    Spool spool;
    const size_t before = expanded;
    for (la_ssize_t size = 0; (size = archive_read_data(zip.get(), piece.data(), piece.size())) != 0;) {
      if (size < 0) throw damaged();
      check_expansion(expanded += size, most_bytes);
      spool.write({piece.data(), static_cast<size_t>(size)});
    }
    spool.flush();
    members.push_back({name, Input(spool.path(), most_bytes - before)});
    expanded = before + members.back().input.bytes().size();
  }
  std::ranges::sort(members, {}, &Member::name);
  return members;
}

}  // namespace skua::files
