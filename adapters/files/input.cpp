#include "adapters/files/input.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <magic.h>
#include <sys/mman.h>
#include <unicode/ucnv.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>
#include <vector>

#include "core/base/compression.hpp"
#include "core/base/problem.hpp"

namespace skua::files {
namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr size_t kResidentBytes = size_t{16} << 20;
bool is_special(char c) { return (c & 0x80) != 0; }

Problem failure(std::string_view action, Fault fault = Fault::Invalid) {
  return {fault, "unreadable_file", fmt::format("cannot {}: {}", action, std::strerror(errno))};
}

Problem spool_failure() {
  return failure(
      fmt::format("keep a temporary copy in {} (TMPDIR)", std::filesystem::temp_directory_path().string()),
      Fault::DiskFull);
}

std::string path_of(std::FILE* file) { return fmt::format("/proc/self/fd/{}", fileno(file)); }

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

/// libmagic's verdict, under ICU's name for it. It has three names for 8-bit text, by which bytes occur, and
/// as on the web they all stand for Windows-1252.
std::string encoding_of(std::string_view sample) {
  const std::unique_ptr<magic_set, void (*)(magic_t)> magic(
      magic_open(MAGIC_MIME_ENCODING | MAGIC_NO_CHECK_SOFT), magic_close);
  const char* label = magic_load(magic.get(), nullptr) == 0
                          ? magic_buffer(magic.get(), sample.data(), sample.size())
                          : nullptr;
  if (label == nullptr) {
    throw Problem(
        Fault::Internal, "no_libmagic",
        fmt::format("libmagic failed: {}. Name the encoding with --encoding", magic_error(magic.get())));
  }
  const std::string_view name = label;
  if (name.starts_with("utf-")) return label;
  if (name == "iso-8859-1" || name == "unknown-8bit" || name == "us-ascii") return "windows-1252";
  throw Problem(Fault::Unsupported, "unknown_encoding",
                "it is not text, or is in an encoding that --encoding must name");
}

}  // namespace

Spool::Spool() {
  std::string path = std::filesystem::temp_directory_path() / "skua-XXXXXX";
  file_.reset(fdopen(mkostemp(path.data(), O_CLOEXEC), "w+"));
  if (!file_) throw spool_failure();
  unlink(path.c_str());
}

void Spool::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) throw spool_failure();
}

void Spool::flush() {
  if (std::fflush(file_.get()) != 0) throw spool_failure();
}

void Spool::read(size_t offset, size_t size, std::string& into) const {
  into.resize(size);
  if (pread(fileno(file_.get()), into.data(), size, offset) != std::ssize(into)) throw spool_failure();
}

std::string Spool::path() const { return path_of(file_.get()); }

void check_expansion(size_t bytes, size_t most_bytes) {
  if (bytes > most_bytes)
    throw Problem(Fault::TooLarge, "file_too_large", "it expands to more than dataflows.file_bytes allows");
}

Input::Input(const std::string& path, size_t most_bytes) {
  std::error_code unknown;
  if (path != "-" && std::filesystem::is_regular_file(path, unknown)) {
    map(path);
  } else {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"), std::fclose);
    if (!file) throw failure("open it");
    Spool spool;
    std::vector<char> piece(kPieceBytes);
    while (std::feof(file.get()) == 0) {
      spool.write({piece.data(), std::fread(piece.data(), 1, piece.size(), file.get())});
      if (std::ferror(file.get()) != 0) throw failure("read it");
    }
    map(spool);
  }
  if (!is_compressed(mapping_)) return;

  Spool spool;
  size_t expanded = 0;
  decompress(mapping_, [&](std::string_view piece) {
    check_expansion(expanded += piece.size(), most_bytes);
    spool.write(piece);
    reached(expanded);
  });
  map(spool);
}

void Input::map(Spool& spool) {
  spool.flush();
  map(spool.path());
}

void Input::map(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) throw failure("open it");
  file_ = {file, std::fclose};
  const off_t size = lseek(fileno(file), 0, SEEK_END);
  void* address = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  if (address == MAP_FAILED) throw failure("read it");
  memory_ = {address, [size](void* mapped) { munmap(mapped, size); }};
  mapping_ = {static_cast<const char*>(address), static_cast<size_t>(size)};
  released_at_ = 0;
}

