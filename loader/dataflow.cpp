#include "loader/dataflow.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "config/places.hpp"
#include "core/base/text.hpp"
#include "core/import/plan.hpp"
#include "core/mapping/mapping.hpp"
#include "loader/importer.hpp"
#include "loader/inbox.hpp"
#include "loader/plain_import.hpp"

namespace skua::loader {
namespace {

using namespace dataflows;

/// A file that keeps bringing the server down must not do so for ever.
constexpr uint32_t kMostCrashes = 5;
constexpr Micros kPatience = kMinute;
constexpr Micros kNap = 50 * kMillisecond;
constexpr const char* kStopped = "stopped";

/// Whether the cause lies in the file, so that trying it again would not help.
bool is_files_fault(const Problem& problem) {
  return problem.fault() == Fault::Invalid || problem.fault() == Fault::TooLarge ||
         problem.fault() == Fault::Unsupported;
}

void add_listed(auto& list, auto element) {
  if (list.size() < RunRecord::kMostListed) list.push_back(std::move(element));
}

/// It is also the API and the listener of its imports, so that a stop reaches them.
class Run final : private Api, private Listener {
 public:
  Run(const Host& host, protocol::Site& site, Dataflow flow, std::stop_token stop)
      : host_(host),
        site_(site),
        flow_(std::move(flow)),
        stop_(std::move(stop)),
        settings_(host.live.get().dataflows),
        memory_(*site.storage.notebook, flow_),
        delivery_(memory_.delivery()) {}

  JobResult perform() {
    begin();
    try {
      work();
    } catch (const Problem& problem) {
      const bool is_stopped = problem.code() == kStopped;
      if (!is_stopped) run_.problem = repair_utf8(problem.what());
      end(is_stopped ? RunState::Interrupted : RunState::Failed);
      if (!is_stopped) throw;
      return {run_.summary(), {}, true};
    }
    end(run_.failed_files == 0 && run_.problem.empty() ? RunState::Succeeded : RunState::Failed);
    // With a schedule, a file that goes on changing waits for the next period.
    return {run_.summary(), {}, run_.remaining > (flow_.every == 0 ? 0 : changing_)};
  }

 private:
  JsonDocument send(const Request& request) override {
    for (const Micros until = host_.clock() + kPatience;; sleep_until(host_.clock() + 4 * kNap)) {
      pace();
      const Host::Reply reply = host_.answer(request);
      if (reply.status == 200) return JsonDocument(reply.body);
      if ((reply.status != 429 && reply.status != 503) || host_.clock() > until)
        throw problem_in(reply.status, reply.body);
    }
  }

  void progress(std::string_view /*pass*/, double /*done*/) override { pace(); }

  void note(const std::string& text) override {
    if (std::ranges::find(run_.notes, text) == run_.notes.end()) add_listed(run_.notes, repair_utf8(text));
  }

  void planned(const importing::Plan& plan) override {
    for (const std::string& text : plan.notes) note(text);
    for (const Property* property : plan.additions) note(fmt::format("New property: {}", property->name));
  }

  void sync_began(const std::string& id) override {
    delivery_.sync = id;
    memory_.keep(delivery_);
  }

  void pace() const {
    if (stop_.stop_requested() || host_.registry.stopping)
      throw Problem(Fault::Unavailable, kStopped, "the run was stopped");
  }

  void sleep_until(Micros time) const {
    for (Micros now = 0; (now = host_.clock()) < time; pace())
      std::this_thread::sleep_for(std::chrono::microseconds(std::min(kNap, time - now)));
  }

  void begin() {
    run_.started = host_.clock();
    run_.number = 1;
    for (RunRecord& last : memory_.runs(0, 1)) {
      run_.number = last.number + 1;
      last_ = last;
      if (last.state != RunState::Running) continue;
      last.state = RunState::Interrupted;
      memory_.recount(last);
      memory_.keep(last);
    }
  }

  /// Runs that change nothing would push the others out of the history.
  void end(RunState state) {
    run_.state = state;
    run_.finished = host_.clock();
    const std::optional<Dataflow> now = find_dataflow(*site_.view.get()->settings(), flow_.name);
    if (!now || now->era != flow_.era) return memory_.forget();
    const bool is_news =
        !last_ || !last_->has_ended() || last_->problem != run_.problem || last_->remaining != run_.remaining;
    if (kept_at_ != 0 || run_.deleted > 0 ||
        (is_news && (flow_.every == 0 || !last_ || !run_.problem.empty())))
      memory_.keep(run_);
    if (state == RunState::Interrupted) return;
    if (run_.counts.received > 0) tell_of_rejections();
    if (standing_) tell_of_failures(*standing_);
  }

