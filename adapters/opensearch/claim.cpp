#include "adapters/opensearch/claim.hpp"

#include <fmt/format.h>

#include "core/base/json_writer.hpp"
#include "core/base/secrets.hpp"

namespace skua::opensearch {
namespace {

constexpr int kEpochShift = 32;
constexpr Micros kSaveEvery = kSecond;
constexpr Micros kLease = 10 * kSecond;
constexpr std::string_view kNodeMark = "node-";

constexpr std::string_view kStateIndex =
    R"("settings":{"number_of_shards":1,"auto_expand_replicas":"0-1"},)"
    R"("mappings":{"dynamic":false,"properties":{"snapshot":{"type":"long"}}})";

std::string unless_changed(const Json& document) {
  return fmt::format("if_seq_no={}&if_primary_term={}", document.at("_seq_no").as_integer(),
                     document.at("_primary_term").as_integer());
}

}  // namespace

std::string Claim::new_owner(bool is_node) { return std::string(is_node ? kNodeMark : "") + random_hex(8); }

Claim::Claim(Client& client, const Indices& indices, std::string log_id, std::string owner)
    : client_(client),
      path_(fmt::format("/{}/_doc/claim", Indices::inlet(indices.state()))),
      log_id_(std::move(log_id)),
      owner_(std::move(owner)) {
  indices.list().contains(indices.state()) ? indices.mend(indices.state())
                                           : indices.create(indices.state(), kStateIndex);
  if (const Answer stored = client_.call("GET", path_, {}, 404); stored.is_ok()) {
    condition_ = unless_changed(stored.body.root());
    take_over(stored.body.root().at("_source"));
  }
  outbid(version_);
}

void Claim::take_over(const Json& state) {
  if (state.at("format").as_integer() > kFormat) throw trouble("the indices are those of a newer Skua");
  const std::string_view owner = state.at("owner").text;
  displaced_ = owner == owner_ ? state.at("displaced").text : owner;
  // As after a restart, or for the next writer of a cluster. A server that has displaced this one may have
  // had a copy of the data folder, and gone its own way from there. Nodes cannot, as they have one log.
  const bool are_nodes = owner.starts_with(kNodeMark) && owner_.starts_with(kNodeMark);
  const bool continues =
      state.at("log").text == log_id_ && (are_nodes || state.at("displaced").text != owner_);
  if (!continues && std::abs(system_time() - state.at("saved").as_integer()) < kLease)
    throw trouble("another Skua server is writing these indices; give each its own opensearch.prefix");
  version_ = state.at("epoch").as_integer() << kEpochShift;
  if (!continues) return;
  for (const Json& stored : state.at("snapshots")) {
    Position& position = positions_[static_cast<SnapshotNo>(stored.at("number").as_integer())];
    position.fingerprint = stored.at("indices").text;
    if (const Json* cursor = stored.optional("cursor")) position.cursor = cursor->as_integer();
  }
}

void Claim::save() {
  saved_ = system_time();
  JsonWriter out;
  out.begin_object().member("format", kFormat).member("log", log_id_).member("owner", owner_);
  out.member("displaced", displaced_).member("saved", saved_).member("epoch", version_ >> kEpochShift);
  out.key("snapshots").begin_array();
  for (const auto& [number, position] : positions_) {
    out.begin_object().member("number", number).member("indices", position.fingerprint);
    if (position.cursor) out.member("cursor", *position.cursor);
    out.end_object();
  }
  is_held_ = false;
  const Answer answer = client_.call("PUT", fmt::format("{}?require_alias=true&{}", path_, condition_),
                                     out.end_array().end_object().take(), 409);
  if (!answer.is_ok()) throw trouble("another Skua server has taken over these indices");
  condition_ = unless_changed(answer.body.root());
  is_held_ = true;
}

void Claim::keep_alive() {
  if (std::abs(system_time() - saved_) >= kSaveEvery) save();
}

void Claim::outbid(int64_t version) {
  const int64_t epoch = (std::max(version, version_) >> kEpochShift) + 1;
  if (epoch >= int64_t{1} << (62 - kEpochShift))
    throw trouble(fmt::format("a document has the version {}, which is too high to go on from", version));
  version_ = epoch << kEpochShift;
  save();
}

}  // namespace skua::opensearch
