#pragma once

#include <deque>

#include "core/base/format_version.hpp"
#include "core/base/published.hpp"
#include "core/feeds/publication.hpp"
#include "core/ports/notebook.hpp"

// All that Skua keeps about one partner besides its document. It is stored in the site's notebook.

namespace skua::feeds {

/// These numbers are stored.
enum class Check : uint8_t { Run, Files, Anomaly, Realtime, Reconcile, Late };

std::string_view name_of(Check check);

struct Verdict {
  Micros time = 0;
  bool passed = true;
  std::string message;

  static void fields(auto& self, auto& archive) { archive(self.time, self.passed, self.message); }
};

struct Fetch {
  Micros time = 0;
  std::string kind;
  std::string what;
  uint64_t bytes = 0;
  std::string address;

  static void fields(auto& self, auto& archive) {
    archive(self.time, self.kind, self.what, self.bytes, self.address);
  }
};

struct Records {
  struct Total {
    uint64_t count = 0;
    uint64_t bytes = 0;
    Micros last = 0;

    static void fields(auto& self, auto& archive) { archive(self.count, self.bytes, self.last); }
  };

  FormatVersion version{"a partner's history", 1};
  /// The newest come first, here and in `fetches`.
  std::map<Check, std::deque<Verdict>> verdicts;
  /// By kind.
  std::map<std::string, Total> totals;
  std::deque<Fetch> fetches;

  static void fields(auto& self, auto& archive) {
    archive(self.version, self.verdicts, self.totals, self.fetches);
  }
};

/// Thread-safe. Only the partner's actor publishes.
class Desk {
 public:
  Desk(std::shared_ptr<Notebook> notebook, std::string_view partner_id);

  PublicationPtr publication() const { return publication_.get(); }
  /// Stores it, and then shows it.
  void publish(Publication publication);

  void note(Check check, Verdict verdict);
  /// One with no `what` only adds to the totals.
  void note(Fetch fetch);
  Records records() const;
  /// Stores the records, if they have changed.
  void save();

  /// Erases all of it, for good.
  void close();
  bool is_closed() const { return is_closed_; }

 private:
  std::string edition_key(uint64_t number) const;

  std::shared_ptr<Notebook> notebook_;
  std::string key_;
  Published<Publication> publication_;
  std::atomic<bool> is_closed_ = false;
  /// Held while storing, so that no request waits for the disk.
  std::mutex storing_;
  mutable std::mutex mutex_;
  Records records_;
  std::atomic<bool> has_news_ = false;
};

using DeskPtr = std::shared_ptr<Desk>;

}  // namespace skua::feeds