  void tell_of_rejections() const {
    const Topic topic{alert_kind::kDataflowRejected, flow_.name};
    if (run_.counts.rejected == 0) return host_.registry.alerts.send(protocol::Clear{site_.name, topic});
    const auto first =
        std::ranges::find_if(run_.errors, [](const FileError& error) { return error.line != 0; });
    raise(topic, "has rejected records",
          fmt::format("{} of {} in run {}, which are kept as failed batches.{}", run_.counts.rejected,
                      run_.counts.received, run_.number,
                      first == run_.errors.end() ? ""
                                                 : fmt::format(" The first: {}: line {}: {}", first->file,
                                                               first->line, first->message)));
  }

  void tell_of_failures(const Inbox::Listing& listing) const {
    const Topic topic{alert_kind::kDataflowFailed, flow_.name};
    if (listing.failed > 0) {
      raise(topic, "cannot read a file",
            fmt::format("Files to mend or remove: {}. The first: {}", listing.failed, listing.first_error));
    } else if (flow_.sync && delivery_.state == Delivery::State::Refused) {
      raise(topic, "did not finish its sync", delivery_.refusal);
    } else {
      host_.registry.alerts.send(protocol::Clear{site_.name, topic});
    }
  }

  void raise(const Topic& topic, std::string_view what, const std::string& message) const {
    host_.registry.alerts.send(
        protocol::Raise{site_.name, {topic, fmt::format("the dataflow {} {}", flow_.name, what), message}});
  }

  /// Checked for every file, since a link or the config may have changed.
  Inbox inbox() const {
    const std::string address =
        config::allowed_source(host_.settings, host_.live, site_.name, flow_.source, flow_.is_operators);
    return {host_.registry.open_objects(address), flow_, memory_, [this] { pace(); }};
  }

  bool is_local() const { return flow_.source.starts_with('/') || flow_.source.starts_with("file:"); }

  void work() {
    if (!flow_.mapping.empty()) mapping_ = site_.view.get()->mapping(flow_.mapping);
    standing_ = inbox().list();
    listed_at_ = host_.clock();
    std::vector<Arrival> queue = std::move(standing_->fresh);
    if (flow_.sync) queue = with_rest_of_delivery(std::move(queue));
    sort_by_age(queue);

    const uint64_t most = flow_.files_per_run != 0 ? flow_.files_per_run : settings_.files_per_run;
    run_.remaining = queue.size();
    for (Arrival& file : queue) {
      if (run_.files == most) break;
      const uint64_t concluded = run_.files;
      if (!take(file)) {
        ++changing_;
      } else if (run_.files == concluded) {
        --run_.remaining;
      }
    }
    // Such files are listed again at once, which must not become a busy loop.
    if (changing_ > 0) sleep_until(run_.started + kSecond);
    if (queue.empty() && !is_sync_due()) return;
    standing_ = inbox().list();
    if (is_sync_due() && run_.remaining == 0) finish_delivery();
  }

  /// Opens a delivery if a file has new content. A file that replaces one brings in those that came with
  /// that.
  std::vector<Arrival> with_rest_of_delivery(std::vector<Arrival> fresh) {
    bool has_news = delivery_.state == Delivery::State::Open;
    for (const Arrival& file : fresh) {
      if (has_news) break;
      const bool may_be_same = file.record.state == FileState::Read && file.record.size == file.info.size;
      const std::optional<Copy> copy = may_be_same ? inbox().copy(file) : std::nullopt;
      has_news = !copy || !copy->extends;
    }
    if (!has_news) return fresh;
    if (delivery_.state != Delivery::State::Open) {
      const uint64_t number = delivery_.number + 1;
      delivery_ = {};
      delivery_.state = Delivery::State::Open;
      delivery_.number = number;
    }
    for (const Arrival& file : fresh) {
      if (file.record.delivery != 0 && file.record.delivery != delivery_.number)
        delivery_.renews.insert(file.record.delivery);
    }
    memory_.keep(delivery_);
    if (!delivery_.renews.empty())
      std::ranges::move(inbox().list(delivery_.renews).delivered, std::back_inserter(fresh));
    return fresh;
  }

