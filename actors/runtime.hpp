#pragma once

#include <stop_token>

#include "config/live.hpp"
#include "core/ports/notifier.hpp"
#include "protocol/site.hpp"

namespace caf {
class actor_system;
}

// Runs each actor as a typed CAF actor, under a supervisor. CAF itself stays in runtime.cpp.

namespace skua::actors {

using namespace protocol;

class Self;

/// One run of a job.
struct JobCall {
  SitePtr site;
  /// What its last successful run left.
  std::string memo;
  Reply<JobResult> reply;
  std::string name = {};
  /// A long run looks at it between steps: the server stops, or the job was changed or removed.
  std::stop_token stop = {};
};

/// By name. Each runs in a worker of its own, where it may block, and ends by answering or by throwing.
using Jobs = std::map<std::string, std::function<void(Self&, const JobCall&)>>;

struct Perform {
  std::function<void(Self&)> work;
};
using WorkerActor = Interface<Perform>;

/// What every actor is given. It outlives them all.
struct Environment {
  /// As at the start. Keys that can be reloaded are read from `live`.
  config::Settings settings;
  Clock clock;
  OpenStorage open_storage;
  Registry registry = {};
  config::LiveSettings live{settings};
  Jobs jobs = {};
  /// By SiteJob::kind.
  Jobs site_jobs = {};
  Notifier notifier = {};
  /// On the disk that holds the data folder.
  std::function<uint64_t()> free_bytes = {};
  /// The outside copies that each site keeps, by the name of their sink.
  std::map<std::string, ConnectMirror> mirrors = {};
  /// Lets in a write that no request makes, for as long as the result lasts. Throws during a drain.
  std::function<std::shared_ptr<void>()> admit_write = [] { return nullptr; };
};

/// An actor that blocks, on a disk or a long computation, needs a thread of its own.
enum class Thread : uint8_t { Shared, Own };

enum class OnCrash : uint8_t {
  /// Restart it while its RestartBudget lasts. After that its supervisor crashes.
  Restart,
  /// Its supervisor crashes with it.
  Escalate,
  /// Restart it for ever, at long intervals once its budget is spent.
  KeepTrying,
};

struct Child {
  std::string name;
  Thread thread = Thread::Own;
  OnCrash on_crash = OnCrash::Restart;
};

using Task = std::function<void()>;

/// An actor's access to the runtime, for its own thread only. An exception that leaves a handler, a task or
/// the constructor crashes that actor. When an actor ends, its children do.
class Self {
 public:
  template <class ActorInterface>
  using Factory = std::function<std::unique_ptr<ActorInterface>(Self&)>;

  virtual ~Self() = default;

  virtual const std::string& name() const = 0;
  virtual Environment& environment() const = 0;
  Micros now() const { return environment().clock(); }

  /// Runs a task in this actor, after the messages that are waiting, or after a pause.
  void soon(Task task) const { resumer()(std::move(task)); }
  virtual void after(Micros pause, Task task) = 0;
  /// Runs a task again and again, with a pause before each run.
  void every(Micros pause, const Task& task);

  /// A Reply whose answer goes to `handle(Result<T>)`, in this actor.
  template <class T>
  Reply<T> then(auto handle) const {
    return Reply<T>([resume = resumer(), handle = std::move(handle)](Result<T> result) mutable {
      resume(
          [handle = std::move(handle), result = std::move(result)]() mutable { handle(std::move(result)); });
    });
  }

  /// Starts a child at an address. The factory runs in the child, at each start.
  template <class ActorInterface>
  void supervise(const Child& child, const Address<ActorInterface>& address, Factory<ActorInterface> factory);
  /// Stops a child for good.
  virtual void dismiss(const std::string& child) = 0;

 private:
  /// Sends this actor a task, from any thread.
  virtual std::function<void(Task)> resumer() const = 0;
};

/// The tree of actors, from the supervisor down. It stops them when it goes.
class Tree {
 public:
  /// On a CAF system of its own. The destructor waits until every actor has ended.
  Tree(Environment& environment, const Self::Factory<SupervisorActor>& root);
  /// On a system whose scheduler runs every actor, as CAF's deterministic one must.
  Tree(caf::actor_system& system, Environment& environment, const Self::Factory<SupervisorActor>& root);
  ~Tree();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua::actors
