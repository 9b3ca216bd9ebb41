#include "adapters/duckdb/row_scan.hpp"

#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "adapters/duckdb/api.hpp"
#include "adapters/duckdb/database.hpp"
#include "core/base/archive.hpp"
#include "core/base/decimal.hpp"
#include "core/base/priority.hpp"
#include "core/base/problem.hpp"

namespace skua::duckdb {
namespace {

using parquet::Type;

constexpr size_t kChunkBytes = size_t{4} << 20;

constexpr int kDecimalDigits = 38;

int places_of(Type type) { return type == Type::Decimal ? 9 : 18; }

/// For a list, the type of its elements.
duckdb_logical_type scanned_type(Type type) {
  const auto plain = DUCKDB(create_logical_type);
  switch (type) {
    case Type::Integer: return plain(DUCKDB_TYPE_INTEGER);
    case Type::Long: return plain(DUCKDB_TYPE_BIGINT);
    case Type::Double: return plain(DUCKDB_TYPE_DOUBLE);
    case Type::Decimal:
    case Type::FineDecimal: return DUCKDB(create_decimal_type)(kDecimalDigits, places_of(type));
    case Type::Boolean: return plain(DUCKDB_TYPE_BOOLEAN);
    case Type::Timestamp: return plain(DUCKDB_TYPE_TIMESTAMP_TZ);
    default: return plain(DUCKDB_TYPE_VARCHAR);
  }
}

/// As DuckDB stores a decimal. Its own cast from text would take as long as all the rest of a conversion.
duckdb_hugeint scaled(std::string_view text, int places) {
  constexpr Int128 kFull = Int128{10'000'000'000'000'000'000U} * 1'000'000'000'000'000'000;
  const std::optional<Decimal> number = Decimal::parse(text);
  Int128 value = number ? number->coefficient() : 0;
  int shift = number ? number->exponent() + places : -1;
  for (; shift > 0 && value < kFull && value > -kFull; --shift) value *= 10;
  if (shift != 0)
    throw Problem(Fault::Internal, "parquet", quoted(text) + " does not fit its decimal column");
  return {static_cast<uint64_t>(value), static_cast<int64_t>(value >> 64)};
}

/// One column of the chunk that is being filled.
class Output {
 public:
  Output(duckdb_vector vector, Type type)
      : vector_(vector), type_(type), data_(DUCKDB(vector_get_data)(vector)) {
    DUCKDB(vector_ensure_validity_writable)(vector);
    validity_ = DUCKDB(vector_get_validity)(vector);
  }

  void set_null(idx_t row) { validity_[row / 64] &= ~(uint64_t{1} << row % 64); }

  void set(idx_t row, std::string_view cell) {
    switch (type_) {
      case Type::Integer: return store<int32_t>(row, cell);
      case Type::Boolean: return store<bool>(row, cell);
      // A Double's cell has its bits.
      case Type::Double:
      case Type::Long:
      case Type::Timestamp: return store<int64_t>(row, cell);
      case Type::Decimal:
      case Type::FineDecimal:
        static_cast<duckdb_hugeint*>(data_)[row] = scaled(cell, places_of(type_));
        return;
      case Type::TextList: return set_list(row, cell);
      default: return set_text(vector_, row, cell);
    }
  }

 private:
  template <class T>
  void store(idx_t row, std::string_view cell) {
    static_cast<T*>(data_)[row] = static_cast<T>(ByteReader(cell).signed_varint());
  }

  static void set_text(duckdb_vector vector, idx_t row, std::string_view text) {
    static const auto assign = DUCKDB(vector_assign_string_element_len);
    assign(vector, row, text.data(), text.size());
  }

  void set_list(idx_t row, std::string_view cell) {
    static const auto reserve = DUCKDB(list_vector_reserve);
    static const auto child_of = DUCKDB(list_vector_get_child);
    static const auto resize = DUCKDB(list_vector_set_size);
    const idx_t first = elements_;
    for (ByteReader in(cell); !in.done(); ++elements_) {
      reserve(vector_, elements_ + 1);
      resize(vector_, elements_ + 1);
      set_text(child_of(vector_), elements_, in.text());
    }
    static_cast<duckdb_list_entry*>(data_)[row] = {first, elements_ - first};
  }

