#include "core/import/plan.hpp"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.hpp"
#include "core/catalog/coerce.hpp"
#include "core/import/conventions.hpp"

namespace skua::importing {
namespace {

/// Where a name goes when a fuller title takes its place.
constexpr std::string_view kShortName = "short_name";
constexpr size_t kNamedColumns = 12;

bool is_in(const Column& column, size_t file) { return std::ranges::binary_search(column.files, file); }

std::string folded(std::string_view name) { return absl::AsciiStrToLower(as_absl(trimmed(name))); }

/// Orders columns of one meaning: the exact name, then its other spellings, then the usual names.
auto precedence(const Column& column) {
  return std::tuple(column.meaning->rank, column.name != column.meaning->property,
                    std::string_view(column.name));
}

/// Sizes that are 8 and 9 today may be XL tomorrow.
void make_option(Property& property) {
  property.type = Tag::String;
  property.is_public = true;
  property.find.filterable = property.find.facetable = true;
  property.find.sortable = false;
}

class Planner {
 public:
  Planner(const Survey& survey, const Schema& defined)
      : survey_(survey),
        defined_(defined),
        plan_{defined, {}, {}, {}, nullptr, nullptr, {}},
        settled_(survey.columns().size()) {
    plan_.columns.resize(survey.columns().size());
    defined.for_each([&](const Property& property) {
      next_number_ = property.number + 1;
      if (property.origin == Origin::Custom) {
        custom_by_folded_name_.emplace(folded(property.name), &property);
        custom_by_folded_name_.emplace(column_name(property.name), &property);
      }
    });
  }

  Plan make() && {
    if (!survey_.choices().id_column.empty()) require(survey_.choices().id_column, "--id");
    for (const Choices::Rename& rename : survey_.choices().renames) apply(rename);
    if (!survey_.choices().region_column.empty()) {
      plan_.region = &require(survey_.choices().region_column, "--region-column");
      settled_[plan_.region->number] = true;
    }
    for (size_t file = 0; file < survey_.files().size(); ++file)
      plan_.files.push_back({choose_id(file), {"id"}});
    if (plan_.region != nullptr) find_sku();
    prefer_title();
    map_usual_names();
    for (const Column& column : survey_.columns()) {
      if (!settled_[column.number]) place(column);
    }
    find_ancestors();
    list_fields();
    settle_conventions(survey_, plan_);
    return std::move(plan_);
  }

 private:
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    plan_.notes.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  bool is_custom(std::string_view name) const {
    const Property* property = defined_.find(name);
    return property != nullptr && property->origin == Origin::Custom;
  }

  bool is_id(const Column& column) const {
    return std::ranges::find(plan_.files, &column, &FilePlan::id) != plan_.files.end();
  }

  std::string column_names() const {
    std::vector<std::string> names;
    for (const Column& column : survey_.columns()) {
      if (names.size() == kNamedColumns) return fmt::format("{}, ...", fmt::join(names, ", "));
      names.push_back(quoted(column.name));
    }
    return fmt::format("{}", fmt::join(names, ", "));
  }

  const Column& require(std::string_view name, std::string_view option) const {
    if (const Column* column = survey_.find(name)) return *column;
    throw invalid(option, fmt::format("{} names {}, but no record has that column. The columns are {}",
                                      option, quoted(name), column_names()));
  }

  /// Records that were written by hand may spell one column in two ways, and then none has both.
  bool are_spellings(const Column& a, const Column& b) const {
    return folded(a.name) == folded(b.name) && a.records + b.records <= survey_.records();
  }

  /// The column of the same file that already fills the property. nullptr if there is none.
  const Column* rival(const Column& column, std::string_view property) const {
    const auto [first, last] = fillers_.equal_range(property);
    for (auto filler = first; filler != last; ++filler) {
      const Column& other = *filler->second;
      if (std::ranges::none_of(column.files, [&](size_t file) { return is_in(other, file); })) continue;
      return are_spellings(column, other) ? nullptr : &other;
    }
    return nullptr;
  }

