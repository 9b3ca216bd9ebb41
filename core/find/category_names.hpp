#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/find/query.hpp"

namespace skua::find {

/// Finds the categories whose names have a search's words. It holds the lock of their shelf for as long as it
/// lives, so make it before taking that of the products.
class CategoryNames {
 public:
  /// A category whose products have a word by its name, or by that of one above it.
  struct Match {
    const CategoryTree::Node* node = nullptr;
    /// As the name has it.
    uint8_t form = 0;
    /// Whether the word says what the products are, as in "Laptops" and not in "Laptop bags".
    bool is_kind = false;
    /// Whether they are things for those of a category above: "Laptops > Laptop bags".
    bool serves = false;
  };

  CategoryNames(const Shelf& shelf, const Request& request, const SearchContext& context);

  const Vocabulary& vocabulary() const { return shelf_.vocabulary; }
  /// The terms stand one right after the other.
  std::vector<Match> having(std::span<const Term> terms, bool translated);
  /// Those whose names say what the whole text asks for, and then those below them, but for the likes of
  /// "Laptops > Laptop bags".
  std::vector<const CategoryTree::Node*> named(std::string_view text) const;

 private:
  absl::ReaderMutexLock lock_;
  const Shelf& shelf_;
  const Request& request_;
  const SearchContext& context_;
  Lens lens_;
  Query lists_;
};

}  // namespace skua::find