  duckdb_vector vector_;
  Type type_;
  void* data_;
  uint64_t* validity_ = nullptr;
  idx_t elements_ = 0;
};

/// The table function `spooled_rows()`, which streams the file that was opened last.
class RowScan {
 public:
  explicit RowScan(Database& database) {
    duckdb_table_function function = DUCKDB(create_table_function)();
    DUCKDB(table_function_set_name)(function, "spooled_rows");
    DUCKDB(table_function_set_extra_info)(function, this, nullptr);
    DUCKDB(table_function_set_bind)(function, [](duckdb_bind_info info) {
      static_cast<RowScan*>(DUCKDB(bind_get_extra_info)(info))->describe(info);
    });
    DUCKDB(table_function_set_init)(function, [](duckdb_init_info /*info*/) {});
    DUCKDB(table_function_set_function)(function, [](duckdb_function_info info, duckdb_data_chunk chunk) {
      try {
        static_cast<RowScan*>(DUCKDB(function_get_extra_info)(info))->fill(chunk);
      } catch (const Problem& problem) {
        DUCKDB(function_set_error)(info, problem.what());
      }
    });
    DUCKDB(register_table_function)(static_cast<duckdb_connection>(database.connection()), function);
    DUCKDB(destroy_table_function)(&function);
  }

  void open(const Conversion& conversion) {
    columns_ = conversion.columns;
    file_ = std::ifstream(conversion.rows, std::ios::binary);
    if (!file_) throw Problem(Fault::Unavailable, "storage", "cannot read " + conversion.rows);
  }

 private:
  void describe(duckdb_bind_info info) const {
    for (const auto& [name, type] : columns_) {
      duckdb_logical_type element = scanned_type(type);
      duckdb_logical_type list = DUCKDB(create_list_type)(element);
      DUCKDB(bind_add_result_column)(info, name.c_str(), type == Type::TextList ? list : element);
      DUCKDB(destroy_logical_type)(&list);
      DUCKDB(destroy_logical_type)(&element);
    }
  }

  bool read_row() {
    RowLength length = 0;
    if (!file_.read(reinterpret_cast<char*>(&length), sizeof length) && file_.eof() && file_.gcount() == 0)
      return false;
    row_.resize(length);
    if (!file_.read(row_.data(), length))
      throw Problem(Fault::Damaged, "damaged", "a file of rows is cut short");
    return true;
  }

  void fill(duckdb_data_chunk chunk) {
    std::vector<Output> outputs;
    outputs.reserve(columns_.size());
    for (const parquet::Column& column : columns_)
      outputs.emplace_back(DUCKDB(data_chunk_get_vector)(chunk, outputs.size()), column.type);
    const idx_t room = DUCKDB(vector_size)();
    idx_t rows = 0;
    for (size_t bytes = 0; rows < room && bytes < kChunkBytes && read_row(); bytes += row_.size(), ++rows) {
      ByteReader in(row_);
      for (Output& output : outputs) {
        const uint64_t mark = in.done() ? 0 : in.varint();
        mark == 0 ? output.set_null(rows) : output.set(rows, in.take(mark - 1));
      }
      if (!in.done()) throw Problem(Fault::Damaged, "damaged", "a row has more cells than there are columns");
    }
    DUCKDB(data_chunk_set_size)(chunk, rows);
  }

  parquet::Columns columns_;
  std::ifstream file_;
  std::string row_;
};

}  // namespace

std::string write_parquet(Database& database, std::string_view input) {
  run_as(Background::Conversion);
  // One thread keeps the order of the rows all the same.
  database.query("SET threads = 1; SET preserve_insertion_order = false");
  RowScan scan(database);
  for (const Conversion& conversion : decode<std::vector<Conversion>>(input)) {
    scan.open(conversion);
    database.query(fmt::format("COPY (FROM spooled_rows()) TO {} ({}, USE_TMP_FILE false)",
                               literal(conversion.target), kParquetOptions));
  }
  return {};
}

}  // namespace skua::duckdb
