#include "adapters/cluster/site_runner.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <condition_variable>
#include <fstream>

#include "adapters/disk.hpp"
#include "adapters/sqlite/storage.hpp"

namespace skua::cluster {
namespace {

constexpr Micros kRunnerStep = 100 * kMillisecond;
/// How long a quiet follower takes to notice that it owns the site. Each such wait costs a request to Kafka.
constexpr Micros kFollowStep = 500 * kMillisecond;
constexpr Micros kPauseAfterTrouble = 500 * kMillisecond;
/// Brokers forget a transactional id that was not used for 7 days, and refuse its next transaction.
constexpr Micros kRenewEvery = kHour;
/// Followers get this long to read the records that an erasure makes Kafka drop.
constexpr Micros kGraceForFollowers = kMinute;
constexpr int kIdleStepsBeforeLook = 20;

}  // namespace

bool rest(const std::stop_token& stop, Micros length) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::chrono::microseconds(length), [] { return false; });
  return !stop.stop_requested();
}

std::optional<Origin> origin_in(const std::filesystem::path& folder) {
  std::string text;
  if (!std::getline(std::ifstream(folder / kClusterFile), text)) return std::nullopt;
  return Origin::parse(text);
}

void write_origin(const std::filesystem::path& folder, const Origin& origin) {
  const Descriptor file(folder / kClusterFile, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(origin.text() + "\n");
  file.sync();
  sync_path(folder);
}

SiteRunner::SiteRunner(const Commons& commons, std::string name, Origin origin)
    : commons_(commons),
      name_(std::move(name)),
      origin_(std::move(origin)),
      folder_(commons.sites_folder / name_),
      draft_(commons.sites_folder / (name_ + ".new")) {}

void SiteRunner::start() {
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void SiteRunner::ask_to_stop() {
  set_owned(false);
  thread_.request_stop();
}

void SiteRunner::confirm(const std::string& origin) {
  verdict_ = origin == origin_.text() ? Verdict::Same : Verdict::Other;
}

void SiteRunner::set_owned(bool is_owned) {
  const bool was_owned = is_owned_.exchange(is_owned);
  if (const auto site = copy(); site && was_owned && !is_owned) site->resign();
}

bool SiteRunner::writes() const {
  const auto site = copy();
  return site && site->term() != 0;
}

void SiteRunner::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    try {
      step(stop);
      is_fit_ = true;
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      report(error.what());
      const auto* problem = dynamic_cast<const Problem*>(&error);
      if (problem == nullptr || problem->fault() != Fault::Unavailable) is_fit_ = false;
      if (problem != nullptr && problem->fault() == Fault::Expired && copy()) drop_copy(stop);
      rest(stop, kPauseAfterTrouble);
    }
  }
}

void SiteRunner::step(const std::stop_token& stop) {
  if (!copy()) {
    if (!origin_in(folder_)) make_copy(stop);
    const auto site =
        std::make_shared<SiteCopy>(commons_.service, name_, folder_, origin_, commons_.is_alert);
    commons_.run(name_, std::make_shared<SiteStorage>(site->storage()));
    copy_ = site;
    is_fit_ = true;
  }
  const std::shared_ptr<SiteCopy> site = copy();
  if (was_writer_ && is_owned_ && site->term() != 0) return write();
  if (std::exchange(was_writer_, false)) {
    site->resign();
    site->tell_watcher();
    spdlog::warn("{}: this node is no longer the writer", name_);
  }
  if (verdict_ == Verdict::Unknown) {
    // It throws while Kafka is down, and so that is reported.
    const auto facts = commons_.service.facts();
    const auto fact = facts.find(std::string(kSiteFact) + name_);
    confirm(fact == facts.end() ? "" : fact->second);
  }
  if (verdict_ == Verdict::Other) {
    throw Problem(
        Fault::Conflict, "other_cluster",
        fmt::format("{} is a copy from another cluster, or Kafka has lost its topics", folder_.string()));
  }
  if (is_owned_) {
    site->lead(commons_.address);
    was_writer_ = true;
    spdlog::info("{}: this node is the writer", name_);
    site->tell_watcher();
  } else if (site->log().follow(kFollowStep)) {
    site->tell_watcher();
  }
  // The group matters to a follower only while no other node writes.
  const std::string writer = site->standing().writer;
  report(writer.empty() || writer == commons_.address ? commons_.group_trouble() : "");
}

void SiteRunner::write() {
  std::this_thread::sleep_for(std::chrono::microseconds(kRunnerStep));
  ReplicatedLog& log = copy()->log();
  if (std::abs(system_time() - renewed_at_) >= kRenewEvery) {
    log.renew();
    copy()->signals().renew();
    renewed_at_ = system_time();
  }
  const Sequence last = log.last();
  const bool is_idle = std::exchange(last_seen_, last) == last;
  if (is_idle && ++idle_steps_ < kIdleStepsBeforeLook) return;
  idle_steps_ = 0;
  if (is_idle) log.look_for_rival();
  report("");
}