  /// Sends the column to the property of that name, which is defined if it is new.
  void assign(const Column& column, const std::string& name, std::string_view reason = {}) {
    settled_[column.number] = true;
    const Property* property = plan_.schema.find(name);
    if (property == nullptr) {
      // A definition cannot change once it is published, so it waits for a value to show its type.
      if (column.profile.values() == 0) return empty_.push_back(quoted(column.name));
      Property added = infer_property(name, column.profile);
      if (column.is_option) make_option(added);
      added.number = next_number_++;
      plan_.schema.put(std::move(added));
      property = plan_.additions.emplace_back(plan_.schema.find(name));
    }
    fillers_.emplace(property->name, &column);
    const bool is_categories = property->origin == Origin::Canonical && property->number == prop::kCategories;
    plan_.columns[column.number] = {
        property, is_categories ? ColumnPlan::Reading::Categories : ColumnPlan::Reading::Value};
    if (column.name != name)
      note("{} -> {}{}", column.name, name, reason.empty() ? "" : fmt::format(" ({})", reason));
  }

  void apply(const Choices::Rename& rename) {
    const Column& column = require(rename.column, "--map");
    const auto refuse = [&](std::string_view cause) {
      return invalid("--map", fmt::format("--map {}={}: {}", rename.column, rename.property, cause));
    };
    if (settled_[column.number]) throw refuse("that column is mapped twice");
    settled_[column.number] = true;
    if (rename.property.empty()) return note("{} is left out", column.name);
    if (rename.property == "id") {
      if (column.name != survey_.choices().id_column) throw refuse("another column is the id");
      return;
    }
    const Property* property = defined_.find(rename.property);
    if (property != nullptr && property->origin == Origin::Derived)
      throw refuse("Skua derives that property");
    if (legal_name(rename.property) != rename.property || is_envelope(rename.property)) {
      throw refuse("a property cannot have that name");
    }
    if (const Column* other = rival(column, rename.property)) {
      throw refuse(fmt::format("{} is mapped to that property too", quoted(other->name)));
    }
    assign(column, rename.property);
  }

  const Column* choose_id(size_t file) {
    const FileSurvey& facts = survey_.files()[file];
    const Column* chosen =
        survey_.choices().id_column.empty() ? nullptr : survey_.find(survey_.choices().id_column);
    if (chosen == nullptr || !is_in(*chosen, file)) chosen = usual_id(file);
    if (chosen == nullptr) {
      if (facts.keyed == facts.records) return nullptr;
      if (facts.unreadable > facts.records) {
        throw Problem(Fault::Invalid, "unreadable_file",
                      fmt::format("{}: most of it cannot be read. {}", facts.name, facts.first_problem));
      }
      throw no_id(file, "no column is named as an id");
    }
    if (is_id(*chosen)) return chosen;

    // A product has a row for each of its stores.
    const uint64_t repeats = plan_.region != nullptr ? 0 : chosen->repeats;
    const bool is_guess = chosen->name != survey_.choices().id_column && chosen->meaning->rank > 0;
    if (repeats > 0 && is_guess) {
      throw no_id(file, fmt::format("{} would be the id, but {} of its values are repeats",
                                    quoted(chosen->name), repeats));
    }
    if (chosen->name != "id") note("{} -> id", chosen->name);
    if (repeats > 0) note("records that repeat an earlier id, and so write over that item: {}", repeats);
    return chosen;
  }

  void find_sku() {
    for (const Column& column : survey_.columns()) {
      const std::string plain = plain_name(column.name);
      if ((plain == "sku" || plain == "variant_sku") && !is_id(column) && !settled_[column.number])
        plan_.sku = &column;
    }
    note("{} names the store whose offer a row changes", plan_.region->name);
    if (plan_.sku == nullptr) return;
    settled_[plan_.sku->number] = true;
    note("{} names the variant", plan_.sku->name);
  }

