#include "cli/pull/downloader.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "adapters/disk.hpp"
#include "cli/client.hpp"
#include "core/base/sha256.hpp"
#include "core/ports/file_blocks.hpp"

namespace skua::cli {
namespace {

namespace fs = std::filesystem;

constexpr long kSilentSeconds = 60;
constexpr long kBufferBytes = 512 << 10;

uint64_t size_of(const fs::path& path) { return fs::is_regular_file(path) ? fs::file_size(path) : 0; }

std::string sha256_of(const fs::path& path) {
  Sha256 sum;
  for_each_block(path, [&](std::string_view block) { sum.add(block); });
  return sum.finish();
}

struct Sink {
  Descriptor file;
  /// So that a wrong answer cannot fill the disk.
  uint64_t room;
  uint64_t& received;
  std::exception_ptr thrown = nullptr;

  static size_t take(char* bytes, size_t /*one*/, size_t count, void* data) {
    Sink& self = *static_cast<Sink*>(data);
    if (count > self.room) return 0;
    try {
      self.file.write({bytes, count});
    } catch (const Problem&) {
      self.thrown = std::current_exception();
      return 0;
    }
    self.room -= count;
    self.received += count;
    return count;
  }
};

}  // namespace

bool holds(const fs::path& path, const ListedFile& file) {
  return fs::is_regular_file(path) && fs::file_size(path) == file.bytes && sha256_of(path) == file.sha256;
}

void Downloader::complete(const ListedFile& file, const fs::path& part) {
  for (uint64_t offset = size_of(part);; offset = 0) {
    if (offset == 0 || offset < file.bytes) append(file, part, offset);
    if (holds(part, file)) return sync_path(part);
    fs::remove(part);
    // Else the bytes from before may be the ones at fault.
    if (offset == 0)
      throw Problem(Fault::Damaged, "bad_checksum",
                    fmt::format("{} does not have the listed SHA-256", file.path));
  }
}

void Downloader::append(const ListedFile& file, const fs::path& part, uint64_t offset) {
  Sink sink{{part, O_WRONLY | O_CREAT | O_APPEND}, file.bytes - offset, received_};
  curl_easy_reset(handle_.get());
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle_.get(), option, value); };
  set_url(handle_.get(), file.url);
  set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(offset));
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kSilentSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
  set(CURLOPT_BUFFERSIZE, kBufferBytes);
  set(CURLOPT_WRITEFUNCTION, Sink::take);
  set(CURLOPT_WRITEDATA, &sink);
  const CURLcode code = curl_easy_perform(handle_.get());
  if (sink.thrown) std::rethrow_exception(sink.thrown);
  long status = 0;
  curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
  // The checksum judges a body that is too long, and a server that gives no ranges.
  if (status / 100 == 2 && (code == CURLE_OK || code == CURLE_WRITE_ERROR || code == CURLE_RANGE_ERROR))
    return;
  // The query is a credential, and stays out of the message.
  const std::string message =
      fmt::format("cannot download {} from {}: {}", file.path, curl::Url(file.url).part(CURLUPART_HOST),
                  status >= 300 ? fmt::format("it answered {}", status) : curl_easy_strerror(code));
  throw Problem(status == 403 || status == 404 || status == 410 ? Fault::Expired : Fault::Unavailable,
                "download", message);
}

}  // namespace skua::cli
