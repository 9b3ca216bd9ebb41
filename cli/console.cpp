#include "cli/console.hpp"

#include <fmt/format.h>

#include "cli/client.hpp"
#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/url.hpp"

namespace skua::cli {

void print_console_link(const CommonOptions& common) {
  Client client;
  const JsonDocument link = client.post("/auth/v1/console/links");
  std::string url = fmt::format("{}{}", client.endpoint().url, link.root().at("path").text);
  if (common.target.site != loader::Target().site) url += "&site=" + percent_encode(common.target.site);
  if (!common.json) return print_line(url);
  JsonWriter out;
  out.begin_object().member("url", url).member("expiresAt", link.root().at("expiresAt").text);
  print_line(out.end_object().take());
}

}  // namespace skua::cli
