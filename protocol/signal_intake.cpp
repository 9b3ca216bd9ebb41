#include "protocol/signal_intake.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "core/base/secrets.hpp"
#include "core/engine/slice.hpp"
#include "core/signals/signal.hpp"
#include "protocol/site_signals.hpp"

namespace skua::protocol {
namespace {

using namespace signals;

constexpr size_t kRecordBytes = size_t{1} << 20;

/// Turns a batch's signals into records of the log.
class Reception {
 public:
  Reception(SiteSignals& shared, const SignalBatch& batch)
      : shared_(shared),
        batch_(batch),
        schema_(shared.schema()),
        encoder_(*schema_, shared.site.name, batch.arrived, batch.limits, batch.from_page),
        seed_(batch.retry_key.empty() ? 0 : digest(batch.retry_key).low) {
    if (batch.mapping) mapper_.emplace(batch.mapping, batch.limits, batch.arrived);
  }

  void take(const RawRecord& raw) {
    ++taken_.counts.received;
    const Json* signal = nullptr;
    try {
      signal = &read(raw);
      add(*signal, raw);
    } catch (const Problem& problem) {
      const Json* id = signal != nullptr ? signal->find("id") : nullptr;
      ++taken_.counts.rejected;
      taken_.rejections.push_back(make_rejection(
          raw, id != nullptr && id->text.size() <= batch_.limits.id_bytes ? id->text : "", problem));
    }
    if (block_.bytes() >= kRecordBytes) end_record();
  }

  SignalsTaken commit() {
    if (!block_.empty()) end_record();
    if (batch_.is_dry_run || records_.empty()) return std::move(taken_);
    const size_t count = records_.size();
    taken_.through = shared_.log.ask(Append{std::move(records_)}) + count - 1;
    Micros none = 0;
    shared_.posted_since.compare_exchange_strong(none, shared_.clock());
    for (const IdHash id : ids_) shared_.recent_ids.add(id);
    return std::move(taken_);
  }

 private:
  const Json& read(const RawRecord& raw) {
    const size_t most = std::min(kMaxSignalBytes, batch_.limits.record_bytes);
    if (raw.broken)
      throw Problem(Fault::Invalid, "invalid_json", "the body is cut off or malformed from here on");
    if (raw.text.size() > most)
      throw Problem(Fault::Invalid, "record_too_large", fmt::format("a signal has at most {} bytes", most));
    const Json& signal = document_.parse(raw.text, batch_.limits.nesting);
    if (!signal.is_object())
      throw Problem(Fault::Invalid, "wrong_type",
                    fmt::format("a signal must be an object, not {}", signal.kind_name()));
    return mapper_ ? mapper_->map(signal) : signal;
  }

  void add(const Json& signal, const RawRecord& raw) {
    IdHash repeatable = 0;
    Encoded row = encoder_.encode(signal, [&] {
      const Json* key = document_.root().find("_key");
      const bool has_key = key != nullptr && !key->text.empty();
      if (!has_key && seed_ == 0) return fmt::format("{}-{}", prefix(), raw.position);
      const Digest made = has_key ? digest(key->text) : digest(raw.text, seed_ + raw.position);
      std::string id = fmt::format("{:016x}{:016x}", made.high, made.low);
      repeatable = hash_of_id(id);
      return id;
    });
    if (repeatable != 0) row.id = repeatable;
    if (row.id != 0 && (shared_.recent_ids.has(row.id) || !ids_.insert(row.id).second)) {
      ++taken_.counts.unchanged;
    } else {
      ++taken_.counts.changed;
      block_.add(row.day, row.id, row.cells);
    }
  }

  const std::string& prefix() { return prefix_.empty() ? prefix_ = random_hex(10) : prefix_; }

  void end_record() {
    // Defaults can make a row much longer than its signal.
    bytes_ += block_.bytes();
    if (bytes_ > 2 * std::max(batch_.limits.body_bytes, Limits().body_bytes))
      throw Problem(Fault::TooLarge, "body_too_large",
                    "with their defaults these signals are too large; send fewer");
    records_.push_back(block_.take(shared_.clock()));
  }

  SiteSignals& shared_;
  const SignalBatch& batch_;
  std::shared_ptr<const signals::Schema> schema_;
  SignalEncoder encoder_;
  uint64_t seed_;
  std::string prefix_;
  std::optional<mapping::Mapper> mapper_;
  JsonDocument document_;
  absl::flat_hash_set<IdHash> ids_;
  Block block_{Head::Kind::Posted};
  std::vector<LogRecordPtr> records_;
  size_t bytes_ = 0;
  SignalsTaken taken_;
};

}  // namespace

SignalsTaken take_signals(const Site& site, const SignalBatch& batch, std::span<const RawRecord> records) {
  Reception reception(*site.signals, batch);
  for (const RawRecord& raw : records) reception.take(raw);
  return reception.commit();
}

}  // namespace skua::protocol
