#include "adapters/files/input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <vector>

#include "core/base/compression.hpp"
#include "core/base/problem.hpp"

namespace skua::files {
namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr size_t kResidentBytes = size_t{16} << 20;

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

Problem failure(std::string_view action) {
  return {Fault::Invalid, "unreadable_file", fmt::format("cannot {}: {}", action, std::strerror(errno))};
}

/// A temporary file that goes when it is closed and unmapped.
class Spool {
 public:
  Spool() {
    std::string path = folder_ / "skua-XXXXXX";
    file_.reset(fdopen(mkostemp(path.data(), O_CLOEXEC), "w+"));
    if (!file_) throw refused();
    unlink(path.c_str());
  }

  void write(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) throw refused();
  }

  int finish() {
    if (std::fflush(file_.get()) != 0) throw refused();
    return fileno(file_.get());
  }

 private:
  Problem refused() const {
    return failure(fmt::format("write a temporary copy in {} (TMPDIR)", folder_.string()));
  }

  std::filesystem::path folder_ = std::filesystem::temp_directory_path();
  File file_{nullptr, std::fclose};
};

icu::LocalUConverterPointer open_converter(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  // By default ICU puts U+FFFD in place of bad bytes, and says nothing.
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status) != 0) {
    throw invalid("--encoding", fmt::format("{} is not a known encoding", skua::quoted(encoding)));
  }
  return converter;
}

}  // namespace

Input::Input(const std::string& path) {
  const File file(path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"), std::fclose);
  struct stat facts{};
  if (!file || fstat(fileno(file.get()), &facts) != 0) throw failure("open it");
  if (S_ISREG(facts.st_mode) && path != "-") {
    map(fileno(file.get()));
  } else {
    Spool spool;
    std::vector<char> piece(kPieceBytes);
    while (std::feof(file.get()) == 0) {
      spool.write({piece.data(), std::fread(piece.data(), 1, piece.size(), file.get())});
      if (std::ferror(file.get()) != 0) throw failure("read it");
    }
    map(spool.finish());
  }
  if (!is_compressed(mapping_)) return;

  Spool spool;
  size_t expanded = 0;
  decompress(mapping_, [&](std::string_view piece) {
    spool.write(piece);
    reached(expanded += piece.size());
  });
  map(spool.finish());
}

void Input::map(int descriptor) {
  const off_t size = lseek(descriptor, 0, SEEK_END);
  void* address = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) throw failure("read it");
  memory_ = {address, [size](void* mapped) { munmap(mapped, size); }};
  mapping_ = {static_cast<const char*>(address), static_cast<size_t>(size)};
  mark_size_ = 0;
  released_at_ = 0;
}

void Input::reached(size_t offset) {
  if (std::max(offset, released_at_) - std::min(offset, released_at_) < kResidentBytes) return;
  released_at_ = offset;
  release();
}

void Input::release() { madvise(memory_.get(), mapping_.size(), MADV_DONTNEED); }

void Input::decode(const std::string& encoding) {
  if (mapping_.empty()) return;
  UErrorCode status = U_ZERO_ERROR;
  int32_t mark_size = 0;
  const std::string_view head = mapping_.substr(0, 4);
  const char* marked = ucnv_detectUnicodeSignature(head.data(), head.size(), &mark_size, &status);
  mark_size_ = mark_size;
  const std::string name = marked != nullptr ? marked : encoding;
  const icu::LocalUConverterPointer from = open_converter(name);
  // Left as it is, UTF-8 is checked a record at a time, so that a bad byte fails one record.
  if (ucnv_getType(from.getAlias()) == UCNV_UTF8) return;

  const icu::LocalUConverterPointer to = open_converter("UTF-8");
  Spool spool;
  std::vector<char> piece(kPieceBytes);
  std::vector<UChar> pivot(kPieceBytes);
  UChar* pivot_source = pivot.data();
  UChar* pivot_target = pivot.data();
  const char* source = mapping_.data() + mark_size_;
  for (const char* const end = source + bytes().size(); source != end || status == U_BUFFER_OVERFLOW_ERROR;) {
    const char* limit = source + std::min<size_t>(end - source, kPieceBytes);
    char* target = piece.data();
    status = U_ZERO_ERROR;
    ucnv_convertEx(to.getAlias(), from.getAlias(), &target, piece.data() + piece.size(), &source, limit,
                   pivot.data(), &pivot_source, &pivot_target, pivot.data() + pivot.size(), 0,
                   static_cast<UBool>(limit == end), &status);
    if (U_FAILURE(status) != 0 && status != U_BUFFER_OVERFLOW_ERROR) {
      throw Problem(
          Fault::Invalid, "bad_encoding",
          fmt::format("it is cut off or not {} text, near byte {}", name, source - mapping_.data()));
    }
    spool.write({piece.data(), static_cast<size_t>(target - piece.data())});
    reached(source - mapping_.data());
  }
  map(spool.finish());
}

}  // namespace skua::files
