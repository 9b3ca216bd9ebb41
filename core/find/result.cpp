#include "core/find/result.hpp"

#include "core/find/highlight.hpp"
#include "core/find/text_indexer.hpp"

namespace skua::find {
namespace {

constexpr auto kReadingNames = std::to_array<std::string_view>(
    {"exact", "parts", "split", "joined", "synonym", "typo", "completion", "related"});
constexpr auto kRoleNames = std::to_array<std::string_view>({"aside", "modifier", "inner", "head"});
constexpr auto kActionNames = std::to_array<std::string_view>({"hide", "pin", "boost", "bury"});

double rounded(double number) { return std::round(number * 1e4) / 1e4; }

class DocWriter {
 public:
  DocWriter(JsonWriter& out, const Result& result, const Request& request, const SearchContext& context)
      : out_(out), result_(result), request_(request), context_(context) {}

  void write(const Hit& hit) {
    item_.open(*hit.item, request_.lens);
    out_.begin_object().member("id", hit.item->id);
    const size_t variant = shows_variant(hit) ? hit.variant : Resolved::kOwn;
    if (variant != Resolved::kOwn) out_.member("_sku", item_.sku(variant));
    item_.collect(variant, values_);
    for (const auto& [number, value] : values_) write_property(number, value);
    write_paths(variant);
    if (request_.fields.score) out_.member("_score", rounded(hit.score));
    if (!hit.dropped_words.empty()) out_.key("_droppedWords").array(hit.dropped_words);
    if (request_.highlight) write_highlights();
    if (request_.explain) write_explanation(hit);
    if (request_.fields.variants) write_variants();
    out_.end_object();
  }

 private:
  /// Whether the product's own values say that it is available, though no variant is.
  bool hides_sell_out() const {
    for (size_t variant = 0; variant < item_.variants(); ++variant) {
      if (item_.pricing(variant).is_available() && !item_.is_hidden(variant)) return false;
    }
    return item_.pricing(Resolved::kOwn).is_available();
  }

  /// A doc stands for one variant when the search told its variants apart, or its own values would mislead.
  bool shows_variant(const Hit& hit) const {
    if (item_.variants() == 0) return false;
    const auto is_asked = [&](PropertyNo varied) {
      const auto depends = [&](PropertyNo used) {
        return used == varied ||
               (is_pricing(request_.lens.type, used) && is_pricing(request_.lens.type, varied));
      };
      return std::ranges::any_of(request_.filters, depends, &Filter::property) ||
             std::ranges::any_of(request_.sort, [&](const SortSpec& key) {
               return key.property != nullptr && depends(key.property->number);
             });
    };
    return hit.text.by_variant || item_.varies(is_asked) ||
           (request_.lens.type == ItemType::Product &&
            (!item_.pricing(Resolved::kOwn).price || hides_sell_out()));
  }

  /// nullptr unless the audience may be given it. The index may be ahead of the search's schema.
  const Property* returnable(PropertyNo number) const {
    const Property* property = request_.schema->find(number);
    return property != nullptr && property->find.storable && context_.audience.sees(*property) ? property
                                                                                               : nullptr;
  }

  bool is_wanted(PropertyNo number) const {
    return request_.fields.everything || request_.fields.properties.contains(number);
  }

  void write_property(PropertyNo number, const Value& value) {
    const Property* property = value && is_wanted(number) ? returnable(number) : nullptr;
    if (property != nullptr) write_value(out_.key(property->name), value);
  }

  void write_paths(size_t variant) {
    if (context_.categories.empty()) return;
    if (request_.lens.type == ItemType::Product) {
      write_property(prop::kCategoryPaths,
                     context_.categories.paths_of(item_.get(variant, prop::kCategories)).view());
    } else if (request_.lens.type == ItemType::Category) {
      const CategoryTree::Node* node = context_.categories.find(item_.item().id);
      if (node != nullptr) write_property(prop::kPath, Value::of_text(node->path));
    }
  }

