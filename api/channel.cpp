#include "api/channel.hpp"

namespace skua::api {
namespace {

using protocol::LiveSnapshotPtr;

constexpr size_t kRunDeltas = 1000;
constexpr size_t kRunBytes = size_t{512} << 10;
constexpr size_t kKeptBytes = size_t{16} << 20;
/// A subscriber with more than this unsent is put out.
constexpr size_t kWindowBytes = size_t{1} << 20;
/// How soon the thread notices that its channel has gone.
constexpr Micros kIdleStep = 100 * kMillisecond;

/// The log has a change a moment before View does. This waits out that moment, but not a snapshot that is
/// stuck.
void await_view(const DeltaStream& stream, Sequence through) {
  constexpr Micros kLook = 200;
  const SiteViewPtr view = stream.site->view.get();
  for (const auto& [number, live] : stream.site->snapshots.all()) {
    const auto found = view->snapshots().find(number);
    const bool is_active = found != view->snapshots().end() && found->second.state == SnapshotState::Active;
    if (stream.snapshot ? number != stream.snapshot : !is_active) continue;
    if (const Sequence applied = live->applied_through; applied < through)
      live->stored.has(applied + 1, kSecond);
    // It is held until an activation that is in the log has been published.
    for (Micros waited = 0; live->held && waited < kSecond; waited += kLook)
      std::this_thread::sleep_for(std::chrono::microseconds(kLook));
  }
}

}  // namespace

std::shared_ptr<const DeltaRun> DeltaStream::read(const DeltaCursor& from) const {
  DeltaQuery query;
  query.from = from;
  query.snapshot = snapshot;
  query.limit = kRunDeltas;
  query.max_bytes = kRunBytes;
  auto run = std::make_shared<const DeltaRun>(log(), *site->names, std::move(query));
  if (!run->empty()) await_view(*this, run->end().sequence - (run->end().entry == 0 ? 1 : 0));
  return run;
}

std::shared_ptr<const Store> DeltaStream::products() const {
  const SiteViewPtr view = site->view.get();
  const Snapshot* active = view->active(SnapshotType::Product);
  const SnapshotNo number = snapshot.value_or(active != nullptr ? active->number : 0);
  const LiveSnapshotPtr live = site->snapshots.find(number).value_or(nullptr);
  if (!live) return nullptr;
  if (live->stored.has(0, 30 * kSecond)) return live->store.get();
  throw Problem(Fault::Unavailable, "loading", "the snapshot is still loading; try again");
}

Channel::Channel(DeltaStream stream)
    : stream_(std::move(stream)),
      broadcast_(stream_.log().last()),
      thread_([this](const std::stop_token& stop) { broadcast(stop); }) {}

Channel::RunPtr Channel::recall(const DeltaCursor& cursor) {
  const std::lock_guard lock(runs_mutex_);
  auto found = runs_.upper_bound(cursor);
  return found != runs_.begin() && cursor < (--found)->second.run->end() ? found->second.run : nullptr;
}

Channel::RunPtr Channel::run_at(const DeltaCursor& cursor) {
  if (RunPtr known = recall(cursor)) return known;
  RunPtr run = stream_.read(cursor);
  if (const std::lock_guard lock(runs_mutex_); runs_.emplace(cursor, Kept{run}).second)
    runs_by_age_.push_back(cursor);
  weigh(run);
  return run;
}

void Channel::weigh(const RunPtr& run) {
  const std::lock_guard lock(runs_mutex_);
  const auto found = runs_.find(run->start());
  if (found == runs_.end() || found->second.run != run) return;
  const size_t bytes = run->bytes();
  runs_bytes_ += bytes - std::exchange(found->second.bytes, bytes);
  for (; runs_bytes_ > kKeptBytes; runs_by_age_.pop_front())
    runs_bytes_ -= runs_.extract(runs_by_age_.front()).mapped().bytes;
}

Channel::Step Channel::step(const RunPtr& run, const Subscriber& subscriber) {
  if (subscriber.filter.empty() && run->is_all_after(subscriber.cursor))
    return {{run, &run->page()}, run->end()};
  DeltaRun::Selection selection{subscriber.cursor};
  const auto products = subscriber.filter.categories.empty() ? nullptr : stream_.products();
  run->select(subscriber.filter, products.get(), kRunDeltas, selection);
  weigh(run);
  return {selection.count == 0 ? nullptr : std::make_shared<const std::string>(selection.page(stream_.log())),
          selection.cursor};
}

SharedText Channel::catch_up(Subscriber& subscriber) {
  RunPtr run = recall(subscriber.cursor);
  if (!run) {
    const std::lock_guard lock(catching_up_);
    run = run_at(subscriber.cursor);
  }
  Step taken = step(run, subscriber);
  subscriber.cursor = taken.next;
  if (taken.page) subscriber.told = taken.next;
  return std::move(taken.page);
}

bool Channel::serve(Subscriber& subscriber, Steps& steps) {
  try {
    while (subscriber.cursor.sequence <= broadcast_) {
      if (subscriber.socket.unsent() > kWindowBytes) return false;
      const Start key{subscriber.cursor, &subscriber.filter};
      auto found = steps.find(key);
      if (found == steps.end()) found = steps.emplace(key, step(run_at(subscriber.cursor), subscriber)).first;
      // Checked after the read, so that no change which follows a revocation gets through.
      const std::string& client = subscriber.client_id;
      if (!client.empty() && !stream_.site->view.get()->clients().contains(client)) return false;
      const auto& [page, next] = found->second;
      subscriber.cursor = next;
      if (!page) continue;
      subscriber.told = next;
      subscriber.socket.push(page);
    }
    return true;
  } catch (const std::exception&) {
    // Its own thread meets the same failure, and tells it.
    return false;
  }
}

void Channel::broadcast(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    if (!stream_.site->logged.has(broadcast_ + 1, kIdleStep)) continue;
    std::unique_lock lock(members_mutex_);
    broadcast_ = stream_.log().last();
    Steps steps;
    std::erase_if(members_, [&](Subscriber* member) {
      if (serve(*member, steps)) return false;
      member->is_joined = false;
      member->socket.wake();
      return true;
    });
    if (members_.empty()) continue;
    const std::future<void> sent = (*members_.begin())->socket.turn_of_all();
    lock.unlock();
    // What is written meanwhile goes into one page, so the cost of a round is paid once however busy the site
    // is.
    sent.wait();
  }
}

Channel::Membership::Membership(Channel& channel, Subscriber& subscriber)
    : channel_(channel), subscriber_(subscriber) {
  const std::lock_guard lock(channel_.members_mutex_);
  Steps steps;
  subscriber_.is_joined = channel_.serve(subscriber_, steps);
  if (subscriber_.is_joined) channel_.members_.insert(&subscriber_);
}

Channel::Membership::~Membership() {
  const std::lock_guard lock(channel_.members_mutex_);
  channel_.members_.erase(&subscriber_);
  subscriber_.is_joined = false;
}

std::shared_ptr<Channel> Channels::open(const DeltaStream& stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(channels_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Channel>& known = channels_[{stream.site.get(), stream.snapshot}];
  std::shared_ptr<Channel> channel = known.lock();
  if (!channel) known = channel = std::make_shared<Channel>(stream);
  return channel;
}

}  // namespace skua::api
