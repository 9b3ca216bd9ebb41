#include "adapters/files/input.hpp"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <uchardet/uchardet.h>
#include <unicode/ucnv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <ranges>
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

std::string detected_encoding(std::string_view sample) {
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
  uchardet_handle_data(detector.get(), sample.data(), sample.size());
  uchardet_data_end(detector.get());
  return absl::AsciiStrToLower(uchardet_get_charset(detector.get()));
}

/// Version 0.0.7 takes the characters from U+10000 to U+1FFFF, emoji among them, for bad UTF-8.
bool misleads_uchardet(std::string_view word) {
  return std::ranges::adjacent_find(word, [](char a, char b) { return a == '\xf0' && (b & 0xf0) == 0x90; }) !=
         word.end();
}

/// uchardet gives each of its other names to some Windows-1252 text too, so they all stand for that.
constexpr std::array<std::string_view, 7> kDistinctEncodings{"utf-8",   "utf-16", "windows-1251", "shift_jis",
                                                             "gb18030", "big5",   "euc-jp"};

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

/// Ids, prices and links would drown what a catalog has of language. So uchardet gets the first words that
/// have bytes outside ASCII, but for the tenth with the fewest, and gets them until they are enough to
/// convince it.
std::string Input::sample() {
  constexpr size_t kWords = 1000;
  constexpr size_t kLeastBytes = 2000;
  // No byte of a wide character is below this.
  const auto is_in_word = [](char c) { return static_cast<uint8_t>(c) >= '@'; };
  std::vector<std::string_view> words;
  size_t bytes = 0;
  for (size_t end = 0; words.size() < kWords && bytes < kPieceBytes;) {
    const size_t first = find_special(end, mapping_.size());
    if (first == mapping_.size()) break;
    size_t begin = first;
    while (begin > end && first - begin < kLeastBytes && is_in_word(mapping_[begin - 1])) --begin;
    const std::string_view rest = mapping_.substr(first, kPieceBytes);
    end = first + (std::ranges::find_if_not(rest, is_in_word) - rest.begin());
    const std::string_view word = mapping_.substr(begin, end - begin);
    // The last word of a file that is cut off says nothing against the others.
    if ((end < mapping_.size() || words.empty()) && !misleads_uchardet(word)) words.push_back(word);
    bytes += end - begin;
  }
  if (words.empty()) return {};
  // A byte order mark has to stay in front.
  std::ranges::stable_sort(words | std::views::drop(words[0].data() == mapping_.data() ? 1 : 0),
                           std::greater(),
                           [](std::string_view word) { return std::ranges::count_if(word, is_special); });
  words.resize(words.size() - (words.size() + 5) / 10);
  std::string sample;
  while (sample.size() < kLeastBytes) sample += fmt::format("{} ", fmt::join(words, " "));
  return sample;
}

Input::Decoding Input::decode(const std::string& encoding) {
  Decoding decoding{encoding, {}};
  if (encoding.empty()) {
    const std::string words = sample();
    decoding.detected = words.empty() ? "utf-8" : detected_encoding(words);
    decoding.used =
        std::ranges::count(kDistinctEncodings, decoding.detected) > 0 ? decoding.detected : "windows-1252";
  }
  // Left as it is, UTF-8 is checked a record at a time, so that a bad byte fails one record.
  if (ucnv_getType(open_converter(decoding.used).getAlias()) == UCNV_UTF8) {
    decoding.used = "utf-8";
  } else {
    convert(decoding.used);
  }
  if (mapping_.starts_with("\ufeff")) mark_size_ = 3;
  return decoding;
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
