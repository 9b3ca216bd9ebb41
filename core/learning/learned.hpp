#pragma once

#include <memory>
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

/// What a site has learned from its signals. Immutable, and thread-safe.
///
/// It reads sorted lines in place, so that a mapped file costs no memory and no time to load. A line is a
/// List's letter with a key, an id and a score, parted by spaces. Keys and ids are in hex. The lines of a key
/// have the best first.
class Learned {
 public:
  enum class List : char {
    /// By item.
    Bought = 'b',
    /// No key. Its one score is Settings::max_boost.
    MaxBoost = 'm',
    /// By query, with one score and no id.
    Popular = 'p',
    /// By query.
    Chosen = 'q',
    /// No key.
    Trending = 't',
    /// By user: what they have shown interest in.
    History = 'u',
    /// By item.
    Viewed = 'v',
  };

  /// `owner` keeps the lines alive.
  explicit Learned(std::string_view lines = {}, std::shared_ptr<const void> owner = {});

  std::string_view lines() const { return lines_; }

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
  /// The lines from the first that is not before `text`.
  std::string_view from(std::string_view text) const;
  Ranking list(List kind, std::string_view key, size_t most = SIZE_MAX) const;

  std::string_view lines_;
  std::shared_ptr<const void> owner_;
  double max_boost_ = 1;
};

}  // namespace skua::learning
