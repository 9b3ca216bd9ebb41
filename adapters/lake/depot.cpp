#include "adapters/lake/depot.hpp"

#include <absl/cleanup/cleanup.h>
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "adapters/disk.hpp"
#include "adapters/files/input.hpp"
#include "core/base/secrets.hpp"

namespace skua::lake {
namespace {

namespace fs = std::filesystem;
using signals::Manifest;

constexpr uint64_t kCopiedBytes = uint64_t{2} << 30;
constexpr std::chrono::seconds kPatienceWithReaders(30);

std::set<std::string> keys_of(const Manifest& manifest) {
  const std::vector<std::string> keys = manifest.keys();
  return {keys.begin(), keys.end()};
}

}  // namespace

uint64_t checksum_of(const fs::path& file) { return digest(files::Input(file).bytes()).low >> 11; }

ManifestPtr Depot::current() {
  const std::lock_guard lock(mutex_);
  return manifest_;
}

ManifestPtr Depot::manifest() {
  if (is_sure_) return current();
  const std::lock_guard lock(changing_);
  refresh();
  return current();
}

void Depot::publish(ManifestPtr next) {
  const std::lock_guard lock(mutex_);
  manifest_ = std::move(next);
}

void Depot::refresh() {
  const bool was_sure = is_sure_.exchange(false);
  const std::optional<ObjectInfo> stored = objects_->stat(manifest_key());
  is_sure_ = was_sure && etag_ == (stored ? stored->etag : "");
  if (is_sure_) return;
  publish(std::make_shared<Manifest>(stored ? Manifest::parse(objects_->get(manifest_key()), folder_)
                                            : Manifest{.tag = random_hex(4)}));
  etag_ = stored ? stored->etag : "";
  if (stored) remove_leftovers();
  is_sure_ = true;
}

void Depot::store(ManifestPtr next) {
  absl::Cleanup doubt = [this] { is_sure_ = false; };
  objects_->put(manifest_key(), next->text(folder_));
  etag_ = objects_->stat(manifest_key()).value_or(ObjectInfo()).etag;
  std::move(doubt).Cancel();
  publish(std::move(next));
}

void Depot::remove_leftovers() {
  const ManifestPtr listed = current();
  const std::set<std::string> keys = keys_of(*listed);
  for (const ObjectInfo& object : objects_->list_all(folder_)) {
    if (keys.contains(object.key) || !fs::path(object.key).filename().string().starts_with(listed->tag + "-"))
      continue;
    {
      const std::lock_guard lock(mutex_);
      if (spared_.contains(object.key)) continue;
      copies_.erase(object.key);
    }
    objects_->remove(object.key);
  }
}

void Depot::sweep() {
  const std::lock_guard lock(changing_);
  refresh();
  if (!etag_.empty()) remove_leftovers();
}

std::vector<signals::LostFile> Depot::lost(const signals::Stop& stop) {
  std::unique_lock lock(changing_);
  refresh();
  const ManifestPtr listed = current();
  std::map<std::string, ObjectInfo> stored;
  for (const ObjectInfo& object : objects_->list_all(folder_)) stored[object.key] = object;
  lock.unlock();
  std::vector<signals::LostFile> found;
  for (const signals::TableFile& file : listed->files) {
    signals::throw_if(stop);
    const ObjectInfo& object = stored[file.key];
    if (object.size != file.bytes || has_other_bytes(file, object.etag))
      found.push_back({file.key, !object.key.empty()});
  }
  for (const signals::IdRun& run : listed->id_runs) {
    const ObjectInfo& object = stored[run.key];
    if (object.size != run.ids * sizeof(signals::IdHash)) found.push_back({run.key, !object.key.empty()});
  }
  const std::lock_guard checked(mutex_);
  std::erase_if(checked_, [&](const auto& file) { return !stored.contains(file.first); });
  return found;
}

bool Depot::has_other_bytes(const signals::TableFile& file, const std::string& etag) {
  if (const std::lock_guard lock(mutex_); checked_.contains(file.key) && checked_[file.key] == etag)
    return false;
  try {
    if (checksum_of(*objects_->fetch(file.key)) != file.checksum) return true;
  } catch (const Problem& problem) {
    // A compaction has replaced it since it was listed.
    if (problem.fault() != Fault::NotFound) throw;
  }
  const std::lock_guard lock(mutex_);
  checked_[file.key] = etag;
  return false;
}

Depot::Pin Depot::pin() {
  for (;;) {
    Pin pin = std::make_shared<const ManifestPtr>(manifest());
    const std::lock_guard lock(mutex_);
    if (*pin != manifest_) continue;
    std::erase_if(pins_, [](const auto& held) { return held.expired(); });
    pins_.push_back(pin);
    return pin;
  }
}

LocalFile Depot::fetch(const std::string& key) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto copy = copies_.find(key); copy != copies_.end()) {
      copy->second.last_use = ++uses_;
      return copy->second.file;
    }
  }
  LocalFile source;
  try {
    source = objects_->fetch(key);
  } catch (const Problem& problem) {
    if (problem.fault() != Fault::NotFound) throw;
    throw Problem(
        Fault::Unavailable, "file_lost",
        fmt::format("the file {} is missing from storage; restore it, or resync the sink storage to go "
                    "on without it",
                    key));
  }
  LocalFile file = objects_->scratch_file("copy");
  std::error_code error;
  fs::create_hard_link(*source, *file, error);
  // The store may be a folder on another disk.
  if (error) fs::copy_file(*source, *file, error);
  const uint64_t bytes = error ? 0 : fs::file_size(*file, error);
  if (error) throw disk_problem(*file, error.value());

  const std::lock_guard lock(mutex_);
  if (spared_.contains(key)) return file;
  copies_[key] = {file, bytes, ++uses_};
  uint64_t total = 0;
  for (const auto& [name, copy] : copies_) total += copy.bytes;
  while (total > kCopiedBytes) {
    const auto oldest =
        std::ranges::min_element(copies_, {}, [](const auto& copy) { return copy.second.last_use; });
    total -= oldest->second.bytes;
    copies_.erase(oldest);
  }
  return file;
}

