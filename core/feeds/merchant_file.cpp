#include <expat.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/feeds/formats.hpp"

// Google Merchant's RSS 2.0: products as its product data, and price lines as its local inventory.

namespace skua::feeds {
namespace {

constexpr std::string_view kStart = R"(<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:g="http://base.google.com/ns/1.0">
<channel>
<title>Products</title>
<link></link>
<description></description>
)";
constexpr std::string_view kEnd = "</channel>\n</rss>\n";

/// XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF, so each becomes a space.
void add_escaped(std::string& out, std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '<' || c == '>' || c == '&' || c == '\r') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : "&#13;";
    } else if (c == '\xef' &&
               (text.substr(at + 1, 2) == "\xbf\xbe" || text.substr(at + 1, 2) == "\xbf\xbf")) {
      out += ' ';
      at += 2;
    } else {
      out += static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' ? ' ' : c;
    }
  }
}

class MerchantInspector final : public Inspector {
 public:
  MerchantInspector() {
    XML_SetUserData(parser_.get(), this);
    XML_SetEndElementHandler(parser_.get(), on_end);
  }

  void add(std::string_view text) override { parse(text, false); }
  uint64_t finish() override {
    parse({}, true);
    return items_;
  }

 private:
  static void on_end(void* inspector, const char* element) {
    auto& self = *static_cast<MerchantInspector*>(inspector);
    const std::string_view name = element;
    if (name == "g:id" || name == "g:availability") ++self.required_;
    if (name != "item") return;
    ++self.items_;
    if (std::exchange(self.required_, 0) != 2 && self.incomplete_ == 0) self.incomplete_ = self.items_;
  }

  void parse(std::string_view text, bool is_last) {
    if (XML_Parse(parser_.get(), text.data(), static_cast<int>(text.size()), is_last ? 1 : 0) !=
        XML_STATUS_OK) {
      throw malformed(fmt::format("line {}: {}", XML_GetCurrentLineNumber(parser_.get()),
                                  XML_ErrorString(XML_GetErrorCode(parser_.get()))));
    }
    if (incomplete_ != 0) throw malformed(fmt::format("item {} lacks its id or availability", incomplete_));
  }

  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser_{XML_ParserCreate("UTF-8"),
                                                                       XML_ParserFree};
  uint64_t items_ = 0;
  int required_ = 0;
  /// The number of the first such item.
  uint64_t incomplete_ = 0;
};

class MerchantFile final : public FileWriter {
 public:
  MerchantFile(Visit& visit, const Layout& layout)
      : content_(layout.content),
        checker_(layout),
        file_(visit, extension_of(Format::Merchant), merchant_inspector()) {
    file_.text = kStart;
  }

  void add(std::string_view lines) override {
    for_each_line(lines, [&](std::string_view text) {
      line_ = &checker_.check(text);
      variant_ = nullptr;
      // Local inventory needs a store. The product file has the general price and availability.
      if (content_ == Content::Prices && get("region").empty()) return;
      const Json* overrides = line_->find("overrides");
      const Json* variants = overrides != nullptr ? overrides->find("sku") : nullptr;
      if (variants == nullptr) return add_item(content_ == Content::Prices ? get("sku") : "");
      for (const Json& variant : *variants) {
        variant_ = variant.find("properties");
        add_item(variant.key);
      }
    });
  }

  File finish() override {
    file_.text += kEnd;
    return file_.finish(records_);
  }

 private:
  /// The variant's value, or else the line's. Empty for none.
  std::string_view get(std::string_view name) const {
    const Json* value = variant_ != nullptr ? variant_->optional(name) : nullptr;
    if (value == nullptr) value = line_->optional(name);
    return value != nullptr ? value->text : "";
  }

  void element(std::string_view name, std::string_view text) {
    if (text.empty()) return;
    add_escaped(file_.text.append("<g:").append(name).append(">"), text);
    file_.text.append("</g:").append(name).append(">");
  }

  void money(std::string_view name, std::string_view amount) {
    if (amount.empty()) return;
    std::string text(amount);
    if (text.size() > 1 && text[text.size() - 2] == '.') text += '0';
    if (!get("currency").empty()) text.append(" ").append(get("currency"));
    element(name, text);
  }

  void add_item(std::string_view sku) {
    file_.text += "<item>";
    // A sku need be unique only within its product.
    element("id", sku.empty() ? std::string(get("id")) : fmt::format("{}:{}", get("id"), sku));
    std::string availability = get("available") == "true" ? "in_stock" : "out_of_stock";
    // The two specifications spell it differently.
    if (content_ == Content::Prices) std::ranges::replace(availability, '_', ' ');
    element("availability", availability);
    money("price", get("price"));
    if (get("effective_price") != get("price")) money("sale_price", get("effective_price"));
    if (content_ == Content::Prices) {
      element("store_code", get("region"));
      element("quantity", get("stock").starts_with('-') ? "0" : get("stock"));
    } else {
      if (!sku.empty()) element("item_group_id", get("id"));
      add_description();
    }
    file_.text += "</item>\n";
    file_.flow();
    ++records_;
  }

  void add_description() {
    static constexpr auto kElements =
        std::to_array<std::pair<std::string_view, std::string_view>>({{"title", "name"},
                                                                      {"description", "description"},
                                                                      {"link", "link_url"},
                                                                      {"image_link", "image_url"},
                                                                      {"brand", "brand"},
                                                                      {"gtin", "gtin"}});
    for (const auto& [name, property] : kElements) element(name, get(property));
    for (const std::string_view name : {"mpn", "condition", "size", "material", "pattern", "gender",
                                        "age_group", "google_product_category"})
      element(name, get(name));
    element("color", get("color").empty() ? get("colour") : get("color"));
    if (const Json* paths = line_->find("category_paths")) {
      for (const Json& path : *paths) element("product_type", path.text);
    }
  }

  Content content_;
  LineChecker checker_;
  GzipFile file_;
  const Json* line_ = nullptr;
  const Json* variant_ = nullptr;
  uint64_t records_ = 0;
};

}  // namespace

std::unique_ptr<Inspector> merchant_inspector() { return std::make_unique<MerchantInspector>(); }

std::unique_ptr<FileWriter> open_merchant(Visit& visit, const Layout& layout) {
  return std::make_unique<MerchantFile>(visit, layout);
}

}  // namespace skua::feeds
