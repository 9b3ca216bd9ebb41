#include "config/settings.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "config/keys.hpp"
#include "config/yaml_documents.hpp"
#include "core/base/problem.hpp"

namespace skua::config {
namespace {

/// Replaces each `${NAME}`. What the environment holds is never read as YAML, or expanded again.
std::string expand(std::string text) {
  for (size_t at = 0; (at = text.find("${", at)) != std::string::npos;) {
    const size_t end = text.find('}', at);
    if (end == std::string::npos) throw invalid("", "has a '${' with no '}'");
    const std::string name = text.substr(at + 2, end - at - 2);
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) {
      // Otherwise it may be a part of a password.
      const bool is_meant = name.size() + 3 == text.size() || std::ranges::none_of(name, absl::ascii_islower);
      throw invalid("", is_meant ? fmt::format("reads the variable {}, which is not set", quoted(name))
                                 : "has a '${...}' that names no variable that is set");
    }
    text.replace(at, end + 1 - at, value);
    at += std::string_view(value).size();
  }
  return text;
}

void note_given(const YAML::Node& node, const std::string& key, Settings& settings) {
  if (node.IsMap()) {
    for (const auto& entry : node)
      note_given(entry.second, (key.empty() ? "" : key + ".") + entry.first.Scalar(), settings);
  } else if (!node.IsNull()) {
    settings.given[key] = YAML::Dump(node);
  }
}

class Reader {
 public:
  Reader(Settings& settings, std::string_view source)
      : setters_(all_setters(settings)), source_(source), kafka_(settings.kafka) {}

  /// `prefix` is empty, or a section's path and a dot.
  void read_section(const YAML::Node& section, const std::string& prefix) {
    if (section.IsNull()) return;
    if (!section.IsMap()) {
      throw fault(section.Mark(), prefix,
                  fmt::format("here should be keys: {}", fmt::join(keys_in(prefix), ", ")));
    }
    for (const auto& entry : section) {
      const std::string key = prefix + entry.first.Scalar();
      const YAML::Mark mark = entry.first.Mark();
      if (!seen_.emplace(key, mark).second)
        throw fault(mark, key, fmt::format("{} is given twice", quoted(key)));
      if (key == "kafka.sources") {
        read_sources(mark, entry.second);
      } else if (key == "kafka.properties") {
        read_properties(mark, entry.second);
      } else if (setters_.contains(key) && !(entry.second.IsMap() && !keys_in(key + ".").empty())) {
        read_value(key, mark, entry.second);
      } else if (!keys_in(key + ".").empty()) {
        read_section(entry.second, key + ".");
      } else {
        throw unknown_key(mark, prefix, key, entry.second);
      }
    }
  }

  void check_needs() const {
    for (const auto& [key, needed] : kNeeds) {
      if (seen_.contains(key) && !seen_.contains(needed))
        throw fault(seen_.at(key), needed, fmt::format("{} needs {} too", quoted(key), quoted(needed)));
    }
  }

  Problem fault(const YAML::Mark& mark, std::string_view key, std::string_view message) const {
    return invalid(key, fmt::format("{}, line {}: {}", source_, mark.line + 1, message));
  }

 private:
  /// For a part of the file that has keys of its own.
  Reader(const Reader& whole, Setters setters)
      : setters_(std::move(setters)), source_(whole.source_), kafka_(whole.kafka_) {}

  /// YAML may have taken a password, or what follows a comma in one, for a key with no value.
  Problem unknown_key(const YAML::Mark& mark, const std::string& prefix, const std::string& key,
                      const YAML::Node& value) const {
    const std::string meant = key.substr(0, key.find(':'));
    if (meant != key && (setters_.contains(meant) || !keys_in(meant + ".").empty()))
      return fault(mark, meant, fmt::format("{} needs a space after its colon", quoted(meant)));
    if (value.IsNull() || meant != key) {
      return fault(mark, prefix,
                   "here is an unknown key with no value; a key needs a colon and a space after it, and a "
                   "value with a comma needs quotes");
    }
    return fault(
        mark, key,
        fmt::format("unknown key {}; the keys here are {}", quoted(key), fmt::join(keys_in(prefix), ", ")));
  }

