#include "core/catalog/names.hpp"

#include <mutex>

#include "core/base/bytes.hpp"
#include "core/base/problem.hpp"
#include "core/catalog/ids.hpp"

namespace skua {

Names::Names() {
  for (const std::string_view name : prop::kNames) intern(NameKind::Property, name);
  added_.clear();
}

uint32_t Names::intern(NameKind kind, std::string_view name) {
  constexpr size_t kMaxNames = 1 << 24;  // A key holds a number in three bytes.
  const std::unique_lock lock(mutex_);
  Table& table = tables_.at(static_cast<size_t>(kind));
  if (const auto found = table.numbers.find(name); found != table.numbers.end()) return found->second;
  if (table.names.size() == kMaxNames) {
    throw Problem(Fault::TooLarge, "too_many_names",
                  "the site has used 16,777,216 different names of one kind");
  }
  const auto number = static_cast<uint32_t>(table.names.size());
  table.numbers.emplace(table.names.emplace_back(name), number);
  added_.emplace_back(kind, number);
  return number;
}

std::string_view Names::name(NameKind kind, uint32_t number) const {
  const std::shared_lock lock(mutex_);
  const Table& table = tables_[static_cast<size_t>(kind)];
  return number < table.names.size() ? table.names[number] : std::string_view();
}

size_t Names::size() const {
  const std::shared_lock lock(mutex_);
  return added_.size();
}

std::string Names::encode_after(size_t& count) const {
  const std::shared_lock lock(mutex_);
  std::string encoded;
  for (; count < added_.size(); ++count) {
    const auto [kind, number] = added_[count];
    encoded.push_back(static_cast<char>(kind));
    put_text(encoded, tables_[static_cast<size_t>(kind)].names[number]);
  }
  return encoded;
}

void Names::restore(std::string_view encoded) {
  for (ByteReader in(encoded); !in.done();) {
    const uint8_t kind = in.byte();
    if (kind >= tables_.size())
      throw Problem(Fault::Damaged, "damaged", "a stored name is of an unknown kind");
    intern(static_cast<NameKind>(kind), in.text());
  }
}

}  // namespace skua
