#include "core/batches/envelopes.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <deque>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "core/engine/slice.hpp"

namespace skua {
namespace {

/// Each member is mapped as the whole, and an object with more is keyed by id indeed.
constexpr size_t kMostMembers = 64;

constexpr auto kEnvelopeWords = std::to_array<std::string_view>(
    {"attributes", "body", "context", "data", "detail", "entity", "envelope", "event", "header", "headers",
     "item", "message", "meta", "metadata", "payload", "product", "properties", "record", "result"});

struct Owner {
  std::shared_ptr<const std::string> bytes;
  std::deque<std::string> envelopes;
};

/// How many of the first records may have been members of one object.
size_t count_members(std::span<const FailedRecord> records) {
  std::set<std::string_view> keys;
  for (const FailedRecord& record : records) {
    if (record.key.empty() || !keys.insert(record.key).second) break;
  }
  return keys.size();
}

std::string object_of(std::span<const FailedRecord> members) {
  std::string text;
  for (const FailedRecord& member : members)
    text += fmt::format("{}{}:{}", text.empty() ? '{' : ',', member.key, member.text);
  return text + '}';
}

}  // namespace

bool is_named_like_envelope(std::span<const RawRecord> records) {
  size_t words = 0;
  for (const RawRecord& record : records) {
    if (record.key.size() < 2) return false;
    words += std::ranges::count(kEnvelopeWords,
                                absl::AsciiStrToLower(as_absl(record.key.substr(1, record.key.size() - 2))));
  }
  return words > 0 && 2 * words >= records.size();
}

bool holds_only_items(const Slice& slice) {
  return std::ranges::all_of(slice.records, [&](const Slice::Record& record) {
    if (!record.rejected) return true;
    const std::string& code = slice.rejections[record.offset].code;
    if (code != "undefined_property") return code != "id_mismatch" && code != "not_an_object";
    const JsonDocument member(record.raw.text);
    const Json* id = member.root().find("id");
    if (id != nullptr) return id->text == slice.rejections[record.offset].id;
    bool has_defined = false;
    for (const Json& property : member.root())
      has_defined |= slice.rules.schema->find(property.key) != nullptr;
    return has_defined;
  });
}

FailedRecords with_envelopes_joined(FailedRecords part, const mapping::Mapping& mapping) {
  const auto owner = std::make_shared<Owner>(Owner{part.bytes, {}});
  for (std::span<FailedRecord> rest = part.records; !rest.empty();) {
    const std::span<FailedRecord> members = rest.first(count_members(rest));
    rest = rest.subspan(members.empty() ? 1 : members.size());
    if (members.empty() || members.size() > kMostMembers) continue;
    std::string envelope = object_of(members);
    if (!mapping.reads_top_of(envelope)) continue;
    const std::string_view text = owner->envelopes.emplace_back(std::move(envelope));
    for (FailedRecord& member : members) {
      member.key = {};
      member.text = text;
    }
  }
  part.bytes = {owner, owner->bytes.get()};
  return part;
}

}  // namespace skua
