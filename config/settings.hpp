#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "config/defaults.hpp"
#include "config/kafka.hpp"
#include "core/alerts/settings.hpp"
#include "core/engine/settings.hpp"
#include "core/jobs/timing.hpp"

namespace skua::config {

/// For the keys that web pages hold.
struct BrowserSettings {
  std::string origins = "*";
  int64_t requests_per_second = 100;
  int64_t burst = 1000;
  std::string address_header;
  /// What a page's key may store, from one address and from all together.
  size_t daily_bytes_per_address = size_t{64} << 20;
  size_t daily_bytes = size_t{4} << 30;
  /// How many shoppers at one address can teach something about the same item or query. 0 is no limit.
  int64_t shoppers_per_address = 3;
};

/// PEM files. With none, the server speaks plain HTTP.
struct TlsSettings {
  std::string cert;
  std::string key;
};

/// How long a WebSocket's peer may take.
struct SocketSettings {
  Micros token_within = 5 * kSecond;
  Micros ping_every = 20 * kSecond;
  Micros stalled_after = 10 * kSecond;
};

/// Object storage. Empty texts stand for the defaults.
struct StorageSettings {
  std::string url;
  std::string endpoint;
  std::string public_endpoint;
  std::string region;
  std::string access_key_id;
  std::string secret_access_key;
  std::string session_token;
  std::string ca_file;
  std::string encryption = "default";
  std::string kms_key;
  size_t part_bytes = size_t{8} << 20;
  Micros timeout = 30 * kSecond;
  uint32_t retries = 3;
  /// How long a signed URL lasts.
  Micros url_age = kHour;
};

struct OpenSearchSettings {
  /// Empty for no OpenSearch sink. It may hold a password.
  std::string url;
  std::string username;
  std::string password;
  std::string api_key;
  std::string ca_file;
  std::string cert_file;
  std::string key_file;
  /// Of every index and alias.
  std::string prefix = "skua";
  /// The most that an index maps.
  size_t fields = 1000;
  size_t bulk_bytes = size_t{4} << 20;
  Micros timeout = kMinute;
};

/// The limits of each process that runs SQL over signals.
struct SqlSettings {
  Micros time = 20 * kSecond;
  Micros job_time = 10 * kMinute;
  size_t memory = size_t{1536} << 20;
  size_t spill = size_t{16} << 30;
  size_t rows = 100'000;
  size_t job_rows = 10'000'000;
  size_t at_once = 2;
};

struct SignalSettings {
  bool record_searches = true;
  Micros write_every = 5 * kSecond;
  /// Of the log that holds signals until they are written.
  size_t buffer_bytes = size_t{4} << 30;
  /// How long rows are kept. 0 is for ever.
  Micros retention = 0;
  Micros catalog_retention = 0;
};

struct DataflowSettings {
  /// Where a site's own administrators may have a dataflow read. Each has `{site}` as one of its parts.
  std::vector<std::string> sources;
  size_t files_per_run = 1500;
  /// How long a file must have stayed as it is.
  Micros settle = 5 * kSecond;
  /// The most that one file may have, and may expand to.
  size_t file_bytes = size_t{16} << 30;
};

struct FeedSettings {
  /// How long deltas stay.
  Micros keep = 7 * kDay;
  int64_t anomaly_percent = 20;
};

struct ClusterSettings {
  /// `auto` or `frontend`. Empty for a server that is in no cluster.
  std::string role;
  /// Where the other nodes reach this one. Empty for the address that it listens on.
  std::string advertise;
  std::string ca_file;
  Micros checkpoint_every = 10 * kMinute;
};

/// The server's settings, with their defaults. skua.example.yaml says what each means.
struct Settings {
  /// Empty for default_data_folder().
  std::filesystem::path data;
  std::string listen{kDefaultListen};
  TlsSettings tls;
  std::string log_level = "info";
  std::string log_format = "auto";
  /// Reads /metrics, and nothing else. Empty if there is none.
  std::string metrics_token;
  Limits limits;
  EngineSettings engine;
  BrowserSettings browsers;
  AlertSettings alerts;
  JobTimings jobs = default_job_timings();
  SocketSettings sockets;
  FeedSettings feeds;
  SignalSettings signals;
  SqlSettings sql;
  DataflowSettings dataflows;
  StorageSettings storage;
  KafkaSettings kafka;
  ClusterSettings cluster;
  /// Where clients reach the server. Empty to go by each request's Host.
  std::string public_url;
  size_t audit_entries = 100'000;
  /// Empty for no Postgres sink. It may hold a password.
  std::string postgres_url;
  OpenSearchSettings opensearch;
  Micros search_time = 5 * kSecond;
  /// How many searches and pages run at once, and as many batches. 0 goes by the cores.
  size_t at_once = 0;
  Micros queue_time = kSecond;
  Micros idle_time = 2 * kMinute;
  Micros stall_time = 30 * kSecond;
  Micros token_age = kHour;
  Micros log_max_age = 7 * kDay;
  size_t log_max_bytes = size_t{1} << 30;
  /// Failed records move to object storage at this age, or once a site has more than this on disk.
  Micros batches_local_age = kDay;
  size_t batches_local_bytes = size_t{4} << 30;
  size_t checkpoint_after_bytes = size_t{256} << 20;
  Micros checkpoint_every = 5 * kSecond;
  /// Each key that the file has, with its value as it is written there.
  std::map<std::string, std::string> given;
};

/// Reads a length of time such as 90m. Throws a Problem (Invalid) that names `field`.
Micros parse_duration(const std::string& text, std::string_view field);

/// Reads YAML. Throws a Problem (Invalid) that names `source`, the line and the key at fault.
Settings parse_settings(const std::string& yaml, std::string_view source);
Settings load_settings(const std::filesystem::path& file);

}  // namespace skua::config
