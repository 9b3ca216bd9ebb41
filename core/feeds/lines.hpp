#pragma once

#include "core/feeds/lens.hpp"

// A product as lines of JSON. The same product, lens and frame always give the same bytes.

namespace skua::feeds {

enum class Stream : uint8_t { Products, Prices };

inline constexpr std::array kStreams{Stream::Products, Stream::Prices};

inline std::string_view name_of(Stream stream) {
  return stream == Stream::Products ? "products" : "price-availability";
}

/// What some price lines add up to.
struct Figures {
  uint64_t available = 0;
  uint64_t priced = 0;
  /// Of the effective prices, in hundredths.
  int64_t price_total = 0;

  Figures& operator+=(const Figures& other);
  static void fields(auto& self, auto& archive) { archive(self.available, self.priced, self.price_total); }
};

struct PriceOptions {
  /// A version with the same head and clock. The lines that it is known to share are left out.
  const Item* except = nullptr;
  Figures* figures = nullptr;
};

// These append whole lines. The lens must see the product.

void add_product_line(std::string& out, Lens& lens, const Item& product);
void add_price_lines(std::string& out, const Lens& lens, const Item& product,
                     const PriceOptions& options = {});
/// For each variant, the one line that holds in a region: its own, or else the one with no region.
void add_price_lines_in(std::string& out, const Lens& lens, const Item& product, std::string_view region);
void add_lines(std::string& out, Stream stream, Lens& lens, const Item& product);

/// The start of a line, which tells it from the others of its stream: `{"id":"A1","sku":"42"`.
std::string_view key_of(Stream stream, std::string_view line);
std::string id_in(std::string_view line);

/// Calls `visit(std::string_view)` for each line, without its end, and returns what follows the last.
std::string_view for_each_line(std::string_view text, auto&& visit) {
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    visit(text.substr(0, end));
  return text;
}

/// Finds the lines in a text that comes in pieces.
class LineSplitter {
 public:
  void add(std::string_view piece, auto&& visit) {
    rest_.append(for_each_line(piece, [&](std::string_view line) {
      rest_.empty() ? visit(line) : visit(std::string_view(rest_.append(line)));
      rest_.clear();
    }));
  }
  bool is_within_line() const { return !rest_.empty(); }

 private:
  std::string rest_;
};

}  // namespace skua::feeds