  const Column* usual_id(size_t file) const {
    const bool is_keyed = survey_.files()[file].keyed > 0;
    const Column* best = nullptr;
    for (const Column& column : survey_.columns()) {
      if (!column.means("id") || !is_in(column, file) || settled_[column.number]) continue;
      // Where the site keeps a `sku` of its own, the ids are something else.
      if (column.meaning->rank > 0 && (is_keyed || (is_custom(column.name) && plan_.region == nullptr)))
        continue;
      if (column.profile.structures * 2 > column.profile.values()) continue;
      if (best == nullptr || precedence(column) < precedence(*best)) best = &column;
    }
    return best;
  }

  Problem no_id(size_t file, std::string_view cause) const {
    const uint64_t sample = std::min(survey_.records(), Survey::kSampleRecords);
    const auto share = [&](const Column* column) {
      return column->distinct.size() * 100 / (column->means("id") ? survey_.records() : sample);
    };
    std::vector<const Column*> likely;
    for (const Column& column : survey_.columns()) {
      if (is_in(column, file) && share(&column) >= 80) likely.push_back(&column);
    }
    std::ranges::stable_sort(likely, std::greater(), [&](const Column* column) {
      return std::pair(share(column), names_code(plain_name(column->name)));
    });
    likely.resize(std::min<size_t>(likely.size(), 5));
    std::vector<std::string> names;
    names.reserve(likely.size());
    for (const Column* column : likely) {
      names.push_back(fmt::format("{} ({}% distinct)", quoted(column->name), share(column)));
    }
    const std::string advice = names.empty() ? fmt::format("The columns are {}", column_names())
                                             : fmt::format("The likely ones are {}", fmt::join(names, ", "));
    return {Fault::Invalid, "no_id_column",
            fmt::format("{}: {}. Name the column that identifies an item with --id COLUMN. {}",
                        survey_.files()[file].name, cause, advice)};
  }

  /// Data sheets often have a bare model as `name`, and what a shop would show as `title`.
  void prefer_title() {
    const auto open = [&](size_t rank) -> const Column* {
      const auto found = std::ranges::find_if(survey_.columns(), [&](const Column& column) {
        return column.means("name") && column.meaning->rank == rank && !settled_[column.number];
      });
      return found == survey_.columns().end() ? nullptr : &*found;
    };
    const Column* name = open(0);
    const Column* title = open(1);
    if (name == nullptr || title == nullptr || is_custom(title->name) || rival(*title, "name") != nullptr)
      return;
    if (survey_.find(kShortName) != nullptr) return;
    const bool did_before = is_custom(kShortName) && name->files == title->files;
    if (!did_before && !survey_.titles_extend_names()) return;
    assign(*title, "name", "it is the name and more");
    assign(*name, std::string(kShortName));
  }

  /// A column with the property's own name is meant for it, so its bad values are errors. Only another shape,
  /// such as an object for a price, shows otherwise.
  bool fits(const Column& column, const Property& property) const {
    const Profile& profile = column.profile;
    const uint64_t fitting = profile.fitting(property);
    if (column.meaning->rank > 0) return fitting * 2 >= profile.values();
    if (survey_.has_failed_records()) return true;
    const uint64_t nested = std::max(profile.structures, property.list ? 0 : profile.listed);
    return fitting > 0 || nested == 0 || nested * 2 <= profile.values();
  }