  bool is_delivering() const { return flow_.sync && delivery_.state == Delivery::State::Open; }
  bool is_sync_due() const {
    return is_delivering() || (flow_.sync && delivery_.state == Delivery::State::Refused &&
                               delivery_.revision != flow_.revision);
  }

  void finish_delivery() {
    // What arrived meanwhile belongs to it.
    run_.remaining = std::ranges::count_if(standing_->fresh, [](const Arrival& file) {
      return file.record.state != FileState::Failed || !file.record.etag.empty();
    });
    if (run_.remaining > 0) return;
    delivery_.state = Delivery::State::Closed;
    try {
      if (!delivery_.sync.empty() || !delivery_.is_whole)
        run_.deleted = finish_sync(*this, target(), {delivery_.sync, 0, delivery_.is_whole}, flow_.force);
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::Conflict) throw;
      if (problem.code() != "sync_finished") {
        delivery_.state = Delivery::State::Refused;
        delivery_.revision = flow_.revision;
        run_.problem = delivery_.refusal = problem.what();
      }
    }
    memory_.keep(delivery_);
  }

  /// Waits until the file has been still for long enough, and deals with it. False if it has changed.
  bool take(Arrival& file) {
    // An object appears whole, but the other parts of a sync may be on their way.
    if (is_local() || flow_.sync)
      sleep_until(std::min(file.info.modified, listed_at_) +
                  (flow_.settle >= 0 ? flow_.settle : settings_.settle));
    FileRecord& record = file.record;
    if (file.info.size > settings_.file_bytes) {
      return give_up(file, {Fault::TooLarge, "file_too_large",
                            fmt::format("it has {} bytes, and dataflows.file_bytes is {}", file.info.size,
                                        settings_.file_bytes)});
    }
    if (record.crashes >= kMostCrashes) {
      return give_up(file, {Fault::Internal, "file_crashed",
                            fmt::format("the server died {} times while it read this file", record.crashes)});
    }
    const Inbox source = inbox();
    std::optional<Copy> copy;
    try {
      copy = source.copy(file);
    } catch (const Problem& problem) {
      if (is_files_fault(problem)) return give_up(file, problem);
      if (!is_local() || problem.code() == kStopped || problem.fault() == Fault::DiskFull) throw;
      // Its permissions may be mended without a change to the file, so every run tries it.
      if (record.state == FileState::Failed && record.etag.empty() && !is_delivering()) return true;
      file.info.etag.clear();
      return give_up(file, problem);
    }
    if (!copy) return false;
    if (record.state == FileState::Read && copy->extends && record.size == file.info.size &&
        !is_delivering()) {
      record.etag = file.info.etag;
      memory_.keep(file.info.key, record);
      return true;
    }
    read(file, *copy);
    return true;
  }

  void read(Arrival& file, const Copy& copy) {
    FileRecord& record = file.record;
    record.state = FileState::Reading;
    record.counts = {};
    record.run = run_.number;
    ++record.crashes;
    memory_.keep(file.info.key, record);
    show_progress();
    try {
      flow_.is_signals ? read_signals(file, copy) : read_items(file, copy);
      record.size = file.info.size;
      record.content = copy.content;
    } catch (const Problem& problem) {
      if (is_files_fault(problem)) return conclude(file, problem.code(), problem.what());
      record.crashes = 0;
      memory_.keep(file.info.key, record);
      if (problem.code() != "unknown_sync") throw;
      // An activation has ended the sync.
      delivery_.is_whole = false;
      delivery_.sync.clear();
      memory_.keep(delivery_);
      throw;
    }
    conclude(file, "incomplete", std::exchange(shortfall_, {}));
  }

  files::ReadOptions reading() const {
    files::ReadOptions options = files::read_options(flow_.options);
    options.mapping = mapping_;
    options.most_bytes = settings_.file_bytes;
    return options;
  }

  Target target() const { return {site_.name, std::string(name_of(flow_.item_type)), {}}; }

  /// The same for each attempt at one reading of a file.
  std::string once(const Arrival& file) const {
    return fmt::format("{} {} {}", flow_.era, file.record.readings, file.info.key);
  }

