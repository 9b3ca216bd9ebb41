#pragma once

#include <condition_variable>
#include <mutex>

#include "core/feeds/gzip.hpp"
#include "core/feeds/lines.hpp"
#include "core/ports/object_store.hpp"

namespace skua::parquet {
class Writer;
struct Contents;
struct File;
}  // namespace skua::parquet

// A site's feed files in object storage. A file never changes: one that grows is written again under a new
// key.

namespace skua::feeds {

struct File {
  std::string key;
  uint64_t records = 0;
  uint64_t bytes = 0;
  std::string sha256;
  /// Only of a snapshot's price lines.
  Figures figures;

  static void fields(auto& self, auto& archive) {
    archive(self.key, self.records, self.bytes, self.sha256, self.figures);
  }
};

/// Thread-safe.
class Warehouse {
 public:
  /// Every key starts with `prefix`.
  Warehouse(ObjectStorePtr objects, std::shared_ptr<parquet::Writer> parquet, std::string prefix)
      : objects_(std::move(objects)), parquet_(std::move(parquet)), prefix_(std::move(prefix)) {}

  /// Removes the objects that nothing has needed for `grace`, as far as these calls have seen, and returns
  /// how many. `listed` gives the keys in every partner's publication.
  size_t sweep(const std::function<Ids()>& listed, Micros now, Micros grace);

 private:
  friend class Visit;

  ObjectStorePtr objects_;
  std::shared_ptr<parquet::Writer> parquet_;
  std::string prefix_;
  std::mutex mutex_;
  std::condition_variable built_;
  /// By recipe. Empty while it is being made.
  std::map<std::string, std::optional<File>> shared_;
  std::multiset<std::string> held_;
  std::map<std::string, Micros> unneeded_since_;
};

/// One piece of work in a warehouse. No file that it has made or taken is swept while it lasts. Thread-safe.
class Visit {
 public:
  Visit(Warehouse& warehouse, std::function<bool()> should_stop)
      : warehouse_(warehouse), should_stop_(std::move(should_stop)) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit();

  ObjectStore& objects() const { return *warehouse_.objects_; }
  parquet::Writer& parquet() const { return *warehouse_.parquet_; }
  /// Gives what a reader then finds in it. Starting a conversion is dear, so the files that come during one
  /// go together in the next.
  parquet::Contents write_parquet(const parquet::File& file);
  const std::function<bool()>& should_stop() const { return should_stop_; }
  /// Throws a Problem (Unavailable) if the work should stop.
  void go_on() const;

  std::string new_key(std::string_view extension);
  /// The file that a recipe stands for. It is made once, however many ask for it, even at the same time.
  File shared(const std::string& recipe, const std::function<File()>& make);

  /// False if it is missing, or has other bytes than were written. It is then shared no more.
  bool is_intact(const File& file);
  /// Reads a gzip file. Throws a Problem (Damaged), maybe at the end, if it is not intact.
  void read_lines(const File& file, const TakeBytes& take_line) const;

 private:
  struct ParquetBatch;

  void read(const File& file, const TakeBytes& take) const;
  void hold(const std::string& key);
  void stop_sharing(const File& file);

  Warehouse& warehouse_;
  std::function<bool()> should_stop_;
  std::vector<std::multiset<std::string>::iterator> held_;
  std::shared_ptr<ParquetBatch> next_batch_;
  std::mutex converting_;
};

/// Writes one file's bytes. Dropped before `finish`, it leaves nothing.
class Upload {
 public:
  Upload(Visit& visit, std::string_view extension);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload();

  void add(std::string_view bytes);
  File finish(uint64_t records);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua::feeds
