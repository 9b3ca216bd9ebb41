#pragma once

#include <string>
#include <vector>

#include "loader/importer.hpp"

namespace skua::loader {

/// Gathers what an import says, for one JSON document at its end.
class Report : public Listener {
 public:
  explicit Report(bool dry_run) : dry_run_(dry_run) {}

  void note(const std::string& text) override { notes_.push_back(text); }
  void planned(const importing::Plan& plan) override;

  bool is_dry_run() const { return dry_run_; }
  std::string json(const Outcome& outcome) const;

 private:
  bool dry_run_;
  std::vector<std::string> notes_;
  std::vector<std::pair<std::string, std::string>> defined_;
};

/// Why the import did not do all that was asked, with what stopped it.
std::vector<std::string> problems_of(const Outcome& outcome);

}  // namespace skua::loader
