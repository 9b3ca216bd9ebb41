#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/find/index.hpp"

namespace skua::learning {

struct Scored {
  std::string id;
  double score = 0;
};
/// The best first.
using Ranking = std::vector<Scored>;

enum class Together : uint8_t { Any, Viewed, Bought };

/// Sorted lines, which are read in place, so that a mapped file costs no memory and no time to load. A line
/// is a list's letter with a key, an id and a score, parted by spaces. Keys and ids are in upper-case hex. A
/// key's lines have the best first, and take the place of its lines in older layers. One with no score only
/// does that.
struct Layer {
  std::string_view lines;
  /// Keeps the lines alive.
  std::shared_ptr<const void> owner = {};
  /// No other lines ever have it.
  std::string name = {};
};

/// Gives, in parts, the lines of one layer that says what the two do.
void merge_layers(const Layer& older, const Layer& newer, const std::function<void(std::string_view)>& write);

/// What a site has learned from its signals. Immutable, and thread-safe.
class Learned {
 public:
  enum class List : char {
    /// By item: its partners, each with the sum over the shoppers that they share.
    Bought = 'b',
    Viewed = 'v',
    /// By item, with no id: the same sum over all of its shoppers.
    Buyers = 'B',
    Viewers = 'V',
    /// No key. The ids are queries, and in their own order.
    Popular = 'p',
    /// By query.
    Chosen = 'q',
    /// No key.
    Trending = 't',
    /// By user: what they have shown interest in.
    History = 'u',
  };

  struct Scale {
    double max_boost = 1;
    /// What is left by now of a stored score.
    double faded = 1;
    double trending_faded = 1;
  };

  Learned() = default;
  /// The oldest first.
  Learned(std::vector<Layer> layers, Scale scale, std::string outline = {})
      : layers_(std::move(layers)), scale_(scale), outline_(std::move(outline)) {}

  /// For Analyst::adopt on another node: all but the layers' lines, and those by name.
  const std::string& outline() const { return outline_; }
  std::optional<std::string_view> layer(std::string_view name) const;

  std::vector<find::LearnedBoost> boosts(std::string_view query) const;
  std::vector<std::string> popular_queries(std::string_view start) const;

  Ranking for_query(std::string_view query) const;
  Ranking for_item(std::string_view id, Together together) const;
  /// What goes with the items that they know, without those.
  Ranking for_user(std::string_view user) const;
  Ranking trending() const;
  /// The items that a user knows, the dearest first.
  Ranking history(std::string_view user) const;

 private:
  /// The newest layer's lines from the first that has this start, or none.
  std::string_view lines_from(std::string_view start) const;
  Ranking list(List kind, std::string_view key, size_t most = SIZE_MAX) const;
  Ranking partners(List kind, std::string_view id) const;

  std::vector<Layer> layers_;
  Scale scale_;
  std::string outline_;
};

}  // namespace skua::learning
