#include "api/batch_sender.hpp"

#include "core/base/text.hpp"
#include "core/batches/envelopes.hpp"
#include "core/batches/junk.hpp"

namespace skua::api {
namespace {

/// How long a batch may go on once the server has been told to stop.
constexpr Micros kStopGrace = 5 * kSecond;

/// A slice, and the snapshot for which it was parsed.
struct Parcel {
  std::shared_ptr<const Slice> slice;
  LiveSnapshotPtr live;
};

/// Each record is `{id, property?, code, message, text}`: what its sender could not read, and why.
void prepare_rejected(Slice& slice, std::span<const RawRecord> records) {
  JsonDocument document;
  for (const RawRecord& raw : records) {
    const Json& note = document.parse(raw.text);
    note.allow_only({"id", "property", "code", "message", "text"});
    const auto part = [&](std::string_view text, size_t most) { return repair_utf8(text.substr(0, most)); };
    RawRecord original = raw;
    original.text = note.at("text").as_string();
    slice.records.push_back({.raw = raw, .offset = slice.rejections.size(), .rejected = true});
    slice.rejections.push_back(
        make_rejection(original, part(note.string_or("id", ""), slice.rules.limits.id_bytes),
                       {Fault::Invalid, part(note.at("code").as_string(), kMaxNameBytes),
                        part(note.at("message").as_string(), 4 * kMaxNameBytes),
                        std::string(note.string_or("property", ""))}));
  }
}

class BatchSender {
 public:
  BatchSender(Call& call, const BatchInfo& batch, const std::shared_ptr<const std::string>& body,
              Receipt before)
      : call_(call), batch_(batch), body_(body), type_(call.item_type()), sent_{std::move(before), nullptr} {}

  Sent send() {
    if (!batch_.mapping.empty()) mapping_ = call_.view->mapping(batch_.mapping);
    refuse_junk(*body_, mapping_.get());
    Slicer slicer(*body_, mapping_.get());
    const uint64_t done = sent_.receipt.counts.received;
    do {
      std::vector<RawRecord> records = slicer.next();
      if (is_envelope(records)) {
        slicer = Slicer(*body_, mapping_.get(), false);
        records = slicer.next();
      }
      std::erase_if(records, [&](const RawRecord& record) { return record.position <= done; });
      if (records.empty() && !slicer.done()) continue;
      Parcel next = pack(records, slicer.done());
      if (flying_.slice) {
        land();
        give_up_if_stopping();
      } else if (done == 0) {
        refuse_if_past_limit(*next.slice);
      }
      dispatch(std::move(next));
    } while (!slicer.done());
    land();
    return std::move(sent_);
  }

 private:
  /// It then fails whole, for lack of an id, and no member of it becomes an item.
  bool is_envelope(std::span<const RawRecord> records) {
    return is_named_like_envelope(records) && records.front().position == 1 &&
           !holds_only_items(*pack(records, false).slice);
  }

  Parcel pack(std::span<const RawRecord> records, bool ends_batch) {
    call_.refresh_view();
    const Snapshot& snapshot = call_.holder(type_);
    const LiveSnapshotPtr live = call_.open(snapshot);
    auto slice = std::make_shared<Slice>();
    slice->batch = batch_;
    slice->body = body_;
    slice->ends_batch = ends_batch;
    slice->rules = {batch_.method == Method::Patch ? Method::Patch : Method::Put,
                    call_.view->collection(snapshot.collections[type_]).schema,
                    call_.regions(),
                    {},
                    call_.service.live.get().limits,
                    mapping_,
                    batch_.arrived};
    if (batch_.field_set != 0) {
      const FieldSetNo number = batch_.field_set - 1;
      slice->rules.only = FieldSet{number, call_.site->names->name(NameKind::FieldSet, number)};
    }
    call_.parameters.flag("rejected") ? prepare_rejected(*slice, records)
                                      : prepare(*slice, records, *live->store.get());
    slice->parsed_after = call_.service.clock() - batch_.arrived;
    return {std::move(slice), live};
  }

  /// In a batch such a record fails alone. When it is the whole request, the request is past the limit.
  static void refuse_if_past_limit(const Slice& slice) {
    if (!slice.ends_batch || slice.records.size() != 1 || slice.rejections.empty()) return;
    const Rejection& only = slice.rejections.front();
    if (only.code == "record_too_large") throw Problem(Fault::TooLarge, only.code, only.message);
    if (only.code == "too_deep" || only.code == "id_too_long") {
      throw Problem(Fault::Invalid, only.code, only.message, only.property);
    }
  }

  void give_up_if_stopping() {
    if (!call_.service.registry.stopping) return;
    const Micros now = call_.service.clock();
    if (!give_up_at_) give_up_at_ = now + kStopGrace;
    if (now < *give_up_at_) return;
    throw Problem(Fault::Unavailable, "stopping",
                  "the server is stopping, and has stored only a part of the batch; send it again");
  }

  void dispatch(Parcel parcel) {
    flying_ = std::move(parcel);
    answer_ = flying_.live->actor.ask_later(Write{flying_.slice});
  }

  /// Waits for the slice that is on its way. If an activation overtook it, it goes to the new snapshot.
  void land() {
    for (;;) {
      try {
        Written written = answer_.get();
        sent_.receipt.add(std::move(written.receipt));
        sent_.live = flying_.live;
        sent_.through = written.through;
        return;
      } catch (const Problem& problem) {
        if (problem.code() != kSuperseded) throw;
      }
      std::vector<RawRecord> records;
      for (const Slice::Record& record : flying_.slice->records) records.push_back(record.raw);
      dispatch(pack(records, flying_.slice->ends_batch));
    }
  }

  Call& call_;
  const BatchInfo& batch_;
  const std::shared_ptr<const std::string>& body_;
  ItemType type_;
  /// One version serves the whole batch.
  mapping::MappingPtr mapping_;
  Parcel flying_;
  Awaited<Written> answer_;
  Sent sent_;
  std::optional<Micros> give_up_at_;
};

}  // namespace

Sent send_batch(Call& call, const BatchInfo& batch, const std::shared_ptr<const std::string>& body,
                Receipt before) {
  const auto turn = call.turn_to_write(*body);
  return BatchSender(call, batch, body, std::move(before)).send();
}

}  // namespace skua::api
