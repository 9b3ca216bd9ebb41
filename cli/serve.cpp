#include "cli/serve.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "actors/actors.hpp"
#include "actors/feeds.hpp"
#include "actors/jobs.hpp"
#include "actors/learning.hpp"
#include "actors/signals.hpp"
#include "adapters/backup/archive.hpp"
#include "adapters/cluster/joining.hpp"
#include "adapters/data_folder.hpp"
#include "adapters/ephemeral_folder.hpp"
#include "adapters/kafka/topics.hpp"
#include "adapters/lake/lake.hpp"
#include "adapters/learning/analyst.hpp"
#include "adapters/notify/notify.hpp"
#include "adapters/objects/open.hpp"
#include "adapters/open_files.hpp"
#include "adapters/opensearch/mirror.hpp"
#include "adapters/postgres/mirror.hpp"
#include "adapters/sqlite/audit_log.hpp"
#include "api/audit.hpp"
#include "api/channel.hpp"
#include "api/cluster.hpp"
#include "api/console.hpp"
#include "api/logs.hpp"
#include "api/operations.hpp"
#include "api/replayer.hpp"
#include "api/router.hpp"
#include "api/server.hpp"
#include "api/session.hpp"
#include "api/tls.hpp"
#include "cli/node.hpp"
#include "cli/terminal.hpp"
#include "core/dataflows/dataflow.hpp"
#include "loader/dataflow.hpp"
#include "loader/upload.hpp"

// jemalloc reads this. Left alone, it keeps what a bulk load freed until the same thread allocates again.
extern "C" {
const char* malloc_conf = "background_thread:true,dirty_decay_ms:1000,percpu_arena:percpu";
}

