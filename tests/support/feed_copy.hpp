#pragma once

#include <map>

#include "core/base/compression.hpp"
#include "support/doc.hpp"

namespace skua::test {

/// With zlib, which does not write the feeds.
inline std::string gunzip(std::string_view bytes) {
  std::string text;
  decompress(bytes, [&](std::string_view piece) { text += piece; });
  return text;
}

inline std::vector<Doc> json_lines(std::string_view text) {
  std::vector<Doc> lines;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    lines.emplace_back(text.substr(0, end));
  return lines;
}

/// A partner's copy of its feeds: canonical JSON by `id`, or for prices by `id/sku/region`.
struct FeedCopy {
  using Lines = std::map<std::string, std::string>;

  Lines products;
  Lines prices;

  static std::string price_key(const Doc& line) {
    const auto part = [&](const char* name) { return line.has(name) ? line[name].str() : ""; };
    return part("id") + "/" + part("sku") + "/" + part("region");
  }

  /// Each says whether the line was new.
  bool add_product(const Doc& line) {
    return products.insert_or_assign(line["id"].str(), line.json()).second;
  }
  bool add_price(const Doc& line) { return prices.insert_or_assign(price_key(line), line.json()).second; }

  void apply(const Doc& delta) {
    const Doc line = delta.without({"feed", "op"});
    const bool is_product = delta["feed"].str() == "products";
    if (delta["op"].str() == "upsert") {
      is_product ? add_product(line) : add_price(line);
    } else {
      is_product ? products.erase(line["id"].str()) : prices.erase(price_key(line));
    }
  }
};

/// "remove A1/42/north", or for a product "upsert A1".
inline std::string summary_of(const Doc& delta) {
  return delta["op"].str() + " " +
         (delta["feed"].str() == "products" ? delta["id"].str() : FeedCopy::price_key(delta));
}

}  // namespace skua::test
