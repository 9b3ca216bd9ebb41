#include "config/keys.hpp"

#include "core/base/problem.hpp"
#include "core/site/site_view.hpp"

namespace skua::config {
namespace {

Setters job_and_alert_setters(Settings& settings) {
  AlertSettings& alerts = settings.alerts;
  SmtpSettings& smtp = alerts.smtp;
  Setters setters{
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

Setters storage_setters(Settings& settings) {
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

Setters opensearch_setters(OpenSearchSettings& opensearch) {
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

Setters dataflow_setters(DataflowSettings& dataflows) {
  const auto add_source = [&dataflows](const std::string& place) {
    const bool is_place = place.starts_with('/') || place.starts_with("file:///") ||
                          place.starts_with("s3://") || place.starts_with("gs://");
    if (!is_place || (place + "/").find("/{site}/") == std::string::npos) {
      throw invalid(
          "", "takes places that are each one site's own, such as /srv/feeds/{site} or s3://feeds/{site}");
    }
    dataflows.sources.push_back(place);
  };
  return {{"dataflows.sources", add_source},
          {"dataflows.files_per_run", whole(dataflows.files_per_run, 1, 100'000)},
          {"dataflows.settle", duration(dataflows.settle)},
          {"dataflows.file_bytes", size(dataflows.file_bytes)}};
}

Setters kafka_setters(KafkaSettings& kafka) {
  const auto add_brokers = [&kafka](const std::string& value) {
    kafka.brokers += (kafka.brokers.empty() || value.empty() ? "" : ",") + value;
  };
  const auto set_out_topic = [&kafka](const std::string& value) {
    value == "none" ? kafka.out_topic.clear() : topic_name(kafka.out_topic)(value);
  };
  return {{"kafka.brokers", without_login(add_brokers)},
          {"kafka.prefix", topic_name(kafka.prefix, 100)},
          {"kafka.out_topic", set_out_topic},
          {"kafka.replicas", whole(kafka.replicas, 1, 9)},
          // The Reader takes these two apart itself.
          {"kafka.properties", {}},
          {"kafka.sources", {}}};
}

Setters other_setters(Settings& settings) {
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
          {"limits.at_once", whole(settings.at_once, 0, 100'000)},
          {"limits.queue_time", duration(settings.queue_time)},
          {"limits.idle_time", duration(settings.idle_time)},
          {"limits.stall_time", duration(settings.stall_time)},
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
          {"cluster.advertise", without_login(secret_url(settings.cluster.advertise, "http"))},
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

}  // namespace

Setters all_setters(Settings& settings) {
  Setters all = other_setters(settings);
  all.merge(kafka_setters(settings.kafka));
  all.merge(job_and_alert_setters(settings));
  all.merge(storage_setters(settings));
  all.merge(opensearch_setters(settings.opensearch));
  all.merge(dataflow_setters(settings.dataflows));
  return all;
}

Setters source_setters(KafkaSource& source) {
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

}  // namespace skua::config
