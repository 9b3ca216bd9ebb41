#include "core/engine/slice.hpp"

#include "core/base/give_way.hpp"
#include "core/base/text.hpp"

namespace skua {
namespace {

/// Whatever could make the same bytes mean something else, or be refused.
uint64_t digest_seed(const Slice& slice) {
  std::string facts;
  Encoder put(facts);
  put(slice.batch.live, slice.batch.field_set, slice.rules.regions->fingerprint(),
      slice.rules.schema->with_rules().size());
  if (slice.rules.mapping) put(slice.rules.mapping->fingerprint());
  return digest(facts).low;
}

void recognise(Slice& slice, const Store& store) {
  const uint64_t seed = digest_seed(slice);
  std::vector<Digest> digests;
  digests.reserve(slice.records.size());
  for (Slice::Record& record : slice.records) {
    const RawRecord& raw = record.raw;
    if (!raw.broken) record.digest = digest(raw.text, raw.key.empty() ? seed : digest(raw.key, seed).low);
    digests.push_back(record.digest);
  }
  const std::vector<ItemNo> numbers = store.recognise(slice.rules.schema->item_type(), digests);
  for (size_t i = 0; i < numbers.size(); ++i) slice.records[i].hint = numbers[i];
}

}  // namespace

Slicer::Slicer(std::string_view body, const mapping::Mapping* mapping, bool may_be_keyed)
    : splitter_(body, may_be_keyed && (mapping == nullptr || !mapping->reads_top_of(body))),
      ahead_(splitter_.next()),
      one_line_(body.find('\n') >= body.find_last_not_of(" \r\n")) {}

std::vector<RawRecord> Slicer::next() {
  std::vector<RawRecord> records;
  for (size_t bytes = 0; ahead_ && records.size() < Slice::kMaxRecords && bytes < Slice::kMaxBytes;) {
    if (one_line_) ahead_->line = ahead_->position;
    bytes += records.emplace_back(*ahead_).text.size();
    ahead_ = splitter_.next();
  }
  return records;
}

void prepare(Slice& slice, std::span<const RawRecord> records, const Store& store) {
  slice.records.reserve(records.size());
  for (const RawRecord& raw : records) slice.records.push_back({raw});
  const bool is_repeatable = !slice.rules.mapping || slice.rules.mapping->is_repeatable();
  if (slice.rules.method == Method::Put && is_repeatable && slice.replay.replay == 0) recognise(slice, store);

  RecordParser parser(slice.rules);
  Encoder put(slice.edits);
  for (Slice::Record& record : slice.records) {
    if (record.hint != kNoItem) continue;
    give_way(&record - slice.records.data(), 256);
    try {
      record.offset = slice.edits.size();
      put(parser.parse(record.raw));
    } catch (const Problem& problem) {
      record.rejected = true;
      record.offset = slice.rejections.size();
      slice.rejections.push_back(make_rejection(record.raw, parser.id(), problem));
    }
  }
}

Rejection make_rejection(const RawRecord& raw, std::string_view id, const Problem& problem) {
  return {.line = raw.line,
          .position = raw.position,
          .id = std::string(id),
          .property = repair_utf8(std::string_view(problem.field()).substr(0, kMaxNameBytes)),
          .code = problem.code(),
          .message = problem.what(),
          .text = std::string(raw.text),
          .key = std::string(raw.key)};
}

}  // namespace skua