void SiteRunner::make_copy(const std::stop_token& stop) {
  std::filesystem::remove_all(draft_);
  make_folders(draft_);
  const Micros started = system_time();
  std::optional<Vault::Checkpoint> checkpoint;
  if (commons_.objects) {
    const Vault vault(commons_.objects, name_, origin_);
    checkpoint = vault.latest();
    if (checkpoint) vault.restore(*checkpoint, draft_, [&] { return !stop.stop_requested(); });
  }
  const Vault::Checkpoint start = checkpoint.value_or(Vault::Checkpoint());
  const Problem lacking(
      Fault::Unavailable, "no_checkpoint",
      "Kafka does not have the whole log, and this node finds no checkpoint that it goes on "
      "from: give every node the same storage.url");
  if (!checkpoint && origin_.log_base + origin_.signals_base > 0) throw Problem(lacking);
  if (!start.files.contains(std::string(sqlite::kLogFile)))
    sqlite::open_log(draft_ / sqlite::kLogFile)->trim(start.floor);
  try {
    // Reads are served only from a copy that has reached the present.
    SiteCopy site(commons_.service, name_, draft_, origin_, commons_.is_alert, start.through);
    for (std::optional<Micros> time = 0; (time && *time < started) || site.log().last() < start.through;) {
      if (stop.stop_requested()) throw Problem(Fault::Unavailable, "stopped", "the server is stopping");
      time = site.log().follow(time ? 0 : kRunnerStep);
    }
  } catch (const Problem& problem) {
    if (problem.fault() == Fault::Expired) throw Problem(lacking);
    throw;
  }
  write_origin(draft_, origin_);
  std::filesystem::remove_all(folder_);
  std::filesystem::rename(draft_, folder_);
  sync_path(commons_.sites_folder);
  spdlog::info(
      "{}: copied from {}", name_,
      checkpoint ? fmt::format("the checkpoint at record {}", start.through) : "the start of the log");
}

void SiteRunner::drop_copy(const std::stop_token& stop) {
  // Without a checkpoint to start from, the old copy is the best that this node can have.
  try {
    if (!commons_.objects || !Vault(commons_.objects, name_, origin_).latest()) return;
  } catch (const std::exception& error) {
    return report(error.what());
  }
  const std::weak_ptr<SiteCopy> old = copy_.exchange(nullptr);
  commons_.run(name_, nullptr);
  // Its actors open files by name, so they must have ended before other files take those names.
  for (Micros left = kMinute; left > 0 && !old.expired() && rest(stop, kRunnerStep);) left -= kRunnerStep;
  // In one step, since a folder that had lost only its mark would pass for a single node's.
  std::error_code ignored;
  std::filesystem::remove_all(draft_, ignored);
  std::filesystem::rename(folder_, draft_, ignored);
}

void SiteRunner::report(const std::string& trouble) {
  if (trouble == trouble_) return;
  if (trouble.empty()) spdlog::info("{}: in step with the cluster again", name_);
  if (!trouble.empty()) spdlog::warn("{}: out of step with the cluster: {}", name_, trouble);
  trouble_ = trouble;
  if (const auto site = copy()) site->set_trouble(trouble);
}

void SiteRunner::keep_house(bool may_release) {
  const std::shared_ptr<SiteCopy> site = copy();
  const uint64_t term = site ? site->term() : 0;
  if (term == 0) return;
  const Vault vault(commons_.objects, name_, origin_);
  if (checkpoint_term_ != term) checkpoint_ = vault.latest();
  checkpoint_term_ = term;
  ReplicatedLog& log = site->log();
  if (may_release && checkpoint_) release(*site, *checkpoint_);
  // A copy that reaches further back than the last checkpoint may need records that Kafka has dropped.
  const bool is_due =
      !checkpoint_ || (log.last() > checkpoint_->through && log.trimmed() >= checkpoint_->floor &&
                       std::abs(system_time() - checkpoint_->stored) >= commons_.settings.checkpoint_every);
  if (is_due) {
    vault.store(*site, [&] { return site->term() == term; });
    checkpoint_ = vault.latest();
    spdlog::debug("{}: stored a checkpoint at record {}", name_, checkpoint_->through);
  }
}

void SiteRunner::release(SiteCopy& site, const Vault::Checkpoint& checkpoint) const {
  const bool is_settled = std::abs(system_time() - checkpoint.stored) >=
                          std::min(kGraceForFollowers, commons_.settings.checkpoint_every);
  const Sequence through = std::max(checkpoint.floor, is_settled ? checkpoint.held : 0);
  if (through > origin_.log_base) site.log().release(through);
  if (const Sequence written = site.signals().trimmed(); written > origin_.signals_base)
    site.signals().release(written);
}

}  // namespace skua::cluster