std::string Input::path() const { return path_of(file_.get()); }

void Input::reached(size_t offset) {
  if (std::max(offset, released_at_) - std::min(offset, released_at_) < kResidentBytes) return;
  released_at_ = offset;
  release();
}

void Input::release() { madvise(memory_.get(), mapping_.size(), MADV_DONTNEED); }

size_t Input::find_special(size_t from, size_t end) {
  for (; from < end; from += kPieceBytes) {
    const std::string_view piece = mapping_.substr(from, std::min(kPieceBytes, end - from));
    char all = 0;
    for (const char c : piece) all |= c;
    if (is_special(all)) return from + (std::ranges::find_if(piece, is_special) - piece.begin());
    reached(from);
  }
  return end;
}

/// libmagic reads only the start of what it is given, and the first accent may come late. So it gets the
/// first two runs of bytes outside ASCII in each half of the file. One alone can mislead, as `É®` in
/// Windows-1252 is also UTF-8. With many, a stray byte in UTF-8 would change how all is read, and not just
/// fail its record.
std::string Input::sample() {
  constexpr size_t kMarkedBytes = 16;
  constexpr size_t kRunsInHalf = 2;
  // The text right after a byte order mark has to stay in step with it.
  if (!mapping_.empty() && is_special(mapping_[0])) return std::string(mapping_.substr(0, kMarkedBytes));
  const auto end_of_run = [&](size_t from) -> size_t {
    const std::string_view rest = mapping_.substr(from, kPieceBytes);
    return from + (std::ranges::find_if_not(rest, is_special) - rest.begin());
  };
  std::string runs;
  size_t at = 0;
  for (const size_t end : {end_of_run(mapping_.size() / 2), mapping_.size()}) {
    for (size_t taken = 0; taken < kRunsInHalf && (at = find_special(at, end)) < end; ++taken) {
      const size_t begin = std::exchange(at, end_of_run(at));
      // The last character of a file that is cut off says nothing against the others.
      if (at < mapping_.size() || runs.empty())
        runs.append(mapping_.substr(begin, at - begin)).append("\n\n");
    }
    at = end;
  }
  return runs;
}

std::string Input::decode(const std::string& encoding) {
  std::string name = encoding;
  if (name.empty()) {
    const std::string bytes = sample();
    name = bytes.empty() ? "utf-8" : encoding_of(bytes);
  }
  // Left as it is, UTF-8 is checked a record at a time, so that a bad byte fails one record.
  const bool is_utf8 = ucnv_getType(open_converter(name).getAlias()) == UCNV_UTF8;
  if (!is_utf8) convert(name);
  if (mapping_.starts_with("\ufeff")) mark_size_ = 3;
  return is_utf8 ? "utf-8" : name;
}

void Input::convert(const std::string& encoding) {
  const icu::LocalUConverterPointer from = open_converter(encoding);
  const icu::LocalUConverterPointer to = open_converter("UTF-8");
  UErrorCode status = U_ZERO_ERROR;
  Spool spool;
  std::vector<char> piece(kPieceBytes);
  std::vector<UChar> pivot(kPieceBytes);
  UChar* pivot_source = pivot.data();
  UChar* pivot_target = pivot.data();
  const char* source = mapping_.data();
  for (const char* const end = source + mapping_.size();
       source != end || status == U_BUFFER_OVERFLOW_ERROR;) {
    const char* limit = source + std::min<size_t>(end - source, kPieceBytes);
    char* target = piece.data();
    status = U_ZERO_ERROR;
    ucnv_convertEx(to.getAlias(), from.getAlias(), &target, piece.data() + piece.size(), &source, limit,
                   pivot.data(), &pivot_source, &pivot_target, pivot.data() + pivot.size(), 0,
                   static_cast<UBool>(limit == end), &status);
    if (U_FAILURE(status) != 0 && status != U_BUFFER_OVERFLOW_ERROR) {
      throw Problem(Fault::Invalid, "bad_encoding",
                    fmt::format("it is cut off or not {} text, near byte {}; --encoding names another",
                                encoding, source - mapping_.data()));
    }
    spool.write({piece.data(), static_cast<size_t>(target - piece.data())});
    reached(source - mapping_.data());
  }
  map(spool);
}

}  // namespace skua::files
