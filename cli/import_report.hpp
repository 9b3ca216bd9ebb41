#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/terminal.hpp"
#include "loader/report.hpp"

namespace skua::cli {

/// What an import says: to people as it goes, or as one JSON document at its end.
class ImportReport : public loader::Report {
 public:
  /// `noun` is what a record is, if it is no item.
  ImportReport(bool json, bool dry_run, std::string_view noun = {})
      : Report(dry_run), json_(json), noun_(noun) {}

  void progress(std::string_view pass, double done) override;
  void note(const std::string& text) override;
  void planned(const importing::Plan& plan) override;

  /// Prints the result. Returns whether all went well.
  bool finish(const loader::Outcome& outcome, double seconds);

 private:
  void print_for_people(const loader::Outcome& outcome, double seconds) const;

  bool json_;
  std::string noun_;
  std::string pass_;
  std::optional<ProgressBar> bar_;
};

}  // namespace skua::cli
