#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/uploader.hpp"
#include "core/import/plan.hpp"

namespace skua::cli {

/// What an import says: to people as it goes, or as one JSON document at its end.
class ImportReport {
 public:
  ImportReport(ItemType type, std::vector<std::string> files, bool json, bool dry_run)
      : type_(type), files_(std::move(files)), json_(json), dry_run_(dry_run) {}

  /// Tells of a choice, or of something that was set up.
  void note(const std::string& text);
  void describe(const importing::Plan& plan);
  /// Tells of the categories or regions that came with the files, which the counts leave out.
  void include(const ImportReport& other, const Tally& tally);
  /// A record as a dry run would send it. The first few are shown.
  void sample(std::string record);
  /// Tells why the import did not do all that was asked.
  void fail(std::string cause) { failures_.push_back(std::move(cause)); }

  /// Prints the result. `deleted` is what a finished sync removed. Returns whether all went well.
  bool finish(const Tally& tally, std::optional<int64_t> deleted, double seconds) const;

 private:
  void print_for_people(const Tally& tally, std::optional<int64_t> deleted, double seconds) const;
  void print_for_scripts(const Tally& tally, int64_t deleted) const;

  ItemType type_;
  std::vector<std::string> files_;
  bool json_;
  bool dry_run_;
  std::vector<std::string> notes_;
  std::vector<std::string> samples_;
  std::vector<std::string> failures_;
  std::vector<std::pair<std::string, std::string>> defined_;
};

/// "1 product", "19,406 products".
std::string count_of(int64_t count, ItemType type);

}  // namespace skua::cli