  void read_signals(Arrival& file, const Copy& copy) {
    Request request{"POST", Site(*this, site_.name).path("signals")};
    if (mapping_) request.query.add("mapping", mapping_->reference());
    request.key = once(file);
    // Unlike an item, a signal that came twice would count twice.
    const PlainOutcome outcome = load_plain(*this, request, {{*copy.path, file.info.key}}, reading(), *this,
                                            copy.extends ? file.record.whole_records : 0);
    file.record.whole_records = outcome.whole_records;
    count(file, outcome.files, outcome.tally);
  }

  void read_items(Arrival& file, const Copy& copy) {
    ImportSpec spec{{{*copy.path, file.info.key}},
                    target(),
                    flow_.options.choices(flow_.item_type),
                    reading(),
                    flow_.writing,
                    flow_.sync};
    spec.waits = run_.remaining == 1;
    spec.keeps_unreadable = true;
    spec.once = once(file);
    OpenSync sync{delivery_.sync, 0, delivery_.is_whole};
    const Outcome outcome = import_files(*this, spec, *this, flow_.sync ? &sync : nullptr);
    if (flow_.sync && !sync.is_whole && std::exchange(delivery_.is_whole, false)) memory_.keep(delivery_);
    if (outcome.stopped_by) throw Problem(*outcome.stopped_by);
    count(file, outcome.files, outcome.tally);
    if (!outcome.failures.empty()) shortfall_ = outcome.failures[0];
  }

  void count(Arrival& file, const std::vector<std::string>& names, const Tally& tally) {
    file.record.counts = static_cast<const Counts&>(tally);
    run_.counts += file.record.counts;
    for (const Rejection& rejection : tally.rejections)
      add_listed(run_.errors, FileError{names[rejection.file], rejection.line, rejection.id, rejection.code,
                                        repair_utf8(rejection.message)});
    for (const std::string& batch : tally.failed_batches) add_listed(run_.failed_batches, batch);
  }

  bool give_up(Arrival& file, const Problem& problem) {
    file.record.counts = {};
    conclude(file, problem.code(), problem.what());
    return true;
  }

  /// Remembers that this version of the file has been dealt with. With an `error`, it failed.
  void conclude(Arrival& file, const std::string& code, const std::string& error) {
    FileRecord& record = file.record;
    record.state = error.empty() ? FileState::Read : FileState::Failed;
    const bool names_file = error.empty() || error.starts_with(file.info.key);
    record.error = repair_utf8(names_file ? error : fmt::format("{}: {}", file.info.key, error));
    record.etag = file.info.etag;
    ++record.readings;
    record.crashes = 0;
    record.revision = flow_.revision;
    record.run = run_.number;
    ++run_.files;
    --run_.remaining;
    if (!error.empty()) {
      ++run_.failed_files;
      add_listed(run_.errors, FileError{repair_utf8(file.info.key), 0, {}, code, record.error});
    }
    if (is_delivering()) {
      record.delivery = delivery_.number;
      if (!error.empty() && std::exchange(delivery_.is_whole, false)) memory_.keep(delivery_);
    }
    // After a kill the counts can be made again from the files' records, but the run's errors cannot.
    if (!error.empty() || record.counts.rejected > 0) kept_at_ = 0;
    show_progress();
    memory_.keep(file.info.key, record);
  }

  void show_progress() {
    if (host_.clock() - kept_at_ < 4 * kNap) return;
    kept_at_ = host_.clock();
    memory_.keep(run_);
  }

  const Host& host_;
  protocol::Site& site_;
  const Dataflow flow_;
  const std::stop_token stop_;
  const config::DataflowSettings& settings_;
  const Memory memory_;
  Delivery delivery_;
  mapping::MappingPtr mapping_;

  RunRecord run_;
  std::optional<RunRecord> last_;
  Micros kept_at_ = 0;
  std::optional<Inbox::Listing> standing_;
  Micros listed_at_ = 0;
  /// Files that were not the same once their turn came.
  uint64_t changing_ = 0;
  /// What the import of the present file left undone.
  std::string shortfall_;
};

}  // namespace

JobResult run_dataflow(const Host& host, protocol::Site& site, std::string_view job,
                       const std::stop_token& stop) {
  std::optional<Dataflow> flow = find_dataflow(*site.view.get()->settings(), job.substr(job.find('.') + 1));
  if (!flow) return {"the dataflow has been removed"};
  return Run(host, site, std::move(*flow), stop).perform();
}

}  // namespace skua::loader