  void write_highlights() {
    out_.key("_highlights").begin_object();
    std::string buffer;
    for (const auto& [number, value] : values_) {
      const Property* property = returnable(number);
      if (property == nullptr || !is_searched(*property) || !is_wanted(number)) continue;
      std::vector<std::string> passages;
      value.for_each([&](const Value& element) {
        std::string passage = highlight(searched_text(property->number, element, buffer), result_.terms,
                                        request_.lens.language);
        if (!passage.empty()) passages.push_back(std::move(passage));
      });
      if (passages.empty()) continue;
      if (property->list) {
        out_.key(property->name).array(passages);
      } else {
        out_.member(property->name, passages.front());
      }
    }
    out_.end_object();
  }

  /// Each variant has the values in which it differs from the item.
  void write_variants() {
    std::vector<std::pair<PropertyNo, Value>> own;
    out_.key("_variants").begin_array();
    for (size_t variant = 0; variant < item_.variants(); ++variant) {
      if (item_.is_hidden(variant)) continue;
      out_.begin_object().member("_sku", item_.sku(variant));
      item_.collect(variant, own);
      for (const auto& [number, value] : own) {
        const bool is_span = number == prop::kMinPrice || number == prop::kMaxPrice;
        if (is_pricing(request_.lens.type, number) ? !is_span : value != item_.get(Resolved::kOwn, number))
          write_property(number, value);
      }
      out_.end_object();
    }
    out_.end_array();
  }

  void write_explanation(const Hit& hit) {
    out_.key("_explain").begin_object().member("score", rounded(hit.score)).key("words").begin_array();
    for (const TextExplanation::Match& match : hit.text.matches) {
      out_.begin_object()
          .member("word", match.word)
          .member("match", kReadingNames[static_cast<size_t>(match.reading)]);
      if (match.in_name) out_.member("inName", kRoleNames[static_cast<size_t>(match.role)]);
      if (match.in_category) out_.member("inCategory", true);
      out_.member("rarity", rounded(match.rarity)).member("frequency", rounded(match.frequency));
      out_.member("score", rounded(match.score)).member("phrase", rounded(match.phrase)).end_object();
    }
    out_.end_array().member("name", rounded(hit.text.name)).key("missing").array(hit.text.missing);
    out_.key("adjustments").begin_array();
    for (const Adjustments::Effect& effect : hit.effects) {
      // A rule's name or factor may give a private property away.
      if (context_.audience.outsider && effect.cause == "rule") continue;
      out_.begin_object().member("cause", effect.cause);
      if (!effect.name.empty()) out_.member("name", effect.name);
      out_.member("action", kActionNames[static_cast<size_t>(effect.action)]);
      if (effect.action == Rule::Action::Boost) out_.member("factor", effect.factor);
      out_.end_object();
    }
    out_.end_array().end_object();
  }

  JsonWriter& out_;
  const Result& result_;
  const Request& request_;
  const SearchContext& context_;
  Resolved item_;
  std::vector<std::pair<PropertyNo, Value>> values_;
};

}  // namespace

void write_docs(JsonWriter& out, const Result& result, const Request& request, const SearchContext& context) {
  out.member("numFound", result.found).key("docs").begin_array();
  DocWriter writer(out, result, request, context);
  for (const Hit& hit : result.hits) {
    if (request.highlight) check_time(context);
    writer.write(hit);
  }
  out.end_array();
  if (!result.dropped_words.empty()) out.key("droppedWords").array(result.dropped_words);
  if (!result.related_words.empty()) out.key("relatedWords").array(result.related_words);
  if (!result.did_you_mean.empty()) out.member("didYouMean", result.did_you_mean);
}

void write_result(JsonWriter& out, const Result& result, const Request& request,
                  const SearchContext& context) {
  write_docs(out, result, request, context);
  out.key("facets").raw(result.facets);
  if (!result.extremes.empty()) out.key("stats").raw(result.extremes);
  if (result.cursor.empty()) {
    out.key("cursor").null();
  } else {
    out.member("cursor", result.cursor);
  }
}

}  // namespace skua::find
