#include "config/yaml_json.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "config/yaml_documents.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"

namespace skua::config {
namespace {

void write_node(JsonWriter& out, const YAML::Node& node, size_t depth) {
  // Aliases can make a short text stand for a huge or endless one.
  constexpr size_t kMostBytes = size_t{4} << 20;
  constexpr size_t kMostDepth = 32;
  if (out.size() > kMostBytes || depth > kMostDepth) throw invalid("", "the YAML is too large or too deep");
  if (node.IsMap()) {
    out.begin_object();
    for (const auto& entry : node)
      write_node(out.key(repair_utf8(entry.first.Scalar())), entry.second, depth + 1);
    out.end_object();
  } else if (node.IsSequence()) {
    out.begin_array();
    for (const YAML::Node& element : node) write_node(out, element, depth + 1);
    out.end_array();
  } else {
    node.IsScalar() ? out.value(repair_utf8(node.Scalar())) : out.null();
  }
}

}  // namespace

std::string yaml_as_json(const std::string& yaml) {
  try {
    JsonWriter out;
    for (const YAML::Node& document : yaml_documents(yaml)) {
      if (document.IsNull()) continue;
      if (out.size() > 0)
        throw invalid("", fmt::format("line {} begins a second YAML document", document.Mark().line + 1));
      write_node(out, document, 0);
    }
    return out.size() > 0 ? out.take() : "null";
  } catch (const YAML::Exception& error) {
    throw invalid("", repair_utf8(fmt::format("line {} is not YAML: {}", error.mark.line + 1, error.msg)));
  }
}

}  // namespace skua::config
