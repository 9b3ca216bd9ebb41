#pragma once

#include "core/ports/mirror.hpp"
#include "core/site/backlog.hpp"
#include "protocol/messages.hpp"

// The messages that take changes from a snapshot to its sinks, and an operator's to a sink.

namespace skua::protocol {

inline constexpr std::string_view kFindSink = "find";

// A snapshot's delta actor keeps a backlog for each sink. Sinks pull, so a slow one only falls behind.

/// Records up to `sequence` are in the store, and the last of them changed these items.
struct Changed {
  Sequence sequence = 0;
  ItemType type = ItemType::Product;
  std::vector<ItemNo> numbers;
};
/// Answers, once there are any, with items whose current state the sink must take from the store.
struct Pull {
  /// Next: the part before has landed. Again: it may not have. Everything: the sink has nothing.
  enum class Want : uint8_t { Next, Again, Everything };

  std::string sink;
  Want want = Want::Next;
  size_t most_items = 0;
  Reply<Backlog::Part> reply = {};
};
using DeltaActor = Interface<Changed, Pull>;

// A site's sinks actor runs its mirrors, and takes the operator's messages for every sink. It never blocks.
// Each fails with NotFound if the site has no sink of that name.

/// The sink starts no further write until it is resumed, or the site restarts.
struct PauseSink {
  std::string sink;
  Reply<Done> reply = {};
};
struct ResumeSink {
  std::string sink;
  Reply<Done> reply = {};
};
/// Ends the sink's actors, even in a call that hangs. They start again from what is durable.
struct RestartSink {
  std::string sink;
  Reply<Done> reply = {};
};
/// Compares the sink with the store. Changes on their way to it are no difference, unless it is paused.
struct VerifySink {
  std::string sink;
  Reply<Findings> reply = {};
};
/// The same, and answers once it has mended what it found.
struct ResyncSink {
  std::string sink;
  Reply<Findings> reply = {};
};
struct ListSetAside {
  std::string sink;
  uint64_t first = 0;
  size_t count = 0;
  Reply<std::vector<SetAside>> reply = {};
};
/// Reconsider says that the site's documents, its delta actors or a sink's pause have changed.
using SinksActor =
    Interface<Reconsider, PauseSink, ResumeSink, RestartSink, VerifySink, ResyncSink, ListSetAside>;

/// Find has one for each snapshot, and a mirror one for the site.
using SinkActor = Interface<Reconsider, VerifySink, ResyncSink, ListSetAside>;

/// One run of a snapshot's delta actor. Its backlogs hold every change that the store got after it was made.
struct Feed {
  std::shared_ptr<const Store> store;
  Address<DeltaActor> delta;
  Address<SinkActor> find;
  std::string find_actor;
};

inline Problem sink_is_paused(std::string_view sink) {
  return {Fault::Conflict, "paused", "the sink " + std::string(sink) + " is paused; resume it first"};
}

}  // namespace skua::protocol