namespace skua::cli {
namespace {

constexpr std::string_view kAuditFile = "audit.db";

config::Settings read_settings(const ServeOptions& options) {
  config::Settings settings =
      options.config_file ? config::load_settings(*options.config_file) : config::Settings();
  if (options.is_ephemeral && !settings.data.empty())
    throw invalid("data",
                  "--ephemeral keeps no data, but the config sets 'data', as a lasting server's does");
  if (options.is_ephemeral && !settings.cluster.role.empty())
    throw invalid("cluster", "an ephemeral server cannot join a cluster, whose log would outlast it");
  if (options.is_ephemeral && !settings.given.contains("listen")) settings.listen = "127.0.0.1:0";
  if (options.listen) settings.listen = *options.listen;
  if (options.data_folder) settings.data = *options.data_folder;
  if (settings.data.empty()) settings.data = config::default_data_folder();
  return settings;
}

/// Call it before any thread starts. Returns the signals that the server acts on, which every thread then
/// blocks.
sigset_t prepare_process() {
  umask(S_IRWXG | S_IRWXO);
  // A broken pipe and a file past its size limit are errors to report, not reasons to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

/// Before the server starts, so that a file that cannot be read stops it.
std::map<std::string, SiteStorage> open_sites(const DataFolder& folder) {
  cluster::refuse_cluster_folder(folder);
  std::map<std::string, SiteStorage> sites;
  for (const std::string& name : folder.sites()) sites[name] = folder.open_site(name);
  if (const std::string name(kDefaultSite); !sites.contains(name)) sites[name] = folder.open_site(name);
  return sites;
}

std::string given_admin_token() {
  const char* given = std::getenv("SKUA_ADMIN_TOKEN");
  return given != nullptr ? given : "";
}

/// Call it once the environment has its object storage and its mirrors.
std::unique_ptr<cluster::Member> become_node(actors::Environment& environment, const DataFolder& folder,
                                             const std::shared_ptr<duckdb::Workshop>& workshop) {
  std::vector<std::string_view> secrets{config::kSigningKeyFile};
  if (given_admin_token().empty()) secrets.push_back(config::kTokenFile);
  auto node = join_cluster(
      environment.settings, folder, secrets, environment.registry,
      [workshop](ObjectStorePtr objects) { return lake::lakes_in(std::move(objects), workshop); });
  for (auto& [name, connect] : environment.mirrors) connect = for_writer_only(*node, connect);
  return node;
}

std::string admin_token(const DataFolder& folder) {
  if (std::string given = given_admin_token(); !given.empty()) return given;
  spdlog::info("the admin token is in {}", (folder.path() / config::kTokenFile).string());
  return folder.secret(config::kTokenFile);
}

/// A dataflow writes through the API, so it meets the limits, the drain and the audit log that an import
/// does.
void add_dataflows(actors::Environment& environment, const api::Router& router, const std::string& token) {
  const auto answer = [&router, token](const loader::Request& asked) {
    api::InnerRequest request({.via = dataflows::kJobKind,
                               .token = token,
                               .method = std::string(asked.method),
                               .target = asked.target(),
                               .idempotency_key = asked.key,
                               .body = std::string(asked.body)});
    api::Response response = router.handle(request);
    return loader::Host::Reply{response.status, std::move(response.body)};
  };
  const loader::Host host{environment.settings, environment.live, environment.clock, environment.registry,
                          answer};
  environment.site_jobs[dataflows::kJobKind] = [host](actors::Self&, const actors::JobCall& call) {
    call.reply(loader::run_dataflow(host, *call.site, call.name, call.stop));
  };
}

std::shared_ptr<api::Operations> operations_on(const DataFolder& folder,
                                               const actors::Environment& environment) {
  auto operations = std::make_shared<api::Operations>();
  operations->disk = [&] {
    const std::filesystem::space_info space = std::filesystem::space(folder.path());
    api::DiskUse use{space.capacity, space.available, {}};
    for (const std::string& site : folder.sites()) use.sites[site] = folder.site_bytes(site);
    return use;
  };
  operations->back_up = [&] {
    return backup::pack(backup::capture(folder.path(), *environment.registry.objects, environment.clock));
  };
  return operations;
}

/// Reads the config file again, and the certificate's files even if their names are the same.
config::Reloaded reload_settings(const ServeOptions& options, config::LiveSettings& live,
                                 api::Certificate* certificate, const DataFolder& folder) {
  if (!options.config_file)
    throw Problem(Fault::Conflict, "no_config", "the server was started without --config");
  config::Settings fresh = read_settings(options);
  if (fresh.tls.cert.empty() != (certificate == nullptr))
    throw invalid("tls", "turning TLS on or off needs a restart");
  if (certificate != nullptr) {
    certificate->replace(fresh.tls);
    folder.write(config::kPublicKeyFile, certificate->public_key());
  }
  return live.replace(std::move(fresh));
}

/// Tells a harness where the server is, once it is healthy.
void announce(const api::Router& router, const std::string& url, const std::string& token) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (api::InnerRequest health({.via = "start", .method = "GET", .target = "/health"});
       router.handle(health).status != 200; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    if (std::chrono::steady_clock::now() > deadline)
      throw Problem(Fault::Unavailable, "starting", "the server did not become healthy");
  }
  JsonWriter out;
  print_line(out.begin_object()
                 .member("url", url)
                 .member("token", token)
                 .member("pid", getpid())
                 .end_object()
                 .take());
  std::fflush(stdout);
}

}  // namespace

void serve(const ServeOptions& options) {
  const config::Settings settings = read_settings(options);
  const sigset_t signals = prepare_process();
  api::start_logging(settings.log_format);
  spdlog::set_level(spdlog::level::from_str(settings.log_level));

  const auto certificate =
      settings.tls.cert.empty() ? nullptr : std::make_unique<api::Certificate>(settings.tls);
  const auto ephemeral = options.is_ephemeral ? std::make_unique<EphemeralFolder>() : nullptr;
  const DataFolder folder(ephemeral ? ephemeral->path() : settings.data);
  if (certificate) folder.write(config::kPublicKeyFile, certificate->public_key());
  const std::filesystem::path address_file = folder.path() / config::kAddressFile;
  std::filesystem::remove(address_file);
  const bool is_node = !settings.cluster.role.empty();
  std::map<std::string, SiteStorage> sites;
  if (!is_node) sites = open_sites(folder);
  for (const config::KafkaSource& source : settings.kafka.sources) {
    if (!is_node && !sites.contains(source.site))
      spdlog::warn("the source {} waits until there is a site {}", source.name, source.site);
  }

  api::ShiftedClock clock;
  actors::Environment environment{settings, [&] { return clock.now(); },
                                  [&](const std::string& name) {
                                    check_room_for_site(settings, folder.sites().size());
                                    return folder.open_site(name);
                                  }};
  environment.jobs = actors::standard_jobs();
  actors::add_feed_jobs(environment.jobs);
  const objects::Stores stores = objects::open_stores(settings.storage, folder.path(),
                                                      [&] { return environment.registry.stopping.load(); });
  environment.registry.objects = stores.own;
  environment.registry.open_objects = stores.open;
  environment.registry.analyst = learning::open_analyst(folder.path(), settings.sql);
  actors::add_learning_jobs(environment);
  const auto workshop = std::make_shared<duckdb::Workshop>(stores.own);
  environment.registry.parquet = workshop;
  environment.registry.lakes = lake::lakes_in(stores.own, workshop);
  environment.jobs[kSignalsCompact] = actors::compact_signals;
  environment.notifier = make_notifier();
  environment.free_bytes = [&] { return folder.free_bytes(); };
  std::unique_ptr<AuditLog> audit = sqlite::open_audit_log(folder.path() / kAuditFile);
  if (is_node) audit = audit_in_cluster(std::move(audit), environment.registry);
  const auto reload = [&] { return reload_settings(options, environment.live, certificate.get(), folder); };
  if (!settings.postgres_url.empty())
    environment.mirrors["postgres"] = postgres::mirror_at(settings.postgres_url);
  if (!settings.kafka.brokers.empty()) environment.registry.topics = kafka::open_topics(settings.kafka);
  if (!settings.opensearch.url.empty())
    environment.mirrors["opensearch"] = opensearch::mirror_at(settings.opensearch, is_node);
  const auto node = is_node ? become_node(environment, folder, workshop) : nullptr;
  api::Service service{settings,
                       environment.live,
                       environment.clock,
                       environment.registry,
                       admin_token(folder),
                       folder.secret(config::kSigningKeyFile),
                       *audit,
                       reload,
                       std::make_shared<api::Channels>()};
  service.console = std::make_shared<api::Console>(loader::import_upload);
  service.operations = operations_on(folder, environment);
  if (ephemeral) service.operations->clock = &clock;
  environment.admit_write = [&] { return std::make_shared<api::WriteGate::Pass>(service.gate); };
  const api::Router router(service);
  add_dataflows(environment, router, service.admin_token);
  environment.site_jobs[kReplayJob] = [&](actors::Self& /*self*/, const actors::JobCall& call) {
    call.reply(api::run_replays(router, service, call.site, call.stop));
  };
  const actors::Tree tree(environment, actors::supervisor_actor(environment.registry, std::move(sites)));
  const api::Server server(settings.listen, settings.limits.connections, environment.live, certificate.get(),
                           [&](api::Request& request) { return router.handle(request); });
  if (node) node->start(settings.cluster.advertise.empty() ? server.url() : settings.cluster.advertise);
  const auto relay =
      node ? std::jthread(std::bind_front(api::relay_between_nodes, std::cref(service))) : std::jthread();
  folder.write(config::kAddressFile, server.url() + "\n");
  spdlog::info("Skua {} is listening on {}, with its data in {}", SKUA_VERSION, server.url(),
               folder.path().string());
  if (ephemeral) announce(router, server.url(), service.admin_token);
  const std::jthread storage_check([&] { objects::warn_if_unusable(*stores.own); });

  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
    api::InnerRequest request({.via = api::kViaSignal,
                               .token = service.admin_token,
                               .method = "POST",
                               .target = "/control/v1/reload"});
    router.handle(request);
  }
  spdlog::info("stopping");
  environment.registry.stopping = true;
  environment.registry.roster.end_pauses();
  std::filesystem::remove(address_file);
}

}  // namespace skua::cli
