#include "adapters/cluster/vault.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "adapters/disk.hpp"
#include "adapters/sqlite/instant.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/base/json.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/secrets.hpp"

namespace skua::cluster {
namespace {

constexpr int64_t kVaultVersion = 1;
constexpr size_t kCheckpointsKept = 2;

void insist(const std::function<bool()>& may_go_on) {
  if (!may_go_on()) throw Problem(Fault::Unavailable, "stopped", "the checkpoint was given up");
}

std::string text_of(const Vault::Checkpoint& checkpoint) {
  JsonWriter out;
  out.begin_object().member("version", kVaultVersion).member("through", checkpoint.through);
  out.member("floor", checkpoint.floor).member("held", checkpoint.held).key("files").begin_object();
  for (const auto& [name, key] : checkpoint.files) out.member(name, key);
  return out.end_object().end_object().take();
}

}  // namespace

Vault::Vault(ObjectStorePtr objects, const std::string& site, const Origin& origin)
    : objects_(std::move(objects)), prefix_(fmt::format("cluster/sites/{}/{}/", site, origin.log_id)) {}

std::vector<ObjectInfo> Vault::listing() const { return objects_->list_all(prefix_ + "checkpoint-"); }

Vault::Checkpoint Vault::read(const ObjectInfo& object) const {
  const JsonDocument document(objects_->get(object.key));
  const Json& root = document.root();
  if (root.at("version").as_integer() != kVaultVersion)
    throw Problem(Fault::Damaged, "damaged", fmt::format("{} is from a newer Skua", object.key));
  Checkpoint checkpoint{static_cast<Sequence>(root.at("through").as_integer()),
                        static_cast<Sequence>(root.at("floor").as_integer()),
                        static_cast<Sequence>(root.at("held").as_integer()),
                        {},
                        object.modified};
  for (const Json& file : root.at("files")) checkpoint.files.emplace(file.key, file.as_string());
  return checkpoint;
}

std::optional<Vault::Checkpoint> Vault::latest() const {
  const std::vector<ObjectInfo> objects = listing();
  return objects.empty() ? std::nullopt : std::optional(read(objects.back()));
}

void Vault::store(SiteCopy& copy, const std::function<bool()>& may_go_on) const {
  const Checkpoint before = latest().value_or(Checkpoint());
  // Read first: no file that is copied later can be behind these.
  std::unique_lock paused = copy.log().pause();
  Checkpoint checkpoint{
      copy.log().last(), copy.log().trimmed(), std::max(copy.origin().log_base, copy.last_redaction()), {}};
  paused.unlock();
  if (checkpoint.held <= checkpoint.floor) checkpoint.held = 0;
  std::map<std::string, LocalFile> copies;
  const auto add = [&](const std::string& name, Sequence sequence) -> const std::filesystem::path& {
    insist(may_go_on);
    checkpoint.files[name] = fmt::format("{}files/{}/{}-{}", prefix_, name, sequence, random_hex(4));
    return *(copies[name] = objects_->scratch_file(name));
  };
  const auto add_database = [&](std::string_view name) {
    sqlite::Instant instant({copy.folder() / name});
    instant.let_writers_go();
    instant.copy(copy.folder() / name, add(std::string(name), checkpoint.through));
  };

  // The ledger goes first, so that each snapshot that it lists has a file, or a later record deletes it.
  add_database(sqlite::kLedgerFile);
  add_database(sqlite::kNotesFile);
  copy.visit_snapshots([&](const std::filesystem::path& file, Sequence sequence) {
    const std::string name = file.filename();
    const auto sent = before.files.find(name);
    if (sent != before.files.end() &&
        sent->second.starts_with(fmt::format("{}files/{}/{}-", prefix_, name, sequence))) {
      checkpoint.files.insert(*sent);
    } else {
      std::filesystem::copy_file(file, add(name, sequence));
    }
  });
  // Kafka lacks the records from before a move into the cluster. The log goes last, as the rest follows it.
  if (copy.signals().trimmed() < copy.origin().signals_base) add_database(sqlite::kSignalsFile);
  if (checkpoint.held != 0 && checkpoint.held == before.held) {
    checkpoint.files.emplace(sqlite::kLogFile, before.files.at(std::string(sqlite::kLogFile)));
  } else if (checkpoint.held != 0) {
    add_database(sqlite::kLogFile);
  }

  for (const auto& [name, file] : copies) {
    insist(may_go_on);
    objects_->put_file(checkpoint.files.at(name), *file);
  }
  insist(may_go_on);
  objects_->put(fmt::format("{}checkpoint-{:020}.json", prefix_, checkpoint.through), text_of(checkpoint));
  remove_old(checkpoint.held > before.held ? 1 : kCheckpointsKept);
}

void Vault::remove_old(size_t count) const {
  const std::vector<ObjectInfo> checkpoints = listing();
  if (checkpoints.size() <= count) return;
  const auto kept = std::span(checkpoints).last(count);
  std::set<std::string> needed;
  for (const ObjectInfo& object : kept) {
    needed.insert(object.key);
    for (const auto& [name, key] : read(object).files) needed.insert(key);
  }
  for (const ObjectInfo& object : objects_->list_all(prefix_)) {
    // A newer one may be part of a checkpoint that the next writer is storing.
    if (!needed.contains(object.key) && object.modified <= kept.front().modified)
      objects_->remove(object.key);
  }
}

void Vault::restore(const Checkpoint& checkpoint, const std::filesystem::path& folder,
                    const std::function<bool()>& may_go_on) const {
  for (const auto& [name, key] : checkpoint.files) {
    const Descriptor file(folder / std::filesystem::path(name).filename(), O_WRONLY | O_CREAT | O_TRUNC);
    objects_->stream(key, [&](std::string_view bytes) {
      insist(may_go_on);
      file.write(bytes);
    });
    file.sync();
  }
}

}  // namespace skua::cluster
