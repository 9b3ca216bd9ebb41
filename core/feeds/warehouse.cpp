#include "core/feeds/warehouse.hpp"

#include <fmt/format.h>

#include "core/base/problem.hpp"
#include "core/base/secrets.hpp"
#include "core/base/sha256.hpp"
#include "core/ports/parquet.hpp"

namespace skua::feeds {
namespace {

Problem damaged(const File& file, std::string_view how) {
  return {Fault::Damaged, "damaged_file", fmt::format("the file {} {}", file.key, how)};
}

}  // namespace

size_t Warehouse::sweep(const std::function<Ids()>& listed, Micros now, Micros grace) {
  const std::vector<ObjectInfo> stored = objects_->list_all(prefix_);
  Ids doomed;
  {
    // A visit publishes its files before it lets go of them, so under this lock none is missed.
    const std::lock_guard lock(mutex_);
    const Ids needed = listed();
    std::map<std::string, Micros> unneeded;
    for (const ObjectInfo& object : stored) {
      if (needed.contains(object.key) || held_.contains(object.key)) continue;
      const Micros since = unneeded[object.key] = unneeded_since_.emplace(object.key, now).first->second;
      if (now - since >= grace) doomed.insert(object.key);
    }
    unneeded_since_ = std::move(unneeded);
    std::erase_if(shared_,
                  [&](const auto& entry) { return entry.second && doomed.contains(entry.second->key); });
  }
  for (const std::string& key : doomed) objects_->remove(key);
  return doomed.size();
}

Visit::~Visit() {
  const std::lock_guard lock(warehouse_.mutex_);
  for (const auto& key : held_) warehouse_.held_.erase(key);
}

void Visit::go_on() const {
  if (should_stop_()) throw Problem(Fault::Unavailable, "stopped", "the work on the feeds was stopped");
}

/// The warehouse must be locked.
void Visit::hold(const std::string& key) {
  held_.push_back(warehouse_.held_.insert(key));
  warehouse_.unneeded_since_.erase(key);
}

std::string Visit::new_key(std::string_view extension) {
  std::string key = fmt::format("{}{}.{}", warehouse_.prefix_, random_hex(16), extension);
  const std::lock_guard lock(warehouse_.mutex_);
  hold(key);
  return key;
}

File Visit::shared(const std::string& recipe, const std::function<File()>& make) {
  auto& files = warehouse_.shared_;
  std::unique_lock lock(warehouse_.mutex_);
  warehouse_.built_.wait(lock, [&] { return !files.contains(recipe) || files.at(recipe).has_value(); });
  const auto [entry, is_new] = files.try_emplace(recipe);
  if (!is_new) {
    File known = *entry->second;
    hold(known.key);
    lock.unlock();
    if (const auto stored = objects().stat(known.key); stored && stored->size == known.bytes) return known;
    stop_sharing(known);
    return shared(recipe, make);
  }
  lock.unlock();
  try {
    File file = make();
    lock.lock();
    entry->second = file;
    warehouse_.built_.notify_all();
    return file;
  } catch (...) {
    // Whoever waits makes it in turn, so that one partner's failure is not another's.
    lock.lock();
    files.erase(entry);
    warehouse_.built_.notify_all();
    throw;
  }
}

struct Visit::ParquetBatch {
  std::vector<parquet::File> files;
  std::vector<parquet::Contents> found;
  bool is_done = false;
  std::exception_ptr failure;
};

parquet::Contents Visit::write_parquet(const parquet::File& file) {
  std::unique_lock lock(warehouse_.mutex_);
  if (!next_batch_) next_batch_ = std::make_shared<ParquetBatch>();
  const std::shared_ptr<ParquetBatch> batch = next_batch_;
  const size_t place = batch->files.size();
  batch->files.push_back(file);
  lock.unlock();

  const std::lock_guard turn(converting_);
  if (!std::exchange(batch->is_done, true)) {
    lock.lock();
    next_batch_ = nullptr;
    lock.unlock();
    try {
      parquet().write(batch->files, should_stop_);
      batch->found = parquet().read_back(batch->files, should_stop_);
    } catch (const std::exception&) {
      batch->failure = std::current_exception();
    }
  }
  if (batch->failure) std::rethrow_exception(batch->failure);
  return batch->found.at(place);
}

void Visit::stop_sharing(const File& file) {
  const std::lock_guard lock(warehouse_.mutex_);
  std::erase_if(warehouse_.shared_,
                [&](const auto& entry) { return entry.second && entry.second->key == file.key; });
}

void Visit::read(const File& file, const TakeBytes& take) const {
  Sha256 sum;
  try {
    objects().stream(file.key, [&](std::string_view bytes) {
      go_on();
      sum.add(bytes);
      take(bytes);
    });
  } catch (const Problem& problem) {
    if (problem.fault() == Fault::NotFound) throw damaged(file, "is missing");
    throw;
  }
  if (sum.finish() != file.sha256) throw damaged(file, "has another checksum than it was written with");
}

bool Visit::is_intact(const File& file) {
  try {
    read(file, [](std::string_view /*bytes*/) {});
    return true;
  } catch (const Problem& problem) {
    if (problem.code() != "damaged_file") throw;
  }
  stop_sharing(file);
  return false;
}

void Visit::read_lines(const File& file, const TakeBytes& take_line) const {
  LineSplitter lines;
  Inflater inflater([&](std::string_view text) { lines.add(text, take_line); });
  read(file, [&](std::string_view bytes) { inflater.add(bytes); });
  inflater.finish();
}

struct Upload::State {
  Visit& visit;
  File file;
  std::unique_ptr<ObjectWriter> object;
  Sha256 sum;
};

Upload::Upload(Visit& visit, std::string_view extension)
    : state_(std::make_unique<State>(State{visit, {}, {}, {}})) {
  state_->file.key = visit.new_key(extension);
  state_->object = visit.objects().create(state_->file.key);
}

Upload::~Upload() = default;

void Upload::add(std::string_view bytes) {
  state_->visit.go_on();
  state_->sum.add(bytes);
  state_->file.bytes += bytes.size();
  state_->object->write(bytes);
}

File Upload::finish(uint64_t records) {
  state_->object->commit();
  state_->file.records = records;
  state_->file.sha256 = state_->sum.finish();
  return state_->file;
}

}  // namespace skua::feeds
