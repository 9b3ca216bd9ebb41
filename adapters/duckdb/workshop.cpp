#include "adapters/duckdb/workshop.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>

#include "adapters/disk.hpp"
#include "adapters/duckdb/row_scan.hpp"
#include "core/base/archive.hpp"

namespace skua::duckdb {
namespace {

// The size of each step is bounded to fit these, whatever the limits on users' SQL are.
constexpr size_t kMemory = size_t{1536} << 20;
constexpr size_t kSpill = size_t{64} << 30;
constexpr Micros kTime = 2 * kHour;

/// Holds no file open, and touches no disk before it has a row.
class FileSpool final : public parquet::Spool {
 public:
  explicit FileSpool(ObjectStorePtr objects) : objects_(std::move(objects)) {}

  void add(std::string_view row) override {
    constexpr size_t kBufferBytes = size_t{256} << 10;
    const auto length = static_cast<RowLength>(row.size());
    buffer_.append(reinterpret_cast<const char*>(&length), sizeof length).append(row);
    if (buffer_.size() >= kBufferBytes) flush();
  }

  void close() override {
    flush();
    buffer_.shrink_to_fit();
  }

  const std::filesystem::path& path() const { return *file_; }

 private:
  void flush() {
    if (!file_) file_ = objects_->scratch_file("rows");
    Descriptor(*file_, O_WRONLY | O_CREAT | O_APPEND).write(buffer_);
    buffer_.clear();
  }

  ObjectStorePtr objects_;
  LocalFile file_;
  std::string buffer_;
};

}  // namespace

std::unique_ptr<parquet::Spool> Workshop::spool() { return std::make_unique<FileSpool>(objects_); }

void Workshop::write(std::span<const parquet::File> files, const signals::Stop& should_stop) {
  std::vector<Conversion> conversions;
  for (const parquet::File& file : files) {
    file.rows->close();
    conversions.push_back({dynamic_cast<FileSpool&>(*file.rows).path(), file.columns, file.target});
  }
  if (!files.empty()) run(writing_, "parquet", encode(conversions), should_stop);
}

std::vector<parquet::Contents> Workshop::read_back(std::span<const parquet::File> files,
                                                   const signals::Stop& should_stop) {
  std::vector<std::string> paths;
  for (const parquet::File& file : files) paths.push_back(file.target);
  return decode<std::vector<parquet::Contents>>(run(writing_, "read_back", encode(paths), should_stop));
}

std::vector<Rows> Workshop::rewrite(std::vector<std::string> statements, const signals::Stop& stop) {
  statements.insert(statements.begin(), "SET preserve_insertion_order = false");
  auto results = decode<std::vector<Rows>>(run(rewriting_, "script", encode(statements), stop));
  results.erase(results.begin());
  return results;
}

std::string Workshop::run(Places& places, std::string_view errand, std::string_view input,
                          const signals::Stop& stop) {
  while (!places.try_acquire_for(std::chrono::milliseconds(50))) {
    if (stop) signals::throw_if(stop);
  }
  const absl::Cleanup leave = [&] { places.release(); };
  const LocalFile folder = objects_->scratch_file("work");
  try {
    return run_in_child(errand, input, {*folder, kMemory, kSpill, kTime, stop});
  } catch (const Problem& problem) {
    if (problem.fault() != Fault::Invalid) throw;
    throw Problem(Fault::Unavailable, "parquet", std::string("Parquet cannot be written: ") + problem.what());
  }
}

}  // namespace skua::duckdb
