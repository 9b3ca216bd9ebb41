#include <spdlog/spdlog.h>

#include <condition_variable>

#include "api/cluster.hpp"
#include "api/forwarding.hpp"
#include "core/learning/learned.hpp"
#include "core/ports/analyst.hpp"
#include "protocol/site_signals.hpp"

namespace skua::api {
namespace {

/// The writer's Learned::outline. Its layers are too large for the log, and may name users.
constexpr std::string_view kLearnedNote = "cluster/learned";

/// One site's part in it.
class Relay {
 public:
  Relay(const Service& service, std::stop_token stop) : service_(service), stop_(std::move(stop)) {}

  void step(const Site& site) {
    pass_searches(site);
    is_writer(site) ? announce_learned(site) : fetch_learned(site);
  }

 private:
  std::optional<PeerReply> ask_writer(const Site& site, std::string_view method, std::string_view what,
                                      std::string_view body = {}) const {
    const std::shared_ptr<Replica> replica = site.storage.replica;
    const std::string writer = replica->standing().writer;
    if (writer.empty()) return std::nullopt;
    PeerRequest request =
        marked_request(service_, writer, method, fmt::format("/cluster/v1/{}/{}", site.name, what));
    request.body = body;
    request.should_stop = [=, stop = stop_, deadline = system_time() + kPatience] {
      return stop.stop_requested() || replica->standing().writer != writer || system_time() > deadline;
    };
    std::optional<PeerReply> reply = service_.registry.node->send(std::move(request));
    return reply && reply->status == 200 ? std::move(reply) : std::nullopt;
  }

  /// Searches that may have arrived are dropped, since a search that counts twice is no better.
  void pass_searches(const Site& site) {
    if (const LogRecordPtr record =
            searches_.empty() && !site.writes ? site.signals->searches.take(0) : nullptr)
      Encoder{searches_}(record->kind, record->head, record->body);
    if (searches_.empty()) return;
    std::string sent = std::exchange(searches_, {});
    if (!ask_writer(site, "POST", "searches", sent)) searches_ = std::move(sent);
  }

  void announce_learned(const Site& site) {
    const auto learned = service_.registry.analyst->learned(site.name);
    // A new writer that has nothing yet leaves the followers what they have.
    has_learned_ |= !learned->outline().empty();
    if (has_learned_ && site.storage.notebook->read(kLearnedNote) != learned->outline())
      site.storage.notebook->write(kLearnedNote, learned->outline());
  }

  void fetch_learned(const Site& site) const {
    Analyst& analyst = *service_.registry.analyst;
    const std::string outline = site.storage.notebook->read(kLearnedNote);
    if (outline == analyst.learned(site.name)->outline()) return;
    analyst.adopt(site.name, outline, [&](const std::string& layer) {
      std::optional<PeerReply> reply = ask_writer(site, "GET", "learned/" + layer);
      if (!reply)
        throw Problem(Fault::Unavailable, "no_writer", "the writer does not give the layer " + layer);
      for (std::string part; reply->more && !(part = reply->more()).empty();) reply->body += part;
      return std::move(reply->body);
    });
  }

  const Service& service_;
  std::stop_token stop_;
  std::string searches_;
  bool has_learned_ = false;
};

}  // namespace

void relay_between_nodes(const Service& service, const std::stop_token& stop) {
  std::map<std::string, Relay> relays;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  for (std::condition_variable_any never; !stop.stop_requested();) {
    // A stop gets one more round, for the last searches.
    never.wait_for(lock, stop, std::chrono::milliseconds(500), [] { return false; });
    for (const auto& [name, site] : service.registry.sites.all()) {
      try {
        if (site) relays.try_emplace(name, service, stop).first->second.step(*site);
      } catch (const std::exception& error) {
        spdlog::debug("{}: searches and what was learned cannot pass between nodes: {}", name, error.what());
      }
    }
  }
}

}  // namespace skua::api
