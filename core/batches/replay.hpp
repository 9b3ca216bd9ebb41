#pragma once

#include <map>

#include "core/base/format_version.hpp"
#include "core/batches/filter.hpp"
#include "core/ports/log.hpp"
#include "core/site/documents.hpp"
#include "core/site/receipt.hpp"

// Only requests change a replay's document, and only its steps change its progress. So neither undoes the
// other.

namespace skua {

/// The name, and the kind, of the site's job that runs its replays.
inline constexpr const char* kReplayJob = "batches.replay";

/// These numbers are stored.
enum class ReplayState : uint8_t { Running, Paused, Cancelled, Done, Failed };
std::string_view name_of(ReplayState state);

/// What an operator asked for.
struct Replay {
  static constexpr std::string_view kKey = "replay/";

  FormatVersion version{"a replay", 1};
  uint32_t number = 0;
  ReplayState wanted = ReplayState::Running;
  Micros created = 0;
  FailureFilter filter;
  /// How many records matched at first.
  uint64_t total = 0;
  /// `mapping`, which may be empty, takes the place of each batch's own.
  bool has_mapping = false;
  std::string mapping;
  /// Takes the place of each batch's own, unless it is empty.
  std::string snapshot;
  bool is_dry_run = false;
  /// Records a second, or 0 for no limit.
  uint64_t rate = 0;

  static std::string key_of(uint32_t number) { return std::string(kKey) + std::to_string(number); }
  static void fields(auto& self, auto& archive) {
    archive(self.version, self.number, self.wanted, self.created, self.filter, self.total, self.has_mapping,
            self.mapping, self.snapshot, self.is_dry_run, self.rate);
  }
};

std::map<uint32_t, Replay> replays_in(const Documents& documents);

/// How far a replay has got, as the log has it.
struct ReplayProgress {
  /// The last record that it took.
  Sequence part = 0;
  uint64_t position = 0;
  /// Its counts, and the first reasons and errors of the records that failed again.
  Receipt sum;
  /// 0 until it has ended, with an `error` if it could not go on.
  Micros ended = 0;
  std::string error;
  /// The part that each of `sum.errors` is about.
  std::vector<Sequence> error_parts;

  static void fields(auto& self, auto& archive) {
    archive(self.part, self.position, self.sum, self.ended, self.error, self.error_parts);
  }
};

ReplayState state_of(const Replay& replay, const ReplayProgress& progress);

// The heads of the log records that only the ledger reads.

struct ReplayEnd {
  uint32_t replay = 0;
  std::string error;

  static void fields(auto& self, auto& archive) { archive(self.replay, self.error); }
};

struct Discard {
  FailureFilter filter;
  /// If it is not 0, what goes is these records of this part, whatever the filter. They are erased: their
  /// bytes go too, even if they no longer fail.
  Sequence part = 0;
  std::vector<uint64_t> positions = {};

  static void fields(auto& self, auto& archive) { archive(self.filter, self.part, self.positions); }
};

LogRecordPtr ledger_record(RecordKind kind, const auto& head, Micros now) {
  return std::make_shared<LogRecord>(LogRecord{0, kind, 0, now, encode(head), {}});
}

}  // namespace skua
