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

#include "core/alerts/notice.hpp"
#include "core/base/problem.hpp"
#include "core/base/text.hpp"
#include "core/site/site_view.hpp"

namespace skua::config {
namespace {

/// Sets one setting from its text. Throws a Problem that says what the text must be.
using Setter = std::function<void(const std::string&)>;
using Units = std::vector<std::pair<std::string_view, int64_t>>;

constexpr int64_t kMost = int64_t{1} << 53;

/// A number with one of the units, from `least` to `most`.
template <class T>
Setter quantity(T& target, const Units& units, int64_t least, int64_t most, const std::string& expectation) {
  return [=, &target](const std::string& text) {
    const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
    const std::optional<Decimal> number = Decimal::parse(text.substr(0, end));
    const std::string suffix = text.substr(std::min(text.find_first_not_of(' ', end), text.size()));
    const auto unit = std::ranges::find(units, suffix, &Units::value_type::first);
    const double value = number && unit != units.end() ? number->to_double() * unit->second : -1;
    const bool is_whole = value >= 0 && (unit->second > 1 || number->to_integer());
    if (!is_whole || value < least || value > most) {
      throw invalid("", fmt::format("must be {}, not {}", expectation, quoted(text)));
    }
    target = static_cast<T>(value);
  };
}

Setter whole(auto& target, int64_t least, int64_t most) {
  return quantity(target, {{"", 1}}, least, most, fmt::format("a whole number from {} to {}", least, most));
}

Setter size(size_t& target, int64_t most_mebibytes = kMost >> 20) {
  const Units units{{"", 1},          {"B", 1},     {"KiB", 1 << 10},  {"MiB", 1 << 20},
                    {"GiB", 1 << 30}, {"KB", 1000}, {"MB", 1'000'000}, {"GB", 1'000'000'000}};
  const std::string cap = most_mebibytes < kMost >> 20 ? fmt::format(", up to {}MiB", most_mebibytes) : "";
  return quantity(target, units, 1, most_mebibytes << 20, "a size such as 512KiB, 16MiB or 1GiB" + cap);
}

Setter duration(Micros& target) {
  return quantity(target, {{"ms", kMillisecond}, {"s", kSecond}, {"m", kMinute}, {"h", kHour}, {"d", kDay}},
                  kMillisecond, kMost, "a length of time such as 500ms, 30s, 15m, 12h or 7d");
}

Setter text(auto& target) {
  return [&target](const std::string& value) { target = value; };
}

Setter choice(std::string& target, const std::vector<std::string_view>& choices) {
  return [=, &target](const std::string& value) {
    const auto found = std::ranges::find_if(
        choices, [&](std::string_view one) { return absl::EqualsIgnoreCase(as_absl(one), value); });
    if (found == choices.end()) {
      throw invalid("", fmt::format("must be one of {}, not {}", fmt::join(choices, ", "), quoted(value)));
    }
    target = *found;
  };
}

/// A length of time, or `never` for 0.
Setter period(Micros& target) {
  return
      [&target](const std::string& value) { value == "never" ? void(target = 0) : duration(target)(value); };
}

Setter flag(bool& target) {
  return [&target](const std::string& value) {
    std::string word;
    choice(word, {"true", "false"})(value);
    target = word == "true";
  };
}

/// Only in days, so that `6m` cannot be taken for months and delete everything.
Setter retention(Micros& target) {
  const Setter days =
      quantity(target, {{"d", kDay}}, kDay, kMost, "a number of days such as 400d, or forever");
  return [=, &target](const std::string& value) { value == "forever" ? void(target = 0) : days(value); };
}

/// An empty one sets nothing up. It may hold a secret, so no message repeats it.
Setter secret_url(std::string& target, std::string_view scheme) {
  return [=, &target](const std::string& value) {
    const std::string plain = fmt::format("{}://", scheme);
    const std::string secure = fmt::format("{}s://", scheme);
    const bool has_gap = std::ranges::any_of(value, [](unsigned char c) { return c <= ' '; });
    if (has_gap || !(value.empty() || value.starts_with(plain) || value.starts_with(secure)))
      throw invalid("",
                    fmt::format("must be a URL that starts with {} or {}, with no spaces", secure, plain));
    target = value;
  };
}

Setter mail_address(Setter set) {
  return [set = std::move(set)](const std::string& value) {
    if (!parse_mail_address(value))
      throw invalid("", fmt::format("takes mail addresses such as ops@example.com, not {}", quoted(value)));
    set(value);
  };
}

/// The keys that take a list, or one value. Their setters are called for each element.
constexpr auto kListKeys =
    std::to_array<std::string_view>({"dataflows.sources", "kafka.brokers", "alerts.smtp.to"});

/// Where the first key is given, the second must be.
constexpr auto kNeeds =
    std::to_array<std::pair<const char*, const char*>>({{"alerts.smtp.url", "alerts.smtp.from"},
                                                        {"alerts.smtp.url", "alerts.smtp.to"},
                                                        {"alerts.smtp.to", "alerts.smtp.url"},
                                                        {"kafka.sources", "kafka.brokers"},
                                                        {"opensearch.password", "opensearch.username"},
                                                        {"opensearch.key_file", "opensearch.cert_file"},
                                                        {"tls.cert", "tls.key"},
                                                        {"tls.key", "tls.cert"},
                                                        {"alerts.smtp.password", "alerts.smtp.username"}});

std::map<std::string, Setter> job_and_alert_setters(Settings& settings) {
  AlertSettings& alerts = settings.alerts;
  SmtpSettings& smtp = alerts.smtp;
  std::map<std::string, Setter> setters{
      {"alerts.slack_webhook", secret_url(alerts.slack_webhook, "http")},
      {"alerts.smtp.url", secret_url(smtp.url, "smtp")},
      {"alerts.smtp.from", mail_address(text(smtp.from))},
      {"alerts.smtp.to", mail_address([&smtp](const std::string& value) { smtp.to.push_back(value); })},
      {"alerts.smtp.username", text(smtp.username)},
      {"alerts.smtp.password", text(smtp.password)},
      {"alerts.smtp.tls", choice(smtp.tls, {"auto", "required", "off"})},
      {"alerts.smtp.ca_file", text(smtp.ca_file)},
      {"alerts.timeout", duration(alerts.timeout)},
      {"alerts.remind_every", duration(alerts.remind_every)},
      {"alerts.down_after", duration(alerts.down_after)},
      {"alerts.behind_after", duration(alerts.behind_after)},
      {"alerts.catch_up_within", duration(alerts.catch_up_within)},
      {"alerts.rejected.within", duration(alerts.rejected_within)},
      {"alerts.rejected.records", whole(alerts.rejected_records, 1, 1'000'000'000)},
      {"alerts.rejected.percent", whole(alerts.rejected_percent, 0, 100)},
      {"alerts.min_free_bytes", size(alerts.min_free_bytes)}};
  for (auto& [name, timing] : settings.jobs) {
    setters[fmt::format("jobs.{}.every", name)] = period(timing.every);
    setters[fmt::format("jobs.{}.late_after", name)] = duration(timing.late_after);
  }
  return setters;
}

std::map<std::string, Setter> storage_setters(Settings& settings) {
  StorageSettings& storage = settings.storage;
  const Units seconds{{"s", kSecond}, {"m", kMinute}, {"h", kHour}, {"d", kDay}};
  return {{"public_url", secret_url(settings.public_url, "http")},
          {"storage.url", text(storage.url)},
          {"storage.endpoint", secret_url(storage.endpoint, "http")},
          {"storage.public_endpoint", secret_url(storage.public_endpoint, "http")},
          {"storage.region", text(storage.region)},
          {"storage.access_key_id", text(storage.access_key_id)},
          {"storage.secret_access_key", text(storage.secret_access_key)},
          {"storage.session_token", text(storage.session_token)},
          {"storage.ca_file", text(storage.ca_file)},
          {"storage.encryption", choice(storage.encryption, {"default", "AES256", "aws:kms"})},
          {"storage.kms_key", text(storage.kms_key)},
          {"storage.part_bytes",
           quantity(storage.part_bytes, {{"MiB", 1 << 20}}, 5 << 20, 512 << 20, "from 5MiB to 512MiB")},
          {"storage.timeout", quantity(storage.timeout, seconds, kSecond, kHour, "from 1s to 1h")},
          {"storage.retries", whole(storage.retries, 0, 10)},
          {"storage.url_age", quantity(storage.url_age, seconds, kSecond, 7 * kDay, "from 1s to 7d")}};
}

std::map<std::string, Setter> opensearch_setters(OpenSearchSettings& opensearch) {
  const auto set_prefix = [&opensearch](const std::string& prefix) {
    if (prefix.empty() || prefix.size() > 64 || prefix.starts_with('_') ||
        prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
      throw invalid(
          "", fmt::format("must be up to 64 of a-z, 0-9 and _, with no _ first, not {}", quoted(prefix)));
    }
    opensearch.prefix = prefix;
  };
  return {{"opensearch.url", secret_url(opensearch.url, "http")},
          {"opensearch.username", text(opensearch.username)},
          {"opensearch.password", text(opensearch.password)},
          {"opensearch.api_key", text(opensearch.api_key)},
          {"opensearch.ca_file", text(opensearch.ca_file)},
          {"opensearch.cert_file", text(opensearch.cert_file)},
          {"opensearch.key_file", text(opensearch.key_file)},
          {"opensearch.prefix", set_prefix},
          {"opensearch.fields", whole(opensearch.fields, 200, 1'000'000)},
          {"opensearch.bulk_bytes", size(opensearch.bulk_bytes, 1024)},
          {"opensearch.timeout", duration(opensearch.timeout)}};
}

std::map<std::string, Setter> dataflow_setters(DataflowSettings& dataflows) {
  const auto add_source = [&dataflows](const std::string& place) {
    const bool is_place = place.starts_with('/') || place.starts_with("file:///") ||
                          place.starts_with("s3://") || place.starts_with("gs://");
    if (!is_place || (place + "/").find("/{site}/") == std::string::npos) {
      throw invalid("",
                    fmt::format("takes places that are each one site's own, such as /srv/feeds/{{site}} or "
                                "s3://feeds/{{site}}, not {}",
                                quoted(place)));
    }
    dataflows.sources.push_back(place);
  };
  return {{"dataflows.sources", add_source},
          {"dataflows.files_per_run", whole(dataflows.files_per_run, 1, 100'000)},
          {"dataflows.settle", duration(dataflows.settle)},
          {"dataflows.file_bytes", size(dataflows.file_bytes)}};
}

/// As Kafka takes it for a topic.
Setter topic_name(std::string& target, size_t most_bytes = 249) {
  return [=, &target](const std::string& value) {
    const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-'; };
    if (value.empty() || value.size() > most_bytes || !std::ranges::all_of(value, fits)) {
      throw invalid("", fmt::format("must have 1 to {} letters, digits, '.', '_' and '-', unlike {}",
                                    most_bytes, quoted(value)));
    }
    target = value;
  };
}

std::map<std::string, Setter> kafka_setters(KafkaSettings& kafka) {
  const auto add_brokers = [&kafka](const std::string& value) {
    kafka.brokers += (kafka.brokers.empty() || value.empty() ? "" : ",") + value;
  };
  const auto set_out_topic = [&kafka](const std::string& value) {
    value == "none" ? kafka.out_topic.clear() : topic_name(kafka.out_topic)(value);
  };
  return {{"kafka.brokers", add_brokers},
          {"kafka.prefix", topic_name(kafka.prefix, 100)},
          {"kafka.out_topic", set_out_topic},
          {"kafka.replicas", whole(kafka.replicas, 1, 9)},
          // The Reader takes these two apart itself.
          {"kafka.properties", {}},
          {"kafka.sources", {}}};
}

std::map<std::string, Setter> source_setters(KafkaSource& source) {
  const auto set_site = [&source](const std::string& value) {
    if (!is_site_name(value)) throw invalid("", fmt::format("must be a site's name, not {}", quoted(value)));
    source.site = value;
  };
  const auto set_type = [&source](const std::string& value) {
    std::string name;
    choice(name, {kItemTypeNames.begin(), kItemTypeNames.end()})(value);
    source.item_type = parse_item_type(name);
  };
  const auto set_signals = [&source](const std::string& value) {
    if (value != "signals")
      throw invalid("", "must be signals, or such as {itemType: product, method: PATCH}");
    source.is_signals = true;
  };
  return {{"kafka.sources.name", topic_name(source.name)},
          {"kafka.sources.topic", topic_name(source.topic)},
          {"kafka.sources.site", set_site},
          {"kafka.sources.mapping", text(source.mapping)},
          {"kafka.sources.target", set_signals},
          {"kafka.sources.target.itemType", set_type},
          {"kafka.sources.target.method", choice(source.method, {"PUT", "PATCH"})}};
}

/// Every key, by its dotted path.
std::map<std::string, Setter> setters(Settings& settings) {
  Limits& limits = settings.limits;
  return {{"data", text(settings.data)},
          {"listen", text(settings.listen)},
          {"log_level", choice(settings.log_level, {"debug", "info", "warn", "error"})},
          {"log_format", choice(settings.log_format, {"auto", "json", "text"})},
          {"tls.cert", text(settings.tls.cert)},
          {"tls.key", text(settings.tls.key)},
          {"metrics.token", text(settings.metrics_token)},
          {"token_age", duration(settings.token_age)},
          {"tombstone_age", duration(settings.engine.tombstone_age)},
          {"guard.max_drop_percent", whole(settings.engine.max_drop_percent, 0, 100)},
          {"browsers.origins", text(settings.browsers.origins)},
          {"browsers.requests_per_second", whole(settings.browsers.requests_per_second, 0, 1'000'000)},
          {"browsers.burst", whole(settings.browsers.burst, 1, 1'000'000)},
          {"browsers.address_header", text(settings.browsers.address_header)},
          {"browsers.daily_bytes_per_address", size(settings.browsers.daily_bytes_per_address)},
          {"browsers.daily_bytes", size(settings.browsers.daily_bytes)},
          {"browsers.shoppers_per_address", whole(settings.browsers.shoppers_per_address, 0, 10'000)},
          {"sockets.token_within", duration(settings.sockets.token_within)},
          {"sockets.ping_every", duration(settings.sockets.ping_every)},
          {"sockets.stalled_after", duration(settings.sockets.stalled_after)},
          {"feeds.keep", duration(settings.feeds.keep)},
          {"feeds.anomaly_percent", whole(settings.feeds.anomaly_percent, 1, 1'000'000)},
          {"audit.entries", whole(settings.audit_entries, 1, 100'000'000)},
          {"limits.search_time", duration(settings.search_time)},
          {"signals.record_searches", flag(settings.signals.record_searches)},
          {"signals.write_every", duration(settings.signals.write_every)},
          {"signals.buffer_bytes", size(settings.signals.buffer_bytes)},
          {"signals.retention", retention(settings.signals.retention)},
          {"signals.catalog_retention", retention(settings.signals.catalog_retention)},
          {"sql.time", duration(settings.sql.time)},
          {"sql.job_time", duration(settings.sql.job_time)},
          {"sql.memory", size(settings.sql.memory)},
          {"sql.spill", size(settings.sql.spill)},
          {"sql.rows", whole(settings.sql.rows, 1, 10'000'000)},
          {"sql.job_rows", whole(settings.sql.job_rows, 1, 1'000'000'000)},
          {"sql.at_once", whole(settings.sql.at_once, 1, 64)},
          {"cluster.role", choice(settings.cluster.role, {"auto", "frontend"})},
          {"cluster.advertise", secret_url(settings.cluster.advertise, "http")},
          {"cluster.ca_file", text(settings.cluster.ca_file)},
          {"cluster.checkpoint_every", duration(settings.cluster.checkpoint_every)},
          {"postgres.url", text(settings.postgres_url)},
          {"log.max_age", duration(settings.log_max_age)},
          {"log.max_bytes", size(settings.log_max_bytes)},
          {"batches.local_age", duration(settings.batches_local_age)},
          {"batches.local_bytes", size(settings.batches_local_bytes)},
          {"checkpoint.after_bytes", size(settings.checkpoint_after_bytes)},
          {"checkpoint.every", duration(settings.checkpoint_every)},
          // A rejected body may be stored as one value, and SQLite's limit on that is 1,000,000,000 bytes.
          {"limits.body_bytes", size(limits.body_bytes, 900)},
          {"limits.record_bytes", size(limits.record_bytes, 128)},
          {"limits.in_flight_bytes", size(limits.in_flight_bytes)},
          {"limits.nesting", whole(limits.nesting, 8, kMaxNesting)},
          {"limits.id_bytes", whole(limits.id_bytes, 1, 65'536)},
          {"limits.properties", whole(limits.properties, 1, 1'000'000)},
          {"limits.regions", whole(limits.regions, 1, 1'000'000)},
          {"limits.connections", whole(limits.connections, 1, 100'000)}};
}

/// Replaces each `${NAME}`. What the environment holds is never read as YAML, or expanded again.
std::string expand(std::string text) {
  for (size_t at = 0; (at = text.find("${", at)) != std::string::npos;) {
    const size_t end = text.find('}', at);
    if (end == std::string::npos) throw invalid("", "has a '${' with no '}'");
    const std::string name = text.substr(at + 2, end - at - 2);
    const char* value = std::getenv(name.c_str());
    if (value == nullptr)
      throw invalid("", fmt::format("reads the variable {}, which is not set", quoted(name)));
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
      : setters_(setters(settings)), source_(source), kafka_(settings.kafka) {
    setters_.merge(kafka_setters(settings.kafka));
    setters_.merge(job_and_alert_setters(settings));
    setters_.merge(storage_setters(settings));
    setters_.merge(opensearch_setters(settings.opensearch));
    setters_.merge(dataflow_setters(settings.dataflows));
  }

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
      } else if (const size_t colon = key.find(':'); colon != std::string::npos) {
        // YAML took the value for a part of the key, and it may be a password.
        const std::string meant = key.substr(0, colon);
        throw fault(mark, meant, fmt::format("{} needs a space after its colon", quoted(meant)));
      } else {
        throw fault(mark, key,
                    fmt::format("unknown key {}; the keys here are {}", quoted(key),
                                fmt::join(keys_in(prefix), ", ")));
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
  Reader(const Reader& whole, std::map<std::string, Setter> setters)
      : setters_(std::move(setters)), source_(whole.source_), kafka_(whole.kafka_) {}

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
    std::map<std::string, Setter> setters;
    for (const auto& entry : properties)
      setters["kafka.properties." + entry.first.Scalar()] = text(kafka_.properties[entry.first.Scalar()]);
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

  std::map<std::string, Setter> setters_;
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
    for (const YAML::Node& document : YAML::LoadAll(yaml)) {
      reader.read_section(document, "");
      note_given(document, "", settings);
      if (document.IsMap() && document["cluster"] && settings.cluster.role.empty())
        settings.cluster.role = "auto";
    }
  } catch (const YAML::Exception& error) {
    throw reader.fault(error.mark, "", error.msg + unseen_cause(yaml));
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
