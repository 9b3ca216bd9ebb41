#include <spdlog/spdlog.h>

#include "actors/topics.hpp"
#include "core/batches/replay.hpp"
#include "core/site/deltas.hpp"
#include "core/sources/delivery.hpp"
#include "protocol/signal_intake.hpp"
#include "protocol/sources.hpp"

namespace skua::actors {
namespace {

/// Writes a topic's messages a batch at a time. Each batch is one log record, which also holds the offsets
/// after it, so what the log has is never read again and what it lacks always is.
class TopicSource final : public WorkerActor {
 public:
  TopicSource(Self& self, SitePtr site, config::KafkaSource source)
      : self_(self),
        environment_(self.environment()),
        site_(std::move(site)),
        source_(std::move(source)),
        status_{source_.topic} {
    self_.soon([this] { look(); });
  }

  void on(Perform message) override { message.work(self_); }

 private:
  /// How long it waits for messages before it looks whether it should end.
  static constexpr Micros kPatience = 200 * kMillisecond;
  /// A gap is over at once, but must stay on show until its alert has been sent.
  static constexpr Micros kGapShownFor = 10 * kMinute;

  std::string key() const { return fmt::format("kafka {} {}", source_.name, source_.topic); }
  Topic stalled() const { return {"source_stalled", source_.name}; }
  Topic gap() const { return {"source_gap", source_.name}; }
  const Address<AlertsActor>& alerts() const { return environment_.registry.alerts; }

  void look() {
    if (environment_.registry.stopping) return;
    try {
      step();
      if (!std::exchange(status_.error, {}).empty()) spdlog::info("{} goes on", self_.name());
      if (std::exchange(may_be_stalled_, false)) alerts().send(Clear{site_->name, stalled()});
      self_.soon([this] { look(); });
    } catch (const Problem& problem) {
      const bool is_passing = problem.code() == kSuperseded || problem.code() == "loading";
      if (!is_passing) report(problem);
      self_.after(is_passing ? kPatience / 4 : kSecond, [this] { look(); });
    }
    if (gap_at_ != 0 && std::abs(self_.now() - gap_at_) >= kGapShownFor) {
      gap_at_ = 0;
      alerts().send(Clear{site_->name, gap()});
    }
    site_->sources.put(source_.name, std::make_shared<SourceStatus>(status_));
  }

  void report(const Problem& problem) {
    if (status_.error.empty()) status_.waiting_since = self_.now();
    if (status_.error.empty()) spdlog::warn("{} waits: {}", self_.name(), problem.what());
    status_.error = problem.what();
    if (problem.code() == "draining" ||
        self_.now() - status_.waiting_since < environment_.live.get().alerts.down_after)
      return;
    may_be_stalled_ = true;
    alerts().send(Raise{
        site_->name, {stalled(), fmt::format("the source {} takes nothing", source_.name), problem.what()}});
  }

  void step() {
    if (!delivery_) read();
    if (!delivery_) return;
    // What goes wrong before the write leaves the messages waiting here.
    const std::shared_ptr<void> admission = environment_.admit_write();
    const SiteViewPtr view = site_->view.get();
    const mapping::MappingPtr mapping = source_.mapping.empty() ? nullptr : view->mapping(source_.mapping);
    const Offsets after = delivery_->advance(status_.offsets);
    BatchInfo batch;
    batch.id = site_->ticks.take();
    batch.arrived = self_.now();
    batch.client = "kafka:" + source_.name;
    if (mapping) batch.mapping = mapping->reference();
    batch.source = key();
    batch.source_position = encode(TopicPosition{after, mark_});
    const Tick id = batch.id;
    const Counts counts = source_.is_signals ? write_signals(std::move(batch), mapping)
                                             : write_items(std::move(batch), mapping, *view);
    status_.counts += counts;
    status_.offsets = after;
    spdlog::log(counts.rejected > 0 ? spdlog::level::info : spdlog::level::debug,
                "{} stored the batch {}: {} received, {} rejected", self_.name(),
                tracking_id(*site_->storage.log, id), counts.received, counts.rejected);
  }

  std::unique_ptr<TopicReader> open_at(const TopicPosition& position) {
    status_.offsets = position.offsets;
    return environment_.registry.topics->reader(source_.topic, position);
  }

