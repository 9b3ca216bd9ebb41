#pragma once

#include <deque>
#include <thread>

#include "api/socket.hpp"
#include "core/site/delta_run.hpp"
#include "protocol/site.hpp"

namespace skua::api {

/// A site's stream of deltas, or one snapshot's, in one run of the site.
struct DeltaStream {
  protocol::SitePtr site;
  std::optional<SnapshotNo> snapshot;

  Log& log() const { return *site->storage.log; }
  /// The next run. It waits until View has those changes too.
  std::shared_ptr<const DeltaRun> read(const DeltaCursor& from) const;
  /// The store that says which categories its products are in. nullptr if none is in memory.
  std::shared_ptr<const Store> products() const;
};

struct Subscriber {
  Socket& socket;
  /// Empty for the server's admin token.
  std::string client_id;
  DeltaFilter filter;
  /// How far the stream has been looked at for it, and how far it has been told so.
  DeltaCursor cursor;
  std::optional<DeltaCursor> told = {};
  /// While this is set, the two cursors are the channel's.
  std::atomic<bool> is_joined = false;
};

/// Reads a stream once for all of its subscribers. One thread pushes each new page to those that have joined.
/// One that cannot keep up is put out, and goes on at its own pace on its own thread. Thread-safe.
class Channel {
 public:
  explicit Channel(DeltaStream stream);

  const DeltaStream& stream() const { return stream_; }

  /// For one that has not joined: moves its cursor on, and gives the page to send, or nullptr.
  SharedText catch_up(Subscriber& subscriber);

  /// Keeps a subscriber joined for as long as it lasts. If it is put out sooner, its socket is woken.
  class Membership {
   public:
    Membership(Channel& channel, Subscriber& subscriber);
    Membership(const Membership&) = delete;
    Membership& operator=(const Membership&) = delete;
    ~Membership();

   private:
    Channel& channel_;
    Subscriber& subscriber_;
  };

 private:
  using RunPtr = std::shared_ptr<const DeltaRun>;
  /// What is sent to those with one filter, from one cursor.
  struct Step {
    SharedText page;
    DeltaCursor next;
  };
  struct Start {
    DeltaCursor cursor;
    const DeltaFilter* filter;
    bool operator<(const Start& other) const {
      return std::tie(cursor, *filter) < std::tie(other.cursor, *other.filter);
    }
  };
  using Steps = std::map<Start, Step>;

  struct Kept {
    RunPtr run;
    /// Its part of `runs_bytes_`.
    size_t bytes = 0;
  };

  RunPtr recall(const DeltaCursor& cursor);
  RunPtr run_at(const DeltaCursor& cursor);
  /// Counts what a kept run holds now, and forgets the oldest if that is too much.
  void weigh(const RunPtr& run);
  Step step(const RunPtr& run, const Subscriber& subscriber);
  /// Sends it all that has been broadcast. False if it must leave.
  bool serve(Subscriber& subscriber, Steps& steps);
  void broadcast(const std::stop_token& stop);

  const DeltaStream stream_;

  /// The runs that were read last, by where they start.
  std::mutex runs_mutex_;
  std::map<DeltaCursor, Kept> runs_;
  std::deque<DeltaCursor> runs_by_age_;
  size_t runs_bytes_ = 0;
  /// Those who are behind read the log one at a time, so that they share runs and leave a core for the rest.
  std::mutex catching_up_;

  std::mutex members_mutex_;
  std::set<Subscriber*> members_;
  Sequence broadcast_;
  std::jthread thread_;
};

/// The channels that have subscribers. Thread-safe.
class Channels {
 public:
  std::shared_ptr<Channel> open(const DeltaStream& stream);

 private:
  std::mutex mutex_;
  std::map<std::pair<const protocol::Site*, std::optional<SnapshotNo>>, std::weak_ptr<Channel>> channels_;
};

}  // namespace skua::api
