#pragma once

#include <string>
#include <vector>

#include "core/find/merchandising.hpp"
#include "core/find/request.hpp"
#include "core/find/rows.hpp"

namespace skua::find {

/// What moves items besides their text: the site's rules, learned boosts, and categories named by the query.
class Adjustments {
 public:
  /// One thing that was done to an item.
  struct Effect {
    /// "rule", "learned" or "category".
    std::string_view cause;
    std::string name;
    Rule::Action action = Rule::Action::Boost;
    double factor = 1;
  };

  Adjustments(const Shelf& shelf, const Request& request, const SearchContext& context);

  /// Raises the products in these categories.
  void favour(std::span<const CategoryTree::Node* const> categories);

  /// Adds pinned items. Comes first.
  void pin(Rows& rows) const;
  /// What passes any of these is hidden by a rule, a variant or the region.
  const std::vector<Filter>& hiding() const { return hiding_; }
  /// Whether `rank` may do anything.
  bool reorders() const { return !steps_.empty() || !learned_.empty(); }
  /// Boosts and buries. `effects`, if given, is told what happened to the first candidate.
  void rank(Rows& rows, std::vector<Effect>* effects = nullptr) const;

  /// The rule that pins an item, if any.
  const std::string* pinned_by(std::string_view id) const;

 private:
  struct Step {
    Effect effect;
    Filter filter;
  };
  struct Pin {
    std::string_view id;
    const Rule* rule;
  };

  void add_rule(const Rule& rule, const SearchContext& context);

  const Request& request_;
  std::vector<Filter> hiding_;
  /// Boosts and buries.
  std::vector<Step> steps_;
  std::vector<Pin> pins_;
  std::vector<LearnedBoost> learned_;
  /// The hashes of the ids in those two.
  std::vector<uint64_t> pinned_ids_;
  std::vector<uint64_t> learned_ids_;
};

}  // namespace skua::find
