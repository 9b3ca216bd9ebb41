#include "actors/stage.hpp"

#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/scheduler/test_coordinator.hpp>

#include "adapters/objects/folder.hpp"
#include "adapters/sqlite/storage.hpp"
#include "core/catalog/pricing.hpp"

namespace skua::actors {

struct Stage::System {
  System() : system(config.set("scheduler.policy", caf::atom("testing"))) {}
  System(const System&) = delete;
  System& operator=(const System&) = delete;
  ~System() {
    tree.reset();
    scheduler.run();
  }

  caf::actor_system_config config;
  caf::actor_system system;
  caf::scheduler::test_coordinator& scheduler =
      dynamic_cast<caf::scheduler::test_coordinator&>(system.scheduler());
  std::optional<Tree> tree;
};

Stage::Stage() {
  spdlog::set_level(spdlog::level::off);
  environment.registry.objects = objects::open_folder(folder.path() / "objects", folder.path() / "scratch");
  start();
  for (const ItemType type : {ItemType::Product, ItemType::Category}) {
    const CollectionNo number =
        ask(site()->actor, CreateCollection{{.name = "c", .type = type}, std::nullopt});
    ask(site()->collections.find(number).value(), Publish());
  }
  add_snapshot(SnapshotState::Active);
}

Stage::~Stage() = default;

void Stage::start() {
  std::map<std::string, SiteStorage> sites;
  for (const char* name : {"shop", "other"}) {
    std::filesystem::create_directory(folder.path() / name);
    sites[name] = sqlite::open_storage(folder.path() / name);
  }
  sites["shop"].log = log = std::make_shared<FaultyLog>(sites["shop"].log);
  system_ = std::make_unique<System>();
  system_->tree.emplace(system_->system, environment,
                        supervisor_actor(environment.registry, std::move(sites)));
  run();
}

bool Stage::step() { return system_->scheduler.try_run_once(); }
void Stage::run() { system_->scheduler.run(); }

void Stage::advance(Micros time) {
  // In small steps, so that a timer that is set on the way also fires.
  for (Micros part = 0; time > 0; time -= part) {
    now += part = std::min(time, 100 * kMillisecond);
    system_->scheduler.advance_time(std::chrono::microseconds(part));
    run();
  }
}

void Stage::restart(Micros downtime) {
  system_.reset();
  now += downtime;
  start();
}

void Stage::crash(std::string_view actor) const {
  ASSERT_TRUE(environment.registry.roster.crash(actor)) << actor;
}

Roster::Entry Stage::actor(const std::string& name) const {
  std::vector<Roster::Entry> entries = environment.registry.roster.children_of(kSupervisorName);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].name == name) return entries[i];
    std::ranges::copy(environment.registry.roster.children_of(entries[i].name), std::back_inserter(entries));
  }
  Roster::Entry absent;
  absent.state = Roster::State::Stopped;
  return absent;
}

SnapshotNo Stage::add_snapshot(SnapshotState state) {
  Snapshot snapshot;
  snapshot.collections[ItemType::Product] = 1;
  snapshot.collections[ItemType::Category] = 2;
  const SnapshotNo number = ask(site()->actor, CreateSnapshot{snapshot, std::make_shared<Image>()});
  for (const SnapshotState next : {SnapshotState::Complete, SnapshotState::Active}) {
    if (next <= state) ask(site()->actor, MoveSnapshot{number, next, std::nullopt});
  }
  return number;
}

Write Stage::put(const std::string& body, SnapshotNo snapshot) const {
  const auto slice = std::make_shared<Slice>();
  slice->body = std::make_shared<std::string>(body);
  slice->batch.id = site()->ticks.take();
  slice->batch.live = true;
  slice->rules.schema = site()->view.get()->collection(1).schema;
  slice->rules.regions = std::make_shared<Regions>();
  prepare(*slice, Slicer(*slice->body).next(), *live(snapshot)->store.get());
  return {slice};
}

std::string Stage::price(std::string_view id, SnapshotNo snapshot) const {
  const ItemPtr item = live(snapshot)->store.get()->find(ItemType::Product, id);
  return exists(item) ? Pricing{item->base()}.effective_price(item->clock).number().to_string() : "none";
}

}  // namespace skua::actors
