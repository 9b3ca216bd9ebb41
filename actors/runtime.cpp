#include "actors/runtime.hpp"

#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <deque>

#include "actors/jobs.hpp"
#include "actors/restart_budget.hpp"
#include "protocol/feeds.hpp"
#include "protocol/typed_actor.hpp"

namespace skua::actors {
namespace {

/// What an actor hands down to its children.
struct Context {
  caf::actor_system& system;
  Environment& environment;
  bool may_detach;
};

// Addresses hold weak references, so that no actor keeps another alive. Only a supervisor holds strong ones.

template <class Message>
void post(const caf::actor_addr& receiver, Message message, Vitals::Steady::time_point sent = {}) {
  if (const auto actor = caf::actor_cast<caf::actor>(receiver)) {
    caf::anon_send(actor, Letter<Message>{std::move(message), sent});
  }
}

/// Implements an interface by posting each message.
template <class Base, class... Messages>
class Mailbox : public Base {
 public:
  caf::actor_addr receiver;
  std::shared_ptr<Vitals> vitals;
};

template <class Base, class Message, class... Rest>
class Mailbox<Base, Message, Rest...> : public Mailbox<Base, Rest...> {
 public:
  using Mailbox<Base, Rest...>::on;
  void on(Message message) override {
    const auto now = Vitals::Steady::now();
    if (this->vitals->queue++ == 0) this->vitals->oldest = now;
    post(this->receiver, std::move(message), now);
  }
};

void stop(const caf::actor& actor) {
  if (actor) caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
}

/// All that actors have in common: tasks, crashing, and the supervision of children.
class Supervisor final : public Self {
 public:
  using Start = std::function<caf::actor(const std::shared_ptr<Vitals>&)>;

  Supervisor(caf::scheduled_actor& actor, const Context& context, std::string name)
      : actor_(actor), address_(actor.address()), context_(context), name_(std::move(name)) {}

  const std::string& name() const override { return name_; }
  Environment& environment() const override { return context_.environment; }
  const Context& context() const { return context_; }

  void after(Micros pause, Task task) override {
    caf::actor_clock& clock = actor_.clock();
    clock.schedule_message(
        clock.now() + std::chrono::microseconds(pause), actor_.ctrl(),
        caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, Letter<Resume>{{std::move(task)}}));
  }

  void guard(auto&& work) {
    try {
      work();
    } catch (const std::exception& error) {
      crash(error.what());
    }
  }

  void adopt(const Child& child, Start start) {
    children_[child.name] = {child.on_crash, std::move(start), {}, {}};
    run(child.name);
  }

  void dismiss(const std::string& child) override {
    if (const auto node = children_.extract(child)) stop(node.mapped().actor);
    roster().remove(child);
  }

  void stop_children() {
    for (const auto& [name, child] : std::exchange(children_, {})) stop(child.actor);
  }

  void on_down(const caf::down_msg& down) {
    const auto found = std::ranges::find_if(
        children_, [&](const auto& entry) { return entry.second.actor.address() == down.source; });
    if (found == children_.end()) return;
    const std::string name = found->first;
    Supervised& child = found->second;
    child.actor = nullptr;
    const caf::message& detail = down.reason.context();
    const std::string cause =
        detail.match_elements<std::string>() ? detail.get_as<std::string>(0) : "it was told to";
    const std::optional<Micros> pause = child.budget.spend(now());
    roster().crashed(name, pause ? Roster::State::Restarting : Roster::State::Failed, cause);
    spdlog::error("{} crashed{}: {}", name, pause ? "" : " too often", cause);
    if (!pause) report_spent_budget(environment().registry, name, cause);
    if (child.on_crash == OnCrash::Escalate || (!pause && child.on_crash == OnCrash::Restart)) {
      crash(fmt::format("{} crashed: {}", name, cause));
    } else if (pause == 0) {
      run(name);
    } else {
      after(pause.value_or(RestartBudget::kPeriod), [this, name] { run(name); });
    }
  }

 private:
  struct Supervised {
    OnCrash on_crash;
    Start start;
    RestartBudget budget;
    caf::actor actor;
  };

  Roster& roster() const { return environment().registry.roster; }

  std::function<void(Task)> resumer() const override {
    return [address = address_](Task task) { post(address, Resume{std::move(task)}); };
  }

  void crash(const std::string& cause) { actor_.quit(caf::make_error(caf::sec::runtime_error, cause)); }

  void run(const std::string& name) {
    const auto found = children_.find(name);
    if (found == children_.end() || found->second.actor) return;
    const auto vitals = std::make_shared<Vitals>();
    const caf::actor actor = found->second.actor = found->second.start(vitals);
    actor_.monitor(actor);
    roster().started(name, name_,
                     {vitals, [address = actor.address()] { stop(caf::actor_cast<caf::actor>(address)); },
                      [address = actor.address()] { post(address, Resume{[] {}}); }});
  }

  caf::scheduled_actor& actor_;
  caf::actor_addr address_;
  Context context_;
  std::string name_;
  std::map<std::string, Supervised> children_;
};

template <class ActorInterface>
class Host;

/// The CAF actor, which passes each message to the object that implements its interface.
template <class... Messages>
class Host<Interface<Messages...>> final : public TypedActor<Messages...>::base {
 public:
  using ActorInterface = Interface<Messages...>;
  using Base = typename TypedActor<Messages...>::base;