  void read() {
    std::unique_ptr<TopicReader> reader = std::move(reader_);
    if (!reader) {
      // A write whose answer was lost may still be on its way.
      site_->log.ask(Append());
      const std::string stored = site_->storage.ledger->position_of(key());
      reader = open_at(stored.empty() ? TopicPosition() : decode<TopicPosition>(stored));
    }
    const TopicReader::Batch batch = reader->read(Slice::kMaxRecords, Slice::kMaxBytes, kPatience);
    reader_ = batch.is_replaced ? open_at({}) : std::move(reader);
    mark_ = batch.mark;
    status_.behind = batch.behind;
    if (!batch.messages.empty()) delivery_.emplace(batch.messages, environment_.live.get().limits);
    if (batch.gap.empty()) return;
    gap_at_ = self_.now();
    spdlog::warn("{}: {}", self_.name(), batch.gap);
    alerts().send(Raise{site_->name,
                        {gap(), fmt::format("the source {} may have missed messages", source_.name),
                         batch.gap + ", and is read from its oldest message. Send what was lost again."}});
  }

  /// If the write fails, only the log knows whether it has the batch, so reading starts afresh from there.
  auto commit(const auto& write) {
    std::unique_ptr<TopicReader> reader = std::move(reader_);
    delivery_.reset();
    auto result = write();
    reader_ = std::move(reader);
    return result;
  }

  LiveSnapshotPtr loaded(const Snapshot& snapshot) const {
    const LiveSnapshotPtr live = site_->snapshots.find(snapshot.number).value_or(nullptr);
    if (live && live->stored.has(0, kPatience)) return live;
    throw Problem(Fault::Unavailable, "loading", "the catalog is still loading");
  }

  Counts write_items(BatchInfo batch, const mapping::MappingPtr& mapping, const SiteView& view) {
    const Snapshot& snapshot = view.holder(source_.item_type, std::nullopt);
    const Snapshot* places = view.active(SnapshotType::Place);
    const LiveSnapshotPtr live = loaded(snapshot);
    const auto slice = std::make_shared<Slice>();
    slice->batch = std::move(batch);
    slice->batch.method = source_.method == "PATCH" ? Method::Patch : Method::Put;
    slice->batch.live = true;
    slice->rules = {slice->batch.method,
                    view.collection(snapshot.collections[source_.item_type]).schema,
                    places != nullptr ? loaded(*places)->store.get()->regions() : std::make_shared<Regions>(),
                    {},
                    environment_.live.get().limits,
                    mapping,
                    slice->batch.arrived};
    delivery_->fill(*slice, *live->store.get());
    slice->parsed_after = self_.now() - slice->batch.arrived;
    return commit([&] { return live->actor.ask(Write{slice}).receipt.counts; });
  }

  /// Signals have a log of their own, so a kill may come between their append and that of the offsets. Each
  /// has an id, at worst one made of its offset and time, so the second time it adds nothing.
  Counts write_signals(BatchInfo batch, const mapping::MappingPtr& mapping) {
    const SignalBatch signals{.mapping = mapping,
                              .arrived = batch.arrived,
                              .retry_key = key(),
                              .limits = environment_.live.get().limits};
    SignalsTaken taken = take_signals(*site_, signals, delivery_->signals());
    delivery_->renumber(taken.rejections);
    WriteHead head;
    head.batch = std::move(batch);
    head.batch.is_signals = true;
    head.first_tick = head.batch.id;
    head.counts = taken.counts;
    head.rejections = std::move(taken.rejections);
    commit([&] {
      return site_->log.ask(Append{{ledger_record(RecordKind::Outcome, head, head.batch.arrived)}});
    });
    site_->intake.add(head, Intake::Of::Signals);
    return head.counts;
  }

  Self& self_;
  Environment& environment_;
  SitePtr site_;
  config::KafkaSource source_;
  SourceStatus status_;
  std::unique_ptr<TopicReader> reader_;
  /// Read, and not yet written.
  std::optional<Delivery> delivery_;
  TopicMark mark_;
  /// An alert may stand from before a restart.
  bool may_be_stalled_ = true;
  Micros gap_at_ = self_.now();
};

}  // namespace

void start_sources(Self& self, const SitePtr& site) {
  for (const config::KafkaSource& source : self.environment().settings.kafka.sources) {
    if (source.site != site->name || !self.environment().registry.topics) continue;
    site->sources.put(source.name, std::make_shared<SourceStatus>(SourceStatus{source.topic}));
    self.supervise<WorkerActor>(
        {site->name + "/sources/" + source.name, Thread::Own, OnCrash::KeepTrying}, {},
        [site, source](Self& child) { return std::make_unique<TopicSource>(child, site, source); });
  }
}

}  // namespace skua::actors
