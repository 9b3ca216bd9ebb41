#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "core/catalog/schema.hpp"
#include "core/find/segment.hpp"
#include "core/find/vocabulary.hpp"

namespace skua::find {

/// Whether a property's values are matched against queries. Prices and stock never are.
inline bool is_searched(const Property& property) {
  return property.find.searchable &&
         (property.origin == Origin::Custom || !is_pricing(ItemType::Product, property.number));
}

/// The text of one element of a searched property: a view of the value, or of `buffer`.
std::string_view searched_text(PropertyNo property, const Value& element, std::string& buffer);

/// Turns items into postings, a segment at a time. Only the writer uses it, and it needs no lock.
class TextIndexer {
 public:
  /// Docs come in rising order.
  void add(DocNo doc, const Item& item, const Schema& schema);
  size_t pending() const { return pending_.size(); }
  /// The postings of the docs added since the last call.
  Postings take_postings();
  /// The words met since the last call that it had never met before.
  SpellingList take_new_words() { return std::exchange(new_words_, {}); }
  /// A word that has left the vocabulary is new when it comes again.
  void forget(const Spelling& spelling);
  const std::vector<Scope>& scopes() const { return scopes_; }

 private:
  /// Where some text stands.
  struct Place {
    std::string_view language;
    std::optional<uint16_t> variant;
  };
  struct Pending {
    uint32_t list;
    DocNo doc;
    float frequency;
    Posting posting;
  };
  struct List {
    uint64_t key;
    uint32_t size;
    /// Its latest entry in `pending_`.
    uint32_t last;
  };

  void add_variants(const Item& item, const Schema& schema);
  void add_layer(const Layer& layer, const Place& place, const Schema& schema);
  void add_value(const Property& property, const Value& value, const Place& place);
  void add_text(std::string_view text, const Property& property, const Place& place, ScopeNo scope,
                size_t bytes);
  Analysed analyse_token(const Token& token, std::string_view text, ScopeNo scope, bool in_name);
  uint32_t post(uint64_t key, float frequency, Posting posting, std::optional<uint16_t> variant);
  ScopeNo scope_of(const Property& property, const Place& place);

  std::vector<Scope> scopes_{1};
  absl::flat_hash_map<Scope, ScopeNo> scope_numbers_;
  /// `term | form` by the hash of a word and its scope, so that each word is stemmed once.
  absl::flat_hash_map<uint64_t, uint64_t> known_words_;
  SpellingList new_words_;

  DocNo doc_ = 0;
  std::vector<Pending> pending_;
  std::vector<List> lists_;
  absl::flat_hash_map<uint64_t, uint32_t> list_numbers_;

  Tokenizer tokenizer_;
  std::vector<Role> roles_;
  std::string buffer_;
  /// The current item's own values that hold only for the variants that do not override them.
  absl::flat_hash_map<PropertyNo, Value> inherited_;
};

}  // namespace skua::find
