#pragma once

#include <map>

#include "cli/commands.hpp"

namespace skua::cli {

struct PartnerOptions {
  std::string name;
  /// By the member of the request. One that is absent stays as it is, and an empty text stands for none.
  std::map<std::string, std::vector<std::string>> lists;
  std::optional<std::string> format;
  std::optional<int64_t> requests_per_second;
};

void list_partners(const CommonOptions& common);
/// Also prints its credentials, and calls that it can make with them.
void add_partner(const CommonOptions& common, const PartnerOptions& options);
void set_partner(const CommonOptions& common, const PartnerOptions& options);
/// The action is `show`, `rotate`, `suspend`, `resume`, `remove`, `fetches` or `checks`.
void act_on_partner(const CommonOptions& common, const std::string& name, std::string_view action);

}  // namespace skua::cli
