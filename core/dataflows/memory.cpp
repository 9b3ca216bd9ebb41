#include "core/dataflows/memory.hpp"

#include <fmt/format.h>

#include "core/base/archive.hpp"
#include "core/base/text.hpp"

namespace skua::dataflows {
namespace {

/// The newest comes first in byte order.
std::string run_key(uint64_t number) { return fmt::format("{:016x}", ~number); }

template <class T>
T decode_or_new(const std::string& note) {
  return note.empty() ? T() : decode<T>(note);
}

/// Leaves the object open.
JsonWriter& begin_counts(JsonWriter& out, const Counts& counts) {
  out.key("counts").begin_object().member("received", counts.received).member("changed", counts.changed);
  return out.member("unchanged", counts.unchanged)
      .member("stale", counts.stale)
      .member("rejected", counts.rejected);
}

}  // namespace

void FileRecord::write(JsonWriter& out, std::string_view key) const {
  out.begin_object().member("file", repair_utf8(key));
  out.member("state", state == FileState::Read ? "read" : state == FileState::Failed ? "failed" : "reading");
  out.member("run", run).member("bytes", size);
  begin_counts(out, counts).end_object();
  if (!error.empty()) out.member("error", error);
  out.end_object();
}

std::string RunRecord::summary() const {
  std::string text =
      files == 0 ? (remaining == 0 ? "no new files" : "no file finished")
                 : fmt::format("{} file{}, {} records: {} changed, {} rejected", files, files == 1 ? "" : "s",
                               counts.received, counts.changed, counts.rejected);
  if (deleted > 0) text += fmt::format(", {} deleted", deleted);
  if (failed_files > 0) text += fmt::format("; files that failed: {}", failed_files);
  if (remaining > 0) text += fmt::format("; files left: {}", remaining);
  return problem.empty() ? text : fmt::format("{}; {}", text, problem);
}

void RunRecord::write(JsonWriter& out, bool in_full) const {
  out.begin_object()
      .member("run", number)
      .member("state", name_of(state))
      .member("started", format_time(started));
  if (finished != 0)
    out.member("finished", format_time(finished)).member("millis", (finished - started) / kMillisecond);
  out.member("files", files).member("failedFiles", failed_files).member("remainingFiles", remaining);
  begin_counts(out, counts).member("deleted", deleted).end_object().member("message", summary());
  if (in_full) {
    out.key("errors").begin_array();
    for (const FileError& error : errors) {
      out.begin_object().member("file", error.file);
      if (error.line != 0) out.member("line", error.line);
      if (!error.id.empty()) out.member("id", error.id);
      out.member("code", error.code).member("message", error.message).end_object();
    }
    out.end_array().key("failedBatches").array(failed_batches).key("notes").array(notes);
  }
  out.end_object();
}

FileRecord Memory::file(std::string_view key) const {
  return decode_or_new<FileRecord>(notebook_.read(fmt::format("{}files/{}", prefix_, key)));
}

void Memory::keep(std::string_view key, const FileRecord& record) const {
  notebook_.write(fmt::format("{}files/{}", prefix_, key), encode(record));
}

std::vector<std::pair<std::string, FileRecord>> Memory::files(std::string_view from, size_t count) const {
  std::vector<std::pair<std::string, FileRecord>> records;
  for (auto& [key, note] : notebook_.list(prefix_ + "files/", from, count))
    records.emplace_back(std::move(key), decode<FileRecord>(note));
  return records;
}

std::vector<RunRecord> Memory::runs(uint64_t from, size_t count) const {
  std::vector<RunRecord> records;
  for (const auto& [key, note] : notebook_.list(prefix_ + "runs/", from == 0 ? "" : run_key(from), count))
    records.push_back(decode<RunRecord>(note));
  return records;
}

void Memory::keep(const RunRecord& run) const {
  notebook_.write(prefix_ + "runs/" + run_key(run.number), encode(run));
  if (run.number > kRunsKept) notebook_.erase(prefix_ + "runs/" + run_key(run.number - kRunsKept));
}

void Memory::recount(RunRecord& run) const {
  constexpr size_t kPage = 1000;
  const uint64_t queued = run.files + run.remaining;
  run.files = run.failed_files = 0;
  run.counts = {};
  for (auto page = files("", kPage); !page.empty(); page = files(page.back().first + '\0', kPage)) {
    for (const auto& [key, file] : page) {
      if (file.run != run.number || file.state == FileState::Reading) continue;
      ++run.files;
      run.failed_files += file.state == FileState::Failed ? 1 : 0;
      run.counts += file.counts;
    }
  }
  run.remaining = queued - std::min(queued, run.files);
}

Delivery Memory::delivery() const { return decode_or_new<Delivery>(notebook_.read(prefix_ + "delivery")); }

void Memory::keep(const Delivery& delivery) const { notebook_.write(prefix_ + "delivery", encode(delivery)); }

}  // namespace skua::dataflows