  void map_usual_names() {
    std::vector<const Column*> candidates;
    for (const Column& column : survey_.columns()) {
      if (column.meaning && !column.means("id") && !settled_[column.number] && !is_custom(column.name)) {
        candidates.push_back(&column);
      }
    }
    // A usual name with no values must not keep out one that has some.
    std::ranges::sort(candidates, {}, [](const Column* column) {
      return std::pair(column->meaning->rank > 0 && column->profile.values() == 0, precedence(*column));
    });
    for (const Column* column : candidates) {
      const Property& property = *defined_.find(column->meaning->property);
      if (rival(*column, property.name) != nullptr) continue;
      if (fits(*column, property)) {
        assign(*column, property.name);
      } else {
        place(*column, fmt::format("{} takes {}{} values", property.name, property.list ? "" : "single ",
                                   name_of(property.type)));
      }
    }
  }

  /// Finds a custom property for a column that fills no canonical one.
  void place(const Column& column, const std::string& misfit = {}) {
    const std::string legal = legal_name(column.name);
    const Property* same = defined_.find(legal);
    if (is_id(column) && (same == nullptr || same->origin != Origin::Custom || plan_.region != nullptr))
      return;
    if (same != nullptr && same->origin == Origin::Derived && column.name == legal &&
        column.profile.structures == 0) {
      plan_.columns[column.number].property = same;
      return derived_.push_back(column.name);
    }
    const std::string name = free_name(column, legal);
    if (name == column.name && !misfit.empty()) note("{} stays a custom property ({})", name, misfit);
    assign(column, name, misfit);
  }

  std::string free_name(const Column& column, const std::string& legal) {
    const auto is_free = [&](const std::string& name) {
      const Property* property = plan_.schema.find(name);
      if ((property != nullptr && property->origin != Origin::Custom) || is_envelope(name)) return false;
      const Column* owner = survey_.find(name);
      return (owner == nullptr || owner == &column || are_spellings(column, *owner)) &&
             rival(column, name) == nullptr;
    };
    if (const auto spelt = custom_by_folded_name_.find(folded(legal));
        !is_custom(legal) && spelt != custom_by_folded_name_.end() && is_free(spelt->second->name)) {
      return spelt->second->name;
    }
    std::string name = legal;
    while (!is_free(name)) {
      const int attempt = ++displaced_[legal];
      name = legal_name(fmt::format("source{}_{}", attempt == 1 ? "" : std::to_string(attempt), legal));
    }
    return name;
  }

  void find_ancestors() {
    for (const Column& column : survey_.columns()) {
      const Profile& profile = column.profile;
      if (!column.ancestors || profile.listed == 0 || profile.references != profile.values() ||
          plan_.columns[column.number].property == nullptr || rival(column, "parent_id") != nullptr) {
        continue;
      }
      plan_.columns[column.number].reading = ColumnPlan::Reading::Ancestors;
      fillers_.emplace("parent_id", &column);
      note("{} -> parent_id (the nearest of its ancestors)", column.name);
    }
  }

  void list_fields() {
    for (const auto& [property, column] : fillers_) {
      for (const size_t file : column->files) {
        std::vector<std::string>& fields = plan_.files[file].fields;
        if (fields.back() != property) fields.emplace_back(property);
      }
    }
    if (!derived_.empty()) note("ignored, as Skua derives them: {}", fmt::join(derived_, ", "));
    if (empty_.empty()) return;
    const size_t count = empty_.size();
    empty_.resize(std::min(count, kNamedColumns));
    note("not defined until they have a value: {}{}", fmt::join(empty_, ", "),
         count > empty_.size() ? ", ..." : "");
  }

  const Survey& survey_;
  const Schema& defined_;
  Plan plan_;
  std::vector<bool> settled_;
  std::multimap<std::string_view, const Column*> fillers_;
  std::map<std::string, const Property*> custom_by_folded_name_;
  /// How many other names have been tried for a name that is taken.
  std::map<std::string, int> displaced_;
  std::vector<std::string> derived_;
  std::vector<std::string> empty_;
  PropertyNo next_number_ = 0;
};

}  // namespace

Plan make_plan(const Survey& survey, const Schema& defined) { return Planner(survey, defined).make(); }

}  // namespace skua::importing
