#include "core/ports/parquet.hpp"

#include <array>
#include <bit>

namespace skua::parquet {

std::string_view sql_name(Type type) {
  constexpr std::array<std::string_view, 10> kNames{
      "VARCHAR", "INTEGER",     "BIGINT",    "DOUBLE",  "DECIMAL(38,9)",
      "BOOLEAN", "TIMESTAMPTZ", "VARCHAR[]", "VARCHAR", "DECIMAL(38,18)"};
  return kNames.at(static_cast<size_t>(type));
}

Row& Row::integer(int64_t value) {
  const size_t mark = bytes_.size();
  bytes_.push_back(0);
  put_signed(bytes_, value);
  bytes_[mark] = static_cast<char>(bytes_.size() - mark);
  return *this;
}

Row& Row::real(double value) { return integer(std::bit_cast<int64_t>(value)); }

}  // namespace skua::parquet
