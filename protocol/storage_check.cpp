#include "protocol/storage_check.hpp"

#include <absl/container/flat_hash_set.h>

#include <cmath>

namespace skua::protocol {
namespace {

using signals::LastState;

bool has_same_values(const LastState& state, const Item& product, bool is_partial) {
  constexpr std::array kProperties{prop::kPrice, prop::kSalePrice, prop::kStock};
  return std::ranges::equal(state.values, kProperties, [&](std::optional<double> told, PropertyNo property) {
    const Value value = product.base().get(property);
    if (!told) return is_partial || !value;
    return value ? value.number().to_double() == *told : std::isnan(*told);
  });
}

class HistoryComparison {
 public:
  HistoryComparison(const Site& site, const StorageCheck& check, const signals::Stop& stop)
      : site_(site), check_(check), stop_(stop), active_(site.signals->active_stores()) {}

  void add_to(Findings& findings) {
    const Sequence applied = active_.applied;
    find_suspects(findings.compared);
    if (!check_.is_paused && !suspects_.empty()) {
      read_history([&](const LastState& state) {
        if (state.sequence > applied) suspects_.erase({state.type, std::string(state.id)});
      });
    }
    const SiteViewPtr view = site_.view.get();
    for (const auto& [item, mismatch] : suspects_) {
      const Snapshot* holder = view->active(holder_of(item.first));
      findings.add({holder != nullptr ? holder->number : 0, item.first, item.second, mismatch});
    }
  }

 private:
  void read_history(const std::function<void(const LastState&)>& visit) const {
    if (!check_.is_paused) site_.signals->write_all_history(stop_);
    site_.signals->lakes.catalog->last_states(site_.storage.log->id(), visit, stop_);
  }

  /// Writes go on meanwhile, so some of them are only newer on one side.
  void find_suspects(uint64_t& compared) {
    ByType<absl::flat_hash_set<uint64_t>> told;
    read_history([&](const LastState& state) {
      const auto& store = active_.stores[state.type];
      const ItemPtr item = store ? store->find(state.type, state.id) : nullptr;
      const auto suspect = [&](Mismatch how) { suspects_[{state.type, std::string(state.id)}] = how; };
      told[state.type].insert(digest(state.id).low);
      if (state.exists != exists(item)) return suspect(state.exists ? Mismatch::Extra : Mismatch::Missing);
      if (state.exists && state.type == ItemType::Product &&
          !has_same_values(state, *item, check_.is_partial))
        suspect(Mismatch::Different);
    });
    for (const ItemType type : kItemTypes) {
      if (!active_.stores[type]) continue;
      active_.stores[type]->scan(type, 0, [&](ItemNo /*number*/, const ItemPtr& item) {
        ++compared;
        if (!check_.is_partial && !told[type].contains(digest(item->id).low))
          suspects_[{type, item->id}] = Mismatch::Missing;
        return true;
      });
    }
  }

  const Site& site_;
  const StorageCheck& check_;
  const signals::Stop& stop_;
  SiteSignals::ActiveStores active_;
  std::map<std::pair<ItemType, std::string>, Mismatch> suspects_;
};

}  // namespace

Findings check_storage(const Site& site, const StorageCheck& check, const signals::Stop& stop) {
  SiteSignals& shared = *site.signals;
  Findings findings;
  const auto check_files = [&](signals::Lake& lake) {
    std::vector<std::string> keys;
    for (signals::LostFile& file : lake.find_lost(stop)) {
      keys.push_back(file.key);
      findings.add(
          {.id = std::move(file.key), .mismatch = file.is_there ? Mismatch::Different : Mismatch::Missing});
    }
    return keys;
  };
  const std::vector<std::string> of_catalog = check_files(*shared.lakes.catalog);
  if (of_catalog.empty()) HistoryComparison(site, check, stop).add_to(findings);
  // Before the loss is forgotten, so that a failure in between leaves it to be found again.
  if (check.mends && findings.differing > 0) shared.write_history(stop, true);
  const std::vector<std::string> of_signals = check_files(*shared.lakes.signals);
  if (check.mends) {
    shared.lakes.catalog->forget(of_catalog);
    shared.lakes.signals->forget(of_signals);
  }
  return findings;
}

}  // namespace skua::protocol
