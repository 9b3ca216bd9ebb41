#include "core/learning/recommend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/find/merchandising.hpp"
#include "core/find/request.hpp"

namespace skua::learning {
namespace {

constexpr size_t kDefaultRows = 10;
constexpr size_t kMaxRows = 100;

/// Decides which products may be shown, as a search would that also asks for `available:true`.
class Shelf {
 public:
  Shelf(const find::Request& request, const find::SearchContext& context) : request_(request) {
    if (context.merchandising == nullptr) return;
    const find::Phrase query = find::phrase_of(find::words_of(request.query));
    for (const find::Rule& rule : context.merchandising->rules()) {
      if (!rule.holds(query, context.now)) continue;
      for (const find::Rule::Step& step : rule.steps) {
        if (step.action == find::Rule::Action::Hide) hide(step, context);
      }
    }
  }

  bool shows(const ItemPtr& product) {
    if (!find::is_listed(*request_.schema, product)) return false;
    item_.open(*product, request_.lens);
    for (size_t variant = 0; variant < item_.rows(); ++variant) {
      const auto passes = [&](const find::Filter& filter) {
        return filter.accepts_any(item_.get(variant, filter.property)) != filter.negated;
      };
      if (item_.pricing(variant).is_available() && !item_.get(variant, prop::kHidden).is_true() &&
          std::ranges::all_of(request_.filters, passes) && std::ranges::none_of(hidden_, passes))
        return true;
    }
    return false;
  }

 private:
  void hide(const find::Rule::Step& step, const find::SearchContext& context) {
    try {
      hidden_.push_back(step.filter.empty()
                            ? find::Filter::of_ids(step.ids)
                            : find::Filter::parse(step.filter, *request_.schema, {}, context.categories));
    } catch (const Problem&) {
      // The rule names a property that this snapshot lacks, so it hides nothing here.
      return;
    }
  }

  const find::Request& request_;
  std::vector<find::Filter> hidden_;
  find::Resolved item_;
};

struct Candidates {
  Ranking ranking;
  /// What the shopper has before them, or knows.
  Ranking known = {};
};

Candidates candidates_for(Basis basis, const Parameters& parameters, const Learned& learned) {
  std::vector<std::string_view> allowed{"rows", "region", "lang", "filter", "fallback"};
  const auto subject = [&](std::string_view name) {
    allowed.push_back(name);
    parameters.allow_only(allowed);
    if (const auto value = parameters.one(name)) return *value;
    throw invalid(name, fmt::format("'{}' is required", name));
  };
  switch (basis) {
    case Basis::Query: return {learned.for_query(subject("query"))};
    case Basis::Item: {
      allowed.emplace_back("together");
      const std::string_view id = subject("id");
      const std::string_view way = parameters.choice("together", {"any", "viewed", "bought"});
      return {learned.for_item(id, way == "any"      ? Together::Any
                                   : way == "viewed" ? Together::Viewed
                                                     : Together::Bought),
              {{std::string(id)}}};
    }
    case Basis::User: {
      const std::string_view user = subject("user");
      return {learned.for_user(user), learned.history(user)};
    }
    case Basis::Trending: break;
  }
  parameters.allow_only(allowed);
  return {};
}

}  // namespace

std::string recommend(Basis basis, const Parameters& parameters, const Learned& learned,
                      const FindProduct& find_product, const find::SearchContext& context) {
  const Candidates candidates = candidates_for(basis, parameters, learned);
  const auto rows = static_cast<size_t>(parameters.integer("rows", kDefaultRows, 1, kMaxRows));
  const bool may_fall_back = parameters.flag("fallback", true) || basis == Basis::Trending;
  const find::Request request = find::parse_request(parameters, context, kDefaultRows);
  Shelf shelf(request, context);

  JsonWriter out;
  out.begin_object().key("items").begin_array();
  const auto write = [&](const Ranking& ranking, const Ranking& except) {
    size_t written = 0;
    for (const auto& [id, score] : ranking) {
      if (written == rows) break;
      if (std::ranges::count(except, id, &Scored::id) > 0 || !shelf.shows(find_product(id))) continue;
      out.begin_object().member("id", id).member("score", score).end_object();
      ++written;
    }
    return written > 0;
  };
  const bool is_trending = !write(candidates.ranking, {}) && may_fall_back;
  if (is_trending) {
    const Ranking trending = learned.trending();
    // A user who knows all that is trending is still shown something.
    if (!write(trending, candidates.known) && basis == Basis::User) write(trending, {});
  }
  return out.end_array().member("source", is_trending ? "trending" : "learned").end_object().take();
}

}  // namespace skua::learning
