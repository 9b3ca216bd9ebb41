#include "core/find/text_indexer.hpp"

#include <numeric>

#include "core/find/html.hpp"
#include "core/find/name_roles.hpp"

namespace skua::find {
namespace {

// BM25's length normalisation. The usual lengths are fixed, in bytes, so that an item's postings do not
// depend on what else was in the catalog when it was indexed.
constexpr float kUsualName = 60;
constexpr float kUsualText = 120;
constexpr float kLengthMatters = 0.6F;
/// A part of a code says less than a word of its own, and a whole identifier says more.
constexpr float kCodePartWeight = 0.5F;
constexpr float kIdentifierWeight = 8;
constexpr float kCategoryWeight = 2;
/// A longer value counts for the whole item, rather than be indexed once for each variant that inherits it.
constexpr size_t kMaxInheritedBytes = 128;

uint64_t word_key(uint64_t hash, ScopeNo scope) { return hash + scope; }

bool is_stemmed(const Token& token) {
  return token.kind == TokenKind::Letters && token.size <= kMaxWordBytes;
}

uint8_t count_name_words(std::span<const Token> name) {
  uint8_t words = 0;
  for (size_t at = 0; at < name.size() && words < Posting::kMaxNameWords; at += 1 + name[at].parts) ++words;
  return words;
}

}  // namespace

std::string_view searched_text(PropertyNo property, const Value& element, std::string& buffer) {
  if (element.tag == Tag::Integer || element.tag == Tag::Decimal)
    return buffer = element.number().to_string();
  if (element.tag != Tag::String && element.tag != Tag::Json) return {};
  if (property == prop::kId) return element.bytes;
  return property == prop::kName ? decode_entities(element.bytes, buffer) : strip_html(element.bytes, buffer);
}

ScopeNo Lexicon::number_of(const Scope& scope) {
  const std::lock_guard lock(scopes_mutex_);
  if (const auto found = scope_numbers_.find(scope); found != scope_numbers_.end()) return found->second;
  if (scopes_.size() == kScopeMask) return kScopeMask;
  scopes_.push_back(scope);
  return scope_numbers_[scope] = scopes_.size() - 1;
}

std::optional<Analysed> Lexicon::find(uint64_t hash, ScopeNo scope) const {
  const auto found = words_.find(word_key(hash, scope));
  if (found == words_.end()) return {};
  return Analysed{unstemmed(found->second), static_cast<uint8_t>(found->second & 15)};
}

[[gnu::flatten]] std::vector<Spelling> Lexicon::add(const SpellingList& words) {
  constexpr size_t kAhead = 8;
  std::vector<Spelling> given;
  words.for_each([&](const Spelling& word) { given.push_back(word); });
  size_t added = 0;
  for (size_t at = 0; at < given.size(); ++at) {
    if (at + kAhead < given.size())
      codes_.prefetch(given[at + kAhead].analysed.term | given[at + kAhead].scope);
    const Spelling& word = given[at];
    const auto [term, form] = word.analysed;
    if (word.kind == TokenKind::Letters
            ? words_.try_emplace(word_key(hash_of(word.folded), word.scope), term | form).second
            : codes_.insert(term | word.scope).second)
      given[added++] = word;
  }
  given.resize(added);
  return given;
}

void Lexicon::remove(const Spelling& word) {
  if (word.kind == TokenKind::Letters) {
    words_.erase(word_key(hash_of(word.folded), word.scope));
  } else {
    codes_.erase(word.analysed.term | word.scope);
  }
}

void TextIndexer::add(DocNo doc, const Item& item, const Schema& schema) {
  doc_ = doc;
  brand_ = item.base().get(prop::kBrand).bytes;
  inherited_.clear();
  add_variants(item, schema);
  add_value(*schema.find(prop::kId), Value::of_text(item.id), {});
  add_layer(item.base(), {}, schema);
  item.for_each_lang(
      [&](std::string_view language, const Layer& layer) { add_layer(layer, {language, {}}, schema); });
}

void TextIndexer::add_offers(const Item& item, const Schema& schema) {
  absl::flat_hash_map<std::string_view, size_t> variants;
  item.for_each_sku([&](std::string_view sku, const Layer&) { variants.emplace(sku, variants.size()); });
  for (const Chunk& chunk : item.offers) {
    Item::for_each_offer(chunk, [&](RegionNo region, std::string_view sku, const Layer& layer) {
      Place place{.language = {}, .variant = {}, .region = region};
      if (!sku.empty()) {
        const auto found = variants.find(sku);
        if (found == variants.end()) return;
        if (found->second <= std::numeric_limits<uint16_t>::max()) place.variant = found->second;
      }
      add_layer(layer, place, schema);
    });
  }
}

void TextIndexer::add_categories(const Value& ids) {
  ids.for_each([&](const Value& id) {
    const uint32_t number = list_of(category_term(id.bytes));
    List& list = lists_[number];
    const uint32_t owner = uint32_t{doc_} << 16;
    if (std::exchange(list.last_owner, owner) == owner) return;
    ++list.size;
    list.last = pending_.size();
    pending_.push_back({number, kCategoryWeight, doc_, 0, 0, Role::Aside, 0});
  });
}

void TextIndexer::add_variants(const Item& item, const Schema& schema) {
  item.for_each_sku([&](std::string_view, const Layer& layer) {
    layer.for_each([&](PropertyNo property, const Value&) {
      if (property > prop::kDescription && schema.find(property)->find.searchable) inherited_[property] = {};
    });
  });
  if (!inherited_.empty()) {
    item.base().for_each([&](PropertyNo property, const Value& value) {
      const auto found = inherited_.find(property);
      if (found != inherited_.end() && value.bytes.size() <= kMaxInheritedBytes) found->second = value;
    });
    absl::erase_if(inherited_, [](const auto& entry) { return !entry.second; });
  }
  size_t variant = 0;
  item.for_each_sku([&](std::string_view sku, const Layer& layer) {
    Place place;
    if (variant <= std::numeric_limits<uint16_t>::max()) place.variant = variant++;
    add_value(*schema.find(prop::kId), Value::of_text(sku), place);
    add_layer(layer, place, schema);
    for (const auto& [property, value] : inherited_) {
      if (!layer.get(property)) add_value(*schema.find(property), value, place);
    }
  });
}

void TextIndexer::add_layer(const Layer& layer, const Place& place, const Schema& schema) {
  const bool is_base = place.language.empty() && !place.variant && !place.region;
  layer.for_each([&](PropertyNo number, const Value& value) {
    if (is_base && number == prop::kCategories && schema.item_type() == ItemType::Product)
      add_categories(value);
    if (is_base && !inherited_.empty() && inherited_.contains(number)) return;
    add_value(*schema.find(number), value, place);
  });
}

ScopeNo TextIndexer::scope_of(const Property& property, const Place& place) {
  const auto ask = [&] {
    return lexicon_.number_of({property.is_public ? Scope::kPublic : property.number,
                               std::string(place.language), place.variant.has_value(), place.region});
  };
  if (!place.language.empty() || place.region) return ask();
  if (property.is_public && !place.variant) return 0;
  ScopeNo& known = own_scopes_[{property.number, place.variant.has_value()}];
  return known != 0 ? known : known = ask();
}

void TextIndexer::add_value(const Property& property, const Value& value, const Place& place) {
  if (!is_searched(property)) return;
  const ScopeNo scope = scope_of(property, place);
  if (scope == kScopeMask) return;
  value.for_each([&](const Value& element) {
    const std::string_view text = searched_text(property.number, element, buffer_);
    add_text(property.number == prop::kName ? spell_inches(text, name_buffer_) : text, property, place, scope,
             value.tag == Tag::List ? value.bytes.size() : text.size());
  });
}

uint32_t TextIndexer::list_of(uint64_t key) {
  const auto [list, is_new] = lists_by_key_.try_emplace(key, lists_.size());
  if (!is_new) return list->second;
  lists_.emplace_back();
  keys_.push_back(key);
  return lists_.size() - 1;
}

[[gnu::noinline]] void TextIndexer::spell(const Token& token, Analysed analysed, ScopeNo scope) {
  new_words_.add({tokenizer_.folded(token), analysed, scope, token.kind});
}

[[gnu::noinline]] TextIndexer::Known TextIndexer::learn(const Token& word, uint64_t hash, ScopeNo scope) {
  std::optional<Analysed> analysed = lexicon_.find(hash, scope);
  if (!analysed) {
    analysed = analyse(tokenizer_.folded(word), word.kind, language_);
    spell(word, *analysed, scope);
  }
  return {list_of(analysed->term | scope), follower_bits(analysed->term), analysed->form};
}

TextIndexer::Known TextIndexer::look_up(const Token& token, uint64_t hash, ScopeNo scope,
                                        bool is_word_of_name) {
  if (is_stemmed(token)) {
    const auto [entry, is_new] = words_.try_emplace(word_key(hash, scope));
    return is_new ? entry->second = learn(token, hash, scope) : entry->second;
  }
  const Term term = unstemmed(hash);
  const uint32_t list = list_of(term | scope);
  if (is_word_of_name && token.size <= kMaxWordBytes && !std::exchange(lists_[list].is_spelled, true))
    spell(token, {term}, scope);
  return {list, follower_bits(term)};
}

[[gnu::flatten]] void TextIndexer::add_text(std::string_view text, const Property& property,
                                            const Place& place, ScopeNo scope, size_t bytes) {
  const std::span<const Token> tokens = tokenizer_.cut(text);
  // The misses in the processor's cache then overlap.
  hashes_.clear();
  for (const Token& token : tokens) {
    const uint64_t hash = hashes_.emplace_back(hash_of(tokenizer_.folded(token)));
    is_stemmed(token) ? words_.prefetch(word_key(hash, scope))
                      : lists_by_key_.prefetch(unstemmed(hash) | scope);
  }
  language_ = place.language;
  const bool is_name = property.number == prop::kName;
  const bool is_identifier = property.number == prop::kId || property.number == prop::kGtin;
  const float length = static_cast<float>(bytes) / (is_name ? kUsualName : kUsualText);
  const float weight =
      static_cast<float>(property.find.weight) / (1 - kLengthMatters + kLengthMatters * length);
  if (is_name) assign_roles(tokenizer_, text, tokens, brand_, roles_);
  const uint8_t name_words = is_name ? count_name_words(tokens) : 0;
  const uint16_t variant = place.variant.value_or(0);
  const uint32_t owner = uint32_t{doc_} << 16 | variant;
  // The entries of the last word and of the last part, which the next part follows.
  constexpr uint32_t kNone = std::numeric_limits<uint32_t>::max();
  uint32_t last_word = kNone;
  uint32_t last_part = kNone;
  const auto put = [&](const Token& token, float frequency, bool is_word) {
    const Known known = look_up(token, hashes_[&token - tokens.data()], scope, is_name && is_word);
    if (token.parts == 0 && !place.variant) {
      if (last_word != kNone) pending_[std::exchange(last_word, kNone)].followers |= known.follower_bits;
      if (last_part != kNone) pending_[last_part].followers |= known.follower_bits;
    }
    List& list = lists_[known.list];
    if (std::exchange(list.last_owner, owner) != owner) {
      ++list.size;
      list.last = pending_.size();
      Pending& added = pending_.emplace_back();
      added.list = known.list;
      added.doc = doc_;
      added.followers = variant;
      added.form = known.form;
    }
    Pending& entry = pending_[list.last];
    entry.frequency += frequency;
    if (is_name && (entry.name_words == 0 || roles_[&token - tokens.data()] > entry.role)) {
      entry.name_words = name_words;
      entry.role = roles_[&token - tokens.data()];
      entry.form = known.form;
    }
    return list.last;
  };
  for (size_t at = 0; at < tokens.size(); at += 1 + tokens[at].parts) {
    const Token& word = tokens[at];
    const bool names_item = is_identifier && word.kind != TokenKind::Letters && word.size >= 5;
    const float word_weight = names_item ? weight * kIdentifierWeight : weight;
    if (word.parts == 0) {
      last_part = put(word, word_weight, true);
      continue;
    }
    const float part_weight = word.kind == TokenKind::Code ? weight * kCodePartWeight : weight;
    for (const Token& part : word.pieces()) last_part = put(part, part_weight, false);
    if (word.is_whole()) last_word = put(word, word_weight, true);
  }
}

Postings TextIndexer::take_postings() {
  // Keys are hashes, so one pass of a bucket sort leaves them nearly in order.
  const int bits = std::max(1, static_cast<int>(std::bit_width(lists_.size())));
  std::vector<uint32_t> buckets(size_t{1} << bits);
  for (const uint64_t key : keys_) ++buckets[key >> (64 - bits)];
  std::exclusive_scan(buckets.begin(), buckets.end(), buckets.begin(), 0U);
  std::vector<std::pair<uint64_t, uint32_t>> order(lists_.size());
  for (uint32_t i = 0; i < lists_.size(); ++i) order[buckets[keys_[i] >> (64 - bits)]++] = {keys_[i], i};
  uint32_t begin = 0;
  for (const uint32_t end : buckets) {
    if (end - begin > 1) std::sort(order.begin() + begin, order.begin() + end);
    begin = end;
  }

  Postings text;
  text.keys.reserve(order.size());
  text.starts.reserve(order.size() + 1);
  uint32_t used = 0;
  for (const auto& [key, number] : order) {
    text.keys.push_back(key);
    text.starts.push_back(used);
    lists_[number].last = used;
    used += lists_[number].size;
  }
  text.starts.push_back(used);
  text.docs.resize(used);
  text.postings.resize(used);
  for (const Pending& entry : pending_) {
    const uint32_t at = lists_[entry.list].last++;
    text.docs[at] = entry.doc;
    text.postings[at] = {entry.followers, impact_of(entry.frequency), entry.name_words,
                         static_cast<uint32_t>(entry.role), entry.form};
  }
  text.seal();
  // The next segment is most likely of the same size.
  lists_by_key_.clear();
  lists_by_key_.reserve(lists_.size());
  const size_t words = words_.size();
  words_.clear();
  words_.reserve(words);
  lists_.clear();
  keys_.clear();
  pending_.clear();
  return text;
}

}  // namespace skua::find
