#include "core/find/index.hpp"

#include "core/find/search.hpp"
#include "core/find/shelf_writer.hpp"
#include "core/find/suggest.hpp"

namespace skua::find {
namespace {

constexpr auto kSearchParameters = std::to_array<std::string_view>(
    {"query", "filter", "facet", "facetLimit", "sort", "start", "rows", "cursor", "fl", "region", "lang",
     "itemType", "match", "boost", "highlight", "explain"});
constexpr auto kSuggestParameters = std::to_array<std::string_view>(
    {"query", "limit", "filter", "rows", "fl", "region", "lang", "itemType", "boost", "highlight"});

constexpr size_t kSearchRows = 20;
constexpr size_t kSuggestRows = 5;
constexpr int64_t kMaxSuggestions = 50;

}  // namespace

struct Index::State {
  struct Part {
    Shelf shelf;
    ShelfWriter writer{shelf};
  };
  ByType<Part> parts;
};

Index::Index() : state_(std::make_unique<State>()) {
  for (const ItemType type : kItemTypes) state_->parts[type].shelf.type = type;
}

Index::~Index() = default;

void Index::apply(const SchemaPtr& schema, std::span<const ItemUpdate> updates) {
  state_->parts[schema->item_type()].writer.apply(*schema, updates);
}

std::string Index::search(const Parameters& parameters, const SearchContext& context) const {
  parameters.allow_only(kSearchParameters);
  const Request request = parse_request(parameters, context, kSearchRows);
  Result result;
  {
    Search search(state_->parts[request.lens.type].shelf, state_->parts[ItemType::Category].shelf, request,
                  context);
    Query query = search.new_query();
    query.read(words_of(request.query), request.match_all);
    if (!request.match_all && request.by_relevance()) query.allow_related();
    query.finish();
    result = search.run(query);
  }
  JsonWriter out;
  write_result(out.begin_object(), result, request, context);
  return out.end_object().take();
}

std::string Index::suggest(const Parameters& parameters, const SearchContext& context) const {
  parameters.allow_only(kSuggestParameters);
  const Request request = parse_request(parameters, context, kSuggestRows);
  const auto limit = static_cast<size_t>(parameters.integer("limit", 8, 1, kMaxSuggestions));
  std::vector<std::string> popular;
  if (context.popular_queries && request.boost && request.lens.type == ItemType::Product)
    popular = context.popular_queries(request.query);
  std::vector<Suggestion> suggestions;
  Result result;
  {
    const Shelf& shelf = state_->parts[request.lens.type].shelf;
    Search search(shelf, state_->parts[ItemType::Category].shelf, request, context);
    Query query = search.new_query();
    suggestions = find::suggest(search, shelf, request.query, popular, limit, query);
    result = search.run(query);
  }
  JsonWriter out;
  out.begin_object().key("suggestions").begin_array();
  for (const Suggestion& suggestion : suggestions) {
    out.begin_object().member("text", suggestion.text).member("count", suggestion.count).end_object();
  }
  write_docs(out.end_array(), result, request, context);
  return out.end_object().take();
}

ItemPtr Index::item(ItemType type, ItemNo number) const {
  const Shelf& shelf = state_->parts[type].shelf;
  const absl::ReaderMutexLock lock(&shelf.mutex);
  return number < shelf.items.size() ? shelf.items[number] : nullptr;
}

Index::Size Index::size(ItemType type) const {
  const Shelf& shelf = state_->parts[type].shelf;
  const absl::ReaderMutexLock lock(&shelf.mutex);
  Size size{.words = shelf.vocabulary.size(), .segments = shelf.segments.size()};
  for (const auto& segment : shelf.segments) {
    size.docs += segment->size();
    size.postings += segment->text.docs.size();
  }
  return size;
}

}  // namespace skua::find
