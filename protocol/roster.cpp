#include "protocol/roster.hpp"

namespace skua::protocol {
namespace {

bool is_below(std::string_view name, const std::string& ancestor) { return name.starts_with(ancestor + "/"); }

}  // namespace

void Roster::started(const std::string& name, const std::string& parent, Run run) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[name];
  entry = {name, parent, State::Running, entry.restarts, entry.cause, std::move(run)};
}

void Roster::crashed(const std::string& name, State state, std::string cause) {
  const std::lock_guard lock(mutex_);
  for (auto& [other, entry] : entries_) {
    if (is_below(other, name)) entry.state = State::Stopped;
  }
  Entry& entry = entries_[name];
  entry.state = state;
  entry.cause = std::move(cause);
  ++entry.restarts;
  ++crashes_[name.substr(0, name.find('/'))];
}

uint64_t Roster::crashes_in(std::string_view site) const {
  const std::lock_guard lock(mutex_);
  const auto found = crashes_.find(site);
  return found == crashes_.end() ? 0 : found->second;
}

void Roster::remove(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_,
                [&](const auto& entry) { return entry.first == name || is_below(entry.first, name); });
}

std::vector<Roster::Entry> Roster::children_of(std::string_view parent) const {
  const std::lock_guard lock(mutex_);
  std::vector<Entry> children;
  for (const auto& [name, entry] : entries_) {
    if (entry.parent == parent && entry.state != State::Stopped) children.push_back(entry);
  }
  return children;
}

std::optional<Roster::Entry> Roster::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

bool Roster::crash(std::string_view name) const {
  const std::optional<Entry> entry = find(name);
  if (!entry || entry->state != State::Running) return false;
  entry->run.crash();
  return true;
}

bool Roster::pause(std::string_view name, bool is_paused) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second.state != State::Running) return false;
  found->second.run.vitals->is_paused = is_paused && may_pause_;
  found->second.run.wake();
  return true;
}

void Roster::end_pauses() {
  const std::lock_guard lock(mutex_);
  may_pause_ = false;
  for (const auto& [name, entry] : entries_) {
    if (entry.run.vitals->is_paused.exchange(false)) entry.run.wake();
  }
}

}  // namespace skua::protocol
