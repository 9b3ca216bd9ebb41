#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <mutex>
#include <string>
#include <vector>

#include "core/catalog/schema.hpp"
#include "core/find/segment.hpp"
#include "core/find/vocabulary.hpp"

namespace skua::find {

/// The text of one element of a searched property: a view of the value, or of `buffer`.
std::string_view searched_text(PropertyNo property, const Value& element, std::string& buffer);

/// The scopes and words that a shelf's indexers have met.
class Lexicon {
 public:
  // For several indexers at once.

  /// kScopeMask once there is no number left.
  ScopeNo number_of(const Scope& scope);
  /// For a word of letters.
  std::optional<Analysed> find(uint64_t hash, ScopeNo scope) const;

  // Only while no indexer runs.

  const std::vector<Scope>& scopes() const { return scopes_; }
  /// Gives the words that it did not have.
  std::vector<Spelling> add(const SpellingList& words);
  void remove(const Spelling& word);

 private:
  std::mutex scopes_mutex_;
  std::vector<Scope> scopes_{1};
  absl::flat_hash_map<Scope, ScopeNo> scope_numbers_;
  /// `term | form`, by the hash of a word plus its scope, so that a word is not stemmed again.
  absl::flat_hash_map<uint64_t, uint64_t> words_;
  /// `term | scope` of the rest. Most occur once, so they are kept out of the way of the words.
  absl::flat_hash_set<uint64_t> codes_;
};

/// Turns items into postings, a segment at a time. It needs no lock.
class TextIndexer {
 public:
  explicit TextIndexer(Lexicon& lexicon) : lexicon_(lexicon) {}

  /// Docs come in rising order.
  void add(DocNo doc, const Item& item, const Schema& schema);
  /// Adds the text in the offers of the item that was added last. It reads them all, and few have any.
  void add_offers(const Item& item, const Schema& schema);
  size_t pending() const { return pending_.size(); }
  /// The postings of the docs added since the last call.
  Postings take_postings();
  /// Their words that the lexicon lacks, and the codes in their names.
  SpellingList take_new_words() { return std::exchange(new_words_, {}); }

 private:
  /// Where some text stands.
  struct Place {
    std::string_view language;
    std::optional<uint16_t> variant;
    std::optional<RegionNo> region = {};
  };
  struct Pending {
    uint32_t list;
    float frequency;
    DocNo doc;
    uint16_t followers;
    uint8_t name_words;
    Role role;
    uint8_t form;
  };
  struct List {
    uint32_t size = 0;
    /// Its latest entry in `pending_`, and that entry's doc and variant.
    uint32_t last = 0;
    uint32_t last_owner = std::numeric_limits<uint32_t>::max();
    /// For a code: whether it is among the new words.
    bool is_spelled = false;
  };
  /// What a folded token has turned out to be, in this segment.
  struct Known {
    uint32_t list = 0;
    uint16_t follower_bits = 0;
    uint8_t form = 0;
  };

  void add_variants(const Item& item, const Schema& schema);
  void add_categories(const Value& ids);
  void add_layer(const Layer& layer, const Place& place, const Schema& schema);
  void add_value(const Property& property, const Value& value, const Place& place);
  void add_text(std::string_view text, const Property& property, const Place& place, ScopeNo scope,
                size_t bytes);
  Known look_up(const Token& token, uint64_t hash, ScopeNo scope, bool is_word_of_name);
  Known learn(const Token& word, uint64_t hash, ScopeNo scope);
  void spell(const Token& token, Analysed analysed, ScopeNo scope);
  uint32_t list_of(uint64_t key);
  ScopeNo scope_of(const Property& property, const Place& place);

  Lexicon& lexicon_;
  /// Those of text in no language, by property and by whether it is a variant's.
  absl::flat_hash_map<std::pair<PropertyNo, bool>, ScopeNo> own_scopes_;

  SpellingList new_words_;
  /// That of the text at hand.
  std::string_view language_;
  DocNo doc_ = 0;
  std::string_view brand_;
  std::vector<Pending> pending_;
  std::vector<List> lists_;
  /// Each list's `term | scope`.
  std::vector<uint64_t> keys_;
  absl::flat_hash_map<uint64_t, uint32_t> lists_by_key_;
  /// Words of letters, by their hash plus their scope.
  absl::flat_hash_map<uint64_t, Known, std::identity> words_;

  Tokenizer tokenizer_;
  std::vector<Role> roles_;
  std::vector<uint64_t> hashes_;
  std::string buffer_;
  std::string name_buffer_;
  /// The current item's own values that hold only for the variants that do not override them.
  absl::flat_hash_map<PropertyNo, Value> inherited_;
};

}  // namespace skua::find
