#include "core/import/vocabulary.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/characters.hpp"
#include "core/base/limits.hpp"
#include "core/base/text.hpp"

namespace skua::importing {
namespace {

struct UsualNames {
  ItemType type;
  std::string_view property;
  /// The likeliest first.
  std::string_view names;
};

constexpr std::string_view kImageNames =
    "image_link image image_src product_image base_image main_image featured_image img img_url picture "
    "picture_url photo photo_url "
    "large_image image_large img_large img_high thumbnail thumbnail_url";
constexpr std::string_view kLinkNames = "link url product_url product_link permalink page_url";
constexpr std::string_view kDescriptionNames =
    "product_description long_description body_html body desc short_description summary excerpt "
    "beschreibung descripción descripcion descrição descrizione beskrivning beskrivelse kuvaus";

constexpr auto kUsualNames = std::to_array<UsualNames>({
    {ItemType::Product, "id",
     "product_id item_id object_id handle sku product_sku product_code item_code item_number article_number "
     "artikelnummer artikel_nr art_nr référence referencia referência código codigo varenummer varenr "
     "tuotenumero"},
    {ItemType::Product, "name",
     "title product_name product_title item_name display_name produktname artikelname artikelbezeichnung "
     "bezeichnung "
     "nom nom_du_produit désignation libellé nome namn produktnamn navn produktnavn varenavn nimi nombre"},
    {ItemType::Product, "description", kDescriptionNames},
    {ItemType::Product, "brand",
     "brand_name vendor manufacturer supplier marke hersteller marque marca varumärke mærke merke"},
    {ItemType::Product, "price",
     "regular_price list_price retail_price unit_price product_price price_usd price_eur price_gbp price_€ "
     "price_£ preis verkaufspreis prix prix_ttc precio pvp preço preco prezzo pris hinta"},
    {ItemType::Product, "sale_price", "special_price discount_price discounted_price promo_price"},
    {ItemType::Product, "sale_start", "sale_start_date date_on_sale_from special_from_date"},
    {ItemType::Product, "sale_end", "sale_end_date date_on_sale_to special_to_date"},
    {ItemType::Product, "currency", "currency_code price_currency"},
    {ItemType::Product, "stock",
     "stock_quantity inventory_quantity stock_level inventory quantity qty stock_qty quantity_in_stock "
     "qty_on_hand quantity_on_hand stock_on_hand bestand lagerbestand existencias estoque lagersaldo"},
    {ItemType::Product, "available",
     "in_stock is_available availability stock_status verfügbar disponible disponível"},
    {ItemType::Product, "hidden", "is_hidden"},
    {ItemType::Product, "categories",
     "category_ids category_id category category_path product_category breadcrumbs breadcrumb product_type "
     "google_product_category kategorie catégorie catégories categoría categorías categoria categorias "
     "kategori kategoria"},
    {ItemType::Product, "gtin", "ean upc barcode gtin13 ean13 gtin14 gtin12 isbn"},
    {ItemType::Product, "image_url", kImageNames},
    {ItemType::Product, "link_url", kLinkNames},
    {ItemType::Category, "id", "category_id object_id"},
    {ItemType::Category, "name", "title category_name label"},
    {ItemType::Category, "parent_id", "parent parent_category_id parent_category"},
    {ItemType::Content, "id", "content_id article_id object_id handle slug"},
    {ItemType::Content, "name", "title headline"},
    {ItemType::Content, "description", kDescriptionNames},
    {ItemType::Content, "tags", "keywords"},
    {ItemType::Content, "hidden", "is_hidden"},
    {ItemType::Content, "image_url", kImageNames},
    {ItemType::Content, "link_url", kLinkNames},
    {ItemType::Region, "id", "store_id region_id store_code store_number store_no"},
    {ItemType::Region, "name", "store_name region_name title"},
    {ItemType::Region, "currency_code", "currency"},
    {ItemType::Region, "language", "lang locale"},
    {ItemType::Region, "location", "geo geoloc coordinates"},
});

std::vector<absl::string_view> split(std::string_view text, char separator) {
  return absl::StrSplit(as_absl(text), separator);
}

bool is_among(absl::string_view word, std::string_view listed) {
  const auto words = split(listed, ' ');
  return std::ranges::find(words, word) != words.end();
}

bool has_word(std::string_view plain, std::string_view listed) {
  return std::ranges::any_of(split(plain, '_'), [&](auto word) { return is_among(word, listed); });
}

/// So that `instock` and `in_stock` agree.
bool same_letters(std::string_view a, absl::string_view b) {
  auto left = a.begin();
  for (const char c : b) {
    if (c == '_') continue;
    if (left != a.end() && *left == '_') ++left;
    if (left == a.end() || *left++ != c) return false;
  }
  return left == a.end();
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain;
  bool gap = false;
  char previous = 0;
  for (const char c : name) {
    const bool in_word = absl::ascii_isalnum(c) || (c & 0x80) != 0;
    gap |= !in_word || (absl::ascii_isupper(c) && absl::ascii_islower(previous));
    previous = c;
    if (!in_word) continue;
    if (std::exchange(gap, false) && !plain.empty()) plain += '_';
    plain += absl::ascii_tolower(c);
  }
  return plain;
}

std::string column_name(std::string_view header) {
  std::string lower = absl::StrReplaceAll(absl::AsciiStrToLower(as_absl(header)),
                                          {{"\u00a0", " "}, {"\ufeff", ""}, {"（", " "}, {"）", " "}});
  // The capitals of Latin-1, from À to Þ.
  for (size_t at = 1; at < lower.size(); ++at) {
    if (lower[at - 1] == '\xc3' && (lower[at] & 0xe0) == 0x80 && lower[at] != '\x97' && lower[at] != '\x9f')
      lower[at] += 0x20;
  }
  // A pipe-delimited attribute file may have a column for each attribute: `attr.size`.
  return plain_name(lower.starts_with("attr.") ? lower.substr(5) : lower);
}

std::optional<ItemType> type_of_table(const std::vector<std::string>& columns) {
  const auto has = [&](std::string_view name) { return std::ranges::find(columns, name) != columns.end(); };
  if (!has("name") || has("id") || has("product_id") || has("sku") || has("price")) return {};
  if (has("category_id") && has("parent_id")) return ItemType::Category;
  if (columns[0] == "region_id") return ItemType::Region;
  return {};
}

std::optional<Meaning> usual_meaning(std::string_view plain, ItemType type) {
  for (const UsualNames& usual : kUsualNames) {
    if (usual.type != type) continue;
    if (same_letters(plain, as_absl(usual.property))) return Meaning{usual.property, 0};
    size_t rank = 0;
    for (const absl::string_view name : absl::StrSplit(as_absl(usual.names), ' ')) {
      ++rank;
      if (same_letters(plain, name)) return Meaning{usual.property, rank};
    }
  }
  return {};
}

bool names_product_code(std::string_view plain) {
  return is_among(split(plain, '_').back(), "sku skus ean eans upc gtin barcode isbn asin mpn model") ||
         is_among(as_absl(plain), "ean13 gtin13 model_number part_number item_number article_number");
}

bool names_code(std::string_view plain) {
  return names_product_code(plain) ||
         is_among(split(plain, '_').back(), "id ids code zip zipcode postcode phone fax");
}

bool names_back_office(std::string_view plain) {
  return has_word(plain,
                  "cost margin wholesale internal private notes note status email phone id ids uuid "
                  "guid hash token password url urls link slug handle") ||
         plain.ends_with("_by");
}

bool names_date(std::string_view plain) {
  if (plain.ends_with("to_date") || plain.ends_with("add_on") || has_word(plain, "price cost count qty"))
    return false;
  return has_word(plain, "date datetime datum fecha timestamp") || plain.ends_with("date") ||
         plain.ends_with("datum") ||
         is_among(split(plain, '_').back(),
                  "at on since until before from expiry expires expiration released release launch launched "
                  "created updated modified added published");
}

bool is_attachment(std::string_view name) {
  constexpr std::array kEndings{".jpg", ".jpeg", ".png",   ".gif",      ".webp",
                                ".pdf", ".md",   "readme", "readme.txt"};
  return std::ranges::any_of(kEndings,
                             [&](const char* end) { return absl::EndsWithIgnoreCase(as_absl(name), end); });
}

bool names_option(std::string_view plain) {
  return is_among(as_absl(plain), "color colour size material pattern age_group gender");
}

bool names_ancestors(std::string_view plain) {
  return is_among(as_absl(plain), "path ancestors breadcrumbs");
}

std::string legal_name(std::string_view name) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(as_absl(name));
  std::string legal(trimmed);
  std::ranges::replace_if(legal, absl::ascii_iscntrl, '_');
  legal.erase(0, legal.find_first_not_of('_'));
  legal.resize(whole_characters(legal, kMaxNameBytes).size());
  return legal.empty() ? "unnamed" : legal;
}

bool is_error_list(std::string_view key) { return key == "_errors" || key == "_validationErrors"; }

bool is_envelope(std::string_view key) {
  return key == "overrides" || (key.starts_with('_') && (key == "_version" || key == "_delete" ||
                                                         key == kReplaces || is_error_list(key)));
}

}  // namespace skua::importing
