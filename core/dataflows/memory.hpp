#pragma once

#include <set>

#include "core/base/bytes.hpp"
#include "core/base/format_version.hpp"
#include "core/dataflows/dataflow.hpp"
#include "core/engine/write_record.hpp"
#include "core/jobs/job_record.hpp"
#include "core/ports/notebook.hpp"

// What a dataflow remembers. The numbers of the enums are stored.

namespace skua::dataflows {

enum class FileState : uint8_t { Reading, Read, Failed };

struct FileRecord {
  FormatVersion version{"a dataflow's record of a file", 1};
  FileState state = FileState::Reading;
  /// The version that was dealt with. Empty makes every run try it.
  std::string etag;
  /// Of the last content that was read.
  uint64_t size = 0;
  Digest content;
  /// For signals: the records that a longer version of that content would have too.
  uint64_t whole_records = 0;
  /// How often it has been dealt with, which tells a new reading from the repeat of one that was cut short.
  uint64_t readings = 0;
  /// How often the server has died during the present reading.
  uint32_t crashes = 0;
  /// The dataflow's revision and run, and the Delivery, at that time.
  int64_t revision = 0;
  uint64_t run = 0;
  uint64_t delivery = 0;
  Counts counts;
  std::string error;

  /// Whether that version of the file needs no look. A failed file gets another with each PUT.
  bool covers(std::string_view its_etag, const Dataflow& flow) const {
    return etag == its_etag &&
           (state == FileState::Read || (state == FileState::Failed && revision == flow.revision));
  }
  void write(JsonWriter& out, std::string_view key) const;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.state, self.etag, self.size, self.content, self.whole_records, self.readings,
            self.crashes, self.revision, self.run, self.delivery, self.counts, self.error);
  }
};

/// Why a file, or a record in it, was not taken.
struct FileError {
  std::string file;
  /// 0 for the whole file.
  uint64_t line = 0;
  std::string id;
  std::string code;
  std::string message;

  static void fields(auto& self, auto& archive) {
    archive(self.file, self.line, self.id, self.code, self.message);
  }
};

struct RunRecord {
  /// Of each list.
  static constexpr size_t kMostListed = 100;

  FormatVersion version{"a dataflow's run", 1};
  uint64_t number = 0;
  RunState state = RunState::Running;
  Micros started = 0;
  Micros finished = 0;
  /// The files that it dealt with, those of them that failed, and those left for the next run.
  uint64_t files = 0;
  uint64_t failed_files = 0;
  uint64_t remaining = 0;
  Counts counts;
  int64_t deleted = 0;
  std::vector<FileError> errors;
  /// Tracking ids.
  std::vector<std::string> failed_batches;
  /// What was set up, and how the columns were read.
  std::vector<std::string> notes;
  /// Why it failed, if no file is the cause.
  std::string problem;

  bool has_ended() const { return state == RunState::Succeeded || state == RunState::Failed; }
  std::string summary() const;
  /// With `in_full`, also its lists.
  void write(JsonWriter& out, bool in_full) const;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.number, self.state, self.started, self.finished, self.files, self.failed_files,
            self.remaining, self.counts, self.deleted, self.errors, self.failed_batches, self.notes,
            self.problem);
  }
};

/// The files that make one full sync between them. It may take several runs.
struct Delivery {
  enum class State : uint8_t { Closed, Open, Refused };

  FormatVersion version{"a dataflow's delivery", 1};
  State state = State::Closed;
  /// From 1.
  uint64_t number = 0;
  /// Earlier deliveries of which it replaces a file. Their other files belong to it too.
  std::set<uint64_t> renews;
  std::string sync;
  bool is_whole = true;
  /// Why it was refused, and under which revision of the dataflow.
  std::string refusal;
  int64_t revision = 0;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.state, self.number, self.renews, self.sync, self.is_whole, self.refusal,
            self.revision);
  }
};

/// One era of one dataflow, in the site's notebook.
class Memory {
 public:
  static constexpr uint64_t kRunsKept = 200;

  Memory(Notebook& notebook, const Dataflow& flow)
      : notebook_(notebook), prefix_("dataflows/" + flow.era + "/") {}

  /// One with no readings, if the file is unknown.
  FileRecord file(std::string_view key) const;
  void keep(std::string_view key, const FileRecord& record) const;
  /// In the order of their keys, from `from` on.
  std::vector<std::pair<std::string, FileRecord>> files(std::string_view from, size_t count) const;

  /// Newest first, from that number down. 0 starts at the newest.
  std::vector<RunRecord> runs(uint64_t from, size_t count) const;
  void keep(const RunRecord& run) const;
  /// Takes the counts of the latest run from its files' records, which a kill leaves ahead of its own.
  void recount(RunRecord& run) const;

  Delivery delivery() const;
  void keep(const Delivery& delivery) const;

  void forget() const { notebook_.erase(prefix_); }

 private:
  Notebook& notebook_;
  std::string prefix_;
};

}  // namespace skua::dataflows