void Depot::retire(const std::vector<std::string>& keys, const signals::Stop& stop) {
  const auto is_read = [&](const std::weak_ptr<const ManifestPtr>& held) {
    const Pin pin = held.lock();
    return pin && std::ranges::any_of((*pin)->files, [&](const auto& file) {
             return std::ranges::binary_search(keys, file.key);
           });
  };
  const auto deadline = std::chrono::steady_clock::now() + kPatienceWithReaders;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    const std::lock_guard lock(mutex_);
    if (std::ranges::any_of(pins_, is_read) && std::chrono::steady_clock::now() < deadline && !stop())
      continue;
    for (const std::string& key : keys) copies_.erase(key);
    break;
  }
  for (const std::string& key : keys) objects_->remove(key);
}

Depot::Change::~Change() {
  if (keys_.empty()) return;
  // It failed, so it may have left objects. They go when the manifest is next read.
  const std::scoped_lock lock(depot_.changing_, depot_.mutex_);
  for (const std::string& key : keys_) depot_.spared_.erase(key);
  depot_.is_sure_ = false;
}

std::string Depot::Change::upload(const fs::path& file, std::string_view subfolder,
                                  std::string_view extension) {
  std::string key;
  {
    const std::lock_guard changing(depot_.changing_);
    if (keys_.empty() || !depot_.is_sure_) depot_.refresh();
    const ManifestPtr manifest = depot_.current();
    // Without its tag on record, a leftover could never be told from another's file.
    if (depot_.etag_.empty()) depot_.store(manifest);
    key = fmt::format("{}{}/{}-{}{}", depot_.folder_, subfolder, manifest->tag, random_hex(8), extension);
    const std::lock_guard lock(depot_.mutex_);
    depot_.spared_.insert(keys_.emplace_back(key));
  }
  depot_.objects_->put_file(key, file);
  return key;
}

void Depot::Change::commit(const std::function<void(Manifest&)>& edit, const signals::Stop& stop) {
  std::vector<std::string> replaced;
  {
    const std::lock_guard changing(depot_.changing_);
    depot_.refresh();
    const ManifestPtr before = depot_.current();
    const auto after = std::make_shared<Manifest>(*before);
    edit(*after);
    std::ranges::set_difference(keys_of(*before), keys_of(*after), std::back_inserter(replaced));
    depot_.store(after);
    const std::lock_guard lock(depot_.mutex_);
    for (const std::string& key : std::exchange(keys_, replaced)) depot_.spared_.erase(key);
    depot_.spared_.insert(replaced.begin(), replaced.end());
  }
  if (!replaced.empty()) depot_.retire(replaced, stop);
  const std::lock_guard lock(depot_.mutex_);
  for (const std::string& key : std::exchange(keys_, {})) depot_.spared_.erase(key);
}

}  // namespace skua::lake
