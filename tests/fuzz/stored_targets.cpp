// Stored records. A checksum guards each on disk, so the input is what that checksum would cover.

#include <zstd.h>

#include "core/base/compression.hpp"
#include "core/batches/part.hpp"
#include "core/dataflows/dataflow.hpp"
#include "core/learning/learned.hpp"
#include "core/signals/record.hpp"
#include "core/signals/schema.hpp"
#include "core/site/deltas.hpp"
#include "core/site/site_view.hpp"
#include "fuzz/market.hpp"
#include "fuzz/targets.hpp"

namespace skua::fuzz {
namespace {

/// Its log ends with a patch of products.
const Market& written() {
  static const std::unique_ptr<Market> market = [] {
    auto made = std::make_unique<Market>();
    made->put(kProducts);
    made->patch(R"([{"id": "A", "price": 3, "overrides": {"region": {"south": {"properties": {"stock": 1}}}}},
                    {"id": "B", "_delete": true}, {"id": "C"}])");
    return made;
  }();
  return *market;
}

/// It takes the place of the log's last record.
void run_log_record(std::string_view bytes) {
  const Inputs parts = parts_of(bytes, 2);
  std::vector<LogRecord> log = written().log;
  log.back().head = parts[0];
  log.back().body = parts[1];
  for_each_entry(log.back().body, [&](uint32_t /*index*/, const Entry& entry) {
    // A store makes room for any number, as it must for a catalog of that size.
    if (entry.number > 4 * kBlockSlots) throw invalid("", "the catalog would be large");
    JsonWriter out;
    if (entry.has(Entry::kDelta)) write_change(out.begin_object(), entry, *written().names);
    return true;
  });
  Store store(written().names);
  store.replay(log);
  store.finish_loading();
  shown(store);
  unpack(decode<WriteHead>(parts[0]).packed_rejections);
}

void run_checkpoint_block(std::string_view bytes) {
  Image image = written().store.full_image();
  std::vector<Slot>& slots = std::ranges::find(image.blocks, ItemType::Product, &SlotBlock::type)->slots;
  slots.clear();
  for (ByteReader in(bytes); !in.done();) slots.push_back(read_slot(in));
  if (slots.empty()) return;
  for (const Slot& slot : slots) slot.settled();
  Store store(written().names);
  store.restore(std::move(image));
  store.finish_loading();
  shown(store);
}

Inputs checkpoint_seeds() {
  std::string bytes;
  written().store.for_each_slot(ItemType::Product, [&](const Slot& slot) { put_slot(bytes, slot); });
  return {bytes};
}

std::string packed_sample() {
  return pack({{1, 1, "A", "price", "wrong_type", "not a number", R"({"price": "x"})", "\"A\"", 7},
               {3, 2, "", "", "invalid_json", "cut off", "{", "", 8}});
}

/// The input is a part before compression.
void run_failed_part(std::string_view bytes) {
  static const char version = packed_sample().front();
  is_taken([&] { unpack(bytes); });
  std::string packed(1 + ZSTD_compressBound(bytes.size()), version);
  packed.resize(1 + ZSTD_compress(&packed[1], packed.size() - 1, bytes.data(), bytes.size(), 1));
  const FailedRecords part = unpack(packed);
  const std::string again = pack(part.records);
  require_same(pack(unpack(again).records), again, "a part survives being stored");
  still_failing(part, unpack(pack(standing_of(part.records))));
}

Inputs failed_part_seeds() {
  std::string bytes;
  decompress(packed_sample().substr(1), [&](std::string_view piece) { bytes += piece; });
  return {bytes};
}

/// A head, a body, and the schema.
void run_signal_record(std::string_view bytes) {
  const Inputs parts = parts_of(bytes, 3);
  const signals::Head head = signals::Head::of({.head = parts[0], .body = {}});
  require_same(encode(decode<signals::Head>(encode(head))), encode(head), "a head survives being stored");
  signals::StoredRow row;
  for (ByteReader in(parts[1]); !in.done();) Decoder{in}(row);
  JsonWriter out;
  signals::Schema(parts[2]).write(out);
}

Inputs signal_record_seeds() {
  signals::Block block(signals::Head::Kind::Posted);
  block.add(20'819, 7, parquet::Row().text("s1").null().integer(3).bytes());
  const LogRecordPtr record = block.take(0);
  const JsonDocument more(
      R"({"fields": {"n": {"type": "int", "default": 1}}, "mapping": {"params.a.b": "n"}})");
  return {joined({record->head, record->body, signals::Schema().extended(more.root()).stored()}),
          signals::erasure_record("user_id", "u1", 0)->head};
}

void run_layers(std::string_view bytes) {
  const Inputs parts = parts_of(bytes, 2);
  std::string merged;
  learning::merge_layers({parts[0]}, {parts[1]}, [&](std::string_view lines) { merged += lines; });
  require(merged.size() <= bytes.size(), "merging adds nothing");
  const learning::Learned learned({{parts[0]}, {parts[1]}, {merged}}, {.max_boost = 5});
  learned.boosts("a");
  learned.popular_queries("a");
  learned.for_item("A", learning::Together::Any);
  learned.for_user("u");
  learned.trending();
}

Inputs layer_seeds() {
  return {joined({"B41  9\nV41  4\nb41 42 2.5\np 61 7\np 6162 3\nq61 41 8\nt 41 1e3\nu75 41 1\nv41 43 1\n",
                  "q61 42 9\nq61 41 2\nv41 \n"})};
}

/// One change of a site's documents.
void run_site_documents(std::string_view bytes) {
  Names names;
  const auto documents = decode<Documents>(bytes);
  SiteView().with(documents, names).with(documents, names);
  dataflows::all_dataflows(documents);
}

Inputs site_document_seeds() {
  const Collection collection{.number = 1, .name = "products"};
  Documents documents = create_collection(collection, nullptr);
  documents["property/" + collection_id(1) + "/colour"] = R"({"type": "string"})";
  documents["snapshot/1"] = encode(Snapshot());
  documents["client/default-1"] = encode(Client());
  documents.merge(dataflows::Dataflow().documents());
  return {encode(documents)};
}

void run_names(std::string_view bytes) {
  Names names;
  names.restore(bytes);
  size_t count = 0;
  Names copy;
  copy.restore(names.encode_after(count));
  require(copy.size() == names.size(), "names survive being stored");
}

}  // namespace

Targets stored_targets() {
  return {{"log_record", run_log_record,
           [] { return Inputs{joined({written().log.back().head, written().log.back().body})}; }},
          {"checkpoint_block", run_checkpoint_block, checkpoint_seeds},
          {"failed_part", run_failed_part, failed_part_seeds},
          {"signal_record", run_signal_record, signal_record_seeds},
          {"layers", run_layers, layer_seeds},
          {"site_documents", run_site_documents, site_document_seeds},
          {"names", run_names, [] {
             size_t count = 0;
             return Inputs{written().names->encode_after(count)};
           }}};
}

}  // namespace skua::fuzz
