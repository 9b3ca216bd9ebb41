#pragma once

#include <semaphore>

#include "adapters/duckdb/child.hpp"
#include "core/ports/lake.hpp"
#include "core/ports/parquet.hpp"

namespace skua::duckdb {

/// Writes and rewrites the server's Parquet files, in a few child processes at a time over all sites.
/// Thread-safe. What fails in a child is a Problem (Unavailable).
class Workshop final : public parquet::Writer {
 public:
  /// Temporary files go where the store keeps them.
  explicit Workshop(ObjectStorePtr objects) : objects_(std::move(objects)) {}

  std::unique_ptr<parquet::Spool> spool() override;
  void write(std::span<const parquet::File> files, const signals::Stop& should_stop) override;
  std::vector<parquet::Contents> read_back(std::span<const parquet::File> files,
                                           const signals::Stop& should_stop) override;

  /// Runs statements over existing files, and gives the rows of each.
  std::vector<Rows> rewrite(std::vector<std::string> statements, const signals::Stop& stop);

 private:
  using Places = std::counting_semaphore<>;

  std::string run(Places& places, std::string_view errand, std::string_view input, const signals::Stop& stop);

  ObjectStorePtr objects_;
  Places writing_{4};
  Places rewriting_{1};
};

}  // namespace skua::duckdb