  void read_sources(const YAML::Mark& mark, const YAML::Node& list) const {
    constexpr std::string_view kKey = "kafka.sources";
    if (!list.IsSequence() && !list.IsNull())
      throw fault(mark, kKey, "'kafka.sources' must be a list, such as [{topic: prices, target: signals}]");
    for (const YAML::Node& entry : list) {
      KafkaSource source;
      Reader reader(*this, source_setters(source));
      reader.read_section(entry, "kafka.sources.");
      if (source.topic.empty() ||
          !(source.is_signals || reader.seen_.contains("kafka.sources.target.itemType")))
        throw fault(entry.Mark(), kKey,
                    "a source needs a 'topic', and a 'target': signals, or one with an 'itemType'");
      if (source.name.empty()) source.name = source.topic;
      for (const KafkaSource& other : kafka_.sources) {
        if (other.site != source.site || other.name != source.name) continue;
        throw fault(
            entry.Mark(), kKey,
            fmt::format("the site has the source {} already; give this one a 'name'", quoted(source.name)));
      }
      kafka_.sources.push_back(std::move(source));
    }
  }

  void read_properties(const YAML::Mark& mark, const YAML::Node& properties) const {
    if (properties.IsNull()) return;
    if (!properties.IsMap())
      throw fault(mark, "kafka.properties", "here should be librdkafka's keys, such as security.protocol");
    Setters setters;
    for (const auto& entry : properties) {
      const std::string& name = entry.first.Scalar();
      if (!entry.second.IsNull()) setters["kafka.properties." + name] = text(kafka_.properties[name]);
    }
    Reader(*this, std::move(setters)).read_section(properties, "kafka.properties.");
  }

  void read_value(const std::string& key, const YAML::Mark& mark, const YAML::Node& value) const {
    try {
      const bool takes_list = std::ranges::count(kListKeys, key) > 0;
      const auto values =
          takes_list && value.IsSequence() ? value.as<std::vector<YAML::Node>>() : std::vector{value};
      if (values.empty() || !std::ranges::all_of(values, &YAML::Node::IsScalar))
        throw invalid("", takes_list ? "must have one or more values" : "must have one value");
      for (const YAML::Node& each : values) setters_.at(key)(expand(each.Scalar()));
    } catch (const Problem& problem) {
      throw fault(mark, key, fmt::format("{} {}", quoted(key), problem.what()));
    }
  }

  std::set<std::string> keys_in(const std::string& prefix) const {
    std::set<std::string> keys;
    for (const auto& [path, setter] : setters_) {
      if (!path.starts_with(prefix)) continue;
      // A job's name has a dot in it.
      const size_t end = prefix == "jobs." ? path.rfind('.') : path.find('.', prefix.size());
      keys.insert(path.substr(prefix.size(), end - prefix.size()));
    }
    return keys;
  }

  Setters setters_;
  std::string_view source_;
  KafkaSettings& kafka_;
  std::map<std::string, YAML::Mark> seen_;
};

/// What yaml-cpp stumbles over without naming it, and an editor does not show.
const char* unseen_cause(const std::string& yaml) {
  if (absl::StrContains(yaml, "\n\t") || absl::StrContains(yaml, " \t"))
    return ". The file has tabs: indent with spaces";
  if (absl::StrContains(yaml, "\u00a0")) return ". The file has no-break spaces: type plain ones";
  if (absl::StrContains(yaml, '\r') && !absl::StrContains(yaml, '\n'))
    return ". The file's lines end in CR: save it with LF or CRLF";
  return "";
}

}  // namespace

Micros parse_duration(const std::string& text, std::string_view field) {
  Micros length = 0;
  try {
    duration(length)(text);
  } catch (const Problem& problem) {
    throw invalid(field, fmt::format("{} {}", quoted(field), problem.what()));
  }
  return length;
}

Settings parse_settings(const std::string& yaml, std::string_view source) {
  Settings settings;
  Reader reader(settings, source);
  try {
    for (const YAML::Node& document : yaml_documents(yaml)) {
      reader.read_section(document, "");
      note_given(document, "", settings);
      if (document.IsMap() && document["cluster"] && settings.cluster.role.empty())
        settings.cluster.role = "auto";
    }
  } catch (const YAML::Exception& error) {
    // What follows a colon is a piece of the file, and so perhaps of a password.
    throw reader.fault(error.mark, "", error.msg.substr(0, error.msg.find(": ")) + unseen_cause(yaml));
  }
  reader.check_needs();
  settings.engine.max_regions = settings.limits.regions;
  return settings;
}

Settings load_settings(const std::filesystem::path& file) {
  std::ifstream in(file);
  if (!in || std::filesystem::is_directory(file)) {
    throw invalid("config", fmt::format("cannot read {}: {}", file.string(),
                                        std::generic_category().message(in ? EISDIR : errno)));
  }
  std::ostringstream yaml;
  yaml << in.rdbuf();
  return parse_settings(yaml.str(), file.string());
}

}  // namespace skua::config
