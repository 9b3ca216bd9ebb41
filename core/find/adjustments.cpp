#include "core/find/adjustments.hpp"

#include "core/base/problem.hpp"

namespace skua::find {
namespace {

constexpr double kCategoryFactor = 1.5;

}  // namespace

Adjustments::Adjustments(const Shelf& shelf, const Request& request, const SearchContext& context)
    : request_(request) {
  const Property* hidden = request.schema->find(prop::kHidden);
  if (hidden != nullptr && hidden->origin == Origin::Canonical && shelf.may_hide(request.lens)) {
    Filter& filter = hiding_.emplace_back();
    filter.property = prop::kHidden;
    filter.values.insert(Key::of(Value::of(true)));
  }
  if (request.lens.type != ItemType::Product) return;
  if (request.boost && context.learned_boosts) learned_ = context.learned_boosts(request.query);
  learned_ids_.reserve(learned_.size());
  for (const LearnedBoost& boost : learned_) learned_ids_.push_back(IdTable::hash(boost.id));
  if (context.merchandising == nullptr || context.merchandising->rules().empty()) return;
  const Phrase query = phrase_of(words_of(request.query));
  for (const Rule& rule : context.merchandising->rules()) {
    if (rule.holds(query, context.now)) add_rule(rule, context);
  }
  for (const Pin& pin : pins_) pinned_ids_.push_back(IdTable::hash(pin.id));
}

void Adjustments::add_rule(const Rule& rule, const SearchContext& context) {
  for (const Rule::Step& step : rule.steps) {
    if (step.action == Rule::Action::Pin) {
      for (const std::string& id : step.ids) {
        if (request_.by_relevance() && pinned_by(id) == nullptr) pins_.push_back({id, &rule});
      }
      continue;
    }
    try {
      Filter filter = step.filter.empty()
                          ? Filter::of_ids(step.ids)
                          : Filter::parse(step.filter, *request_.schema, {}, context.categories);
      if (step.action == Rule::Action::Hide) {
        hiding_.push_back(std::move(filter));
      } else {
        steps_.push_back({{"rule", rule.name, step.action, step.factor}, std::move(filter)});
      }
    } catch (const Problem&) {
      // The rule was checked against another snapshot. In this one, no product has what it asks for.
      continue;
    }
  }
}

void Adjustments::favour(std::span<const CategoryTree::Node* const> categories) {
  if (categories.empty()) return;
  Step& step =
      steps_.emplace_back(Effect{"category", categories.front()->path, Rule::Action::Boost, kCategoryFactor});
  step.filter.property = prop::kCategories;
  for (const CategoryTree::Node* node : categories)
    step.filter.values.insert(Key::of(Value::of_text(node->item->id)));
}

const std::string* Adjustments::pinned_by(std::string_view id) const {
  const auto found = std::ranges::find(pins_, id, &Pin::id);
  return found != pins_.end() ? &found->rule->name : nullptr;
}

void Adjustments::pin(Rows& rows) const {
  rows.find_items(pinned_ids_, [&](size_t at, DocNo doc) {
    rows.add(doc);
    for (Candidate& candidate : std::ranges::equal_range(rows.candidates, doc, {}, &Candidate::doc)) {
      candidate.tier = tier::kPinned;
      candidate.score = static_cast<float>(pins_.size() - at);
    }
  });
}

void Adjustments::rank(Rows& rows, std::vector<Effect>* effects) const {
  const auto apply = [&](const Effect& effect, Candidate& candidate) {
    if (candidate.tier == tier::kPinned) return;
    candidate.score *= static_cast<float>(effect.factor);
    if (effect.action == Rule::Action::Bury) candidate.tier = tier::kBuried;
    if (effects != nullptr) effects->push_back(effect);
  };
  if (rows.candidates.empty() || request_.rows == 0) return;
  for (const Step& step : steps_) {
    const std::vector<uint8_t> passed = rows.test(step.filter);
    for (size_t at = 0; at < passed.size(); ++at) {
      if (passed[at] != 0) apply(step.effect, rows.candidates[at]);
    }
  }
  rows.find_items(learned_ids_, [&](size_t at, DocNo doc) {
    for (Candidate& candidate : std::ranges::equal_range(rows.candidates, doc, {}, &Candidate::doc))
      apply({"learned", {}, Rule::Action::Boost, learned_[at].factor}, candidate);
  });
}

}  // namespace skua::find