  Host(caf::actor_config& config, const Context& context, const std::string& name,
       const Address<ActorInterface>& address, Self::Factory<ActorInterface> factory,
       std::shared_ptr<Vitals> vitals)
      : Base(config), self_(*this, context, name), factory_(std::move(factory)), vitals_(std::move(vitals)) {
    auto mailbox = std::make_unique<Mailbox<ActorInterface, Messages...>>();
    mailbox->receiver = this->address();
    mailbox->vitals = vitals_;
    address.bind(std::move(mailbox));
  }

  const char* name() const override { return self_.name().c_str(); }

  typename Base::behavior_type make_behavior() override {
    this->set_down_handler([this](caf::down_msg& down) { self_.on_down(down); });
    self_.guard([this] { handler_ = factory_(self_); });
    return {[this](Letter<Resume>& letter) { take(std::move(letter.message.task)); },
            [this](Letter<Messages>& letter) {
              take([this, letter = std::move(letter)]() mutable {
                vitals_->oldest = letter.sent;
                handler_->on(std::move(letter.message));
                --vitals_->queue;
              });
            }...};
  }

  /// Frees the state at once, so that each Reply in it fails. A pending timer may keep the rest for a while.
  void on_exit() override {
    self_.stop_children();
    kept_.clear();
    handler_.reset();
    factory_ = nullptr;
  }

 private:
  /// Does a piece of work, after whatever was kept during a pause.
  void take(auto work) {
    if (!vitals_->is_paused && kept_.empty()) return self_.guard(work);
    kept_.emplace_back(std::move(work));
    self_.guard([this] {
      while (!vitals_->is_paused && !kept_.empty()) {
        const Task task = std::move(kept_.front());
        kept_.pop_front();
        task();
      }
    });
  }

  Supervisor self_;
  Self::Factory<ActorInterface> factory_;
  std::unique_ptr<ActorInterface> handler_;
  std::shared_ptr<Vitals> vitals_;
  std::deque<Task> kept_;
};

template <class ActorInterface>
caf::actor spawn(const Context& context, const Child& child, const Address<ActorInterface>& address,
                 const Self::Factory<ActorInterface>& factory, const std::shared_ptr<Vitals>& vitals) {
  using Actor = Host<ActorInterface>;
  return caf::actor_cast<caf::actor>(
      child.thread == Thread::Own && context.may_detach
          ? context.system.spawn<Actor, caf::detached>(context, child.name, address, factory, vitals)
          : context.system.spawn<Actor>(context, child.name, address, factory, vitals));
}

}  // namespace

void Self::every(Micros pause, const Task& task) {
  after(pause, [this, pause, task] {
    every(pause, task);
    task();
  });
}

template <class ActorInterface>
void Self::supervise(const Child& child, const Address<ActorInterface>& address,
                     Factory<ActorInterface> factory) {
  auto& supervisor = static_cast<Supervisor&>(*this);
  supervisor.adopt(child, [=, context = supervisor.context(),
                           factory = std::move(factory)](const std::shared_ptr<Vitals>& vitals) {
    return spawn(context, child, address, factory, vitals);
  });
}

template void Self::supervise(const Child&, const Address<SiteActor>&, Factory<SiteActor>);
template void Self::supervise(const Child&, const Address<LogActor>&, Factory<LogActor>);
template void Self::supervise(const Child&, const Address<CheckpointerActor>&, Factory<CheckpointerActor>);
template void Self::supervise(const Child&, const Address<CollectionActor>&, Factory<CollectionActor>);
template void Self::supervise(const Child&, const Address<SnapshotActor>&, Factory<SnapshotActor>);
template void Self::supervise(const Child&, const Address<DeltaActor>&, Factory<DeltaActor>);
template void Self::supervise(const Child&, const Address<SinkActor>&, Factory<SinkActor>);
template void Self::supervise(const Child&, const Address<SinksActor>&, Factory<SinksActor>);
template void Self::supervise(const Child&, const Address<SchedulerActor>&, Factory<SchedulerActor>);
template void Self::supervise(const Child&, const Address<AlertsActor>&, Factory<AlertsActor>);
template void Self::supervise(const Child&, const Address<FeedsActor>&, Factory<FeedsActor>);
template void Self::supervise(const Child&, const Address<WorkerActor>&, Factory<WorkerActor>);

struct Tree::State {
  void start(const Context& context, const Self::Factory<SupervisorActor>& factory) {
    root = spawn(context, {std::string(kSupervisorName)}, context.environment.registry.supervisor, factory,
                 std::make_shared<Vitals>());
  }

  caf::actor_system_config config;
  std::optional<caf::actor_system> system;
  caf::actor root;
};

Tree::Tree(Environment& environment, const Self::Factory<SupervisorActor>& root)
    : state_(std::make_unique<State>()) {
  // Work stealing would poll while idle.
  state_->config.set("scheduler.policy", caf::atom("sharing"));
  state_->start({state_->system.emplace(state_->config), environment, true}, root);
}

Tree::Tree(caf::actor_system& system, Environment& environment, const Self::Factory<SupervisorActor>& root)
    : state_(std::make_unique<State>()) {
  state_->start({system, environment, false}, root);
}

Tree::~Tree() { stop(state_->root); }

}  // namespace skua::actors
