#include "adapters/open_files.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "core/base/problem.hpp"

namespace skua {
namespace {

size_t files_per_site(const config::Settings& settings) {
  constexpr size_t kOwnFiles = 17;
  const config::KafkaSettings& kafka = settings.kafka;
  if (kafka.brokers.empty()) return kOwnFiles;
  // A producer has a pipe of its own, and a pipe and a socket for its coordinator and for each broker. There
  // may be more brokers than are listed.
  const size_t brokers = std::max<size_t>(std::ranges::count(kafka.brokers, ',') + 1, 3);
  // Any node but a front end may come to write every site, with its two logs and its sink.
  const size_t producers = (settings.cluster.role.empty() ? 0 : 2) + (kafka.out_topic.empty() ? 0 : 1);
  return kOwnFiles + (settings.cluster.role == "frontend" ? 0 : producers * (2 + 3 * (brokers + 1)));
}

}  // namespace

void check_room_for_site(const config::Settings& settings, size_t sites) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  // The last quarter is for connections and checkpoints.
  const size_t room = files.rlim_cur / 4 * 3 / files_per_site(settings);
  if (sites < room) return;
  throw Problem(Fault::Invalid, "too_many_sites",
                fmt::format("the server may open {} files, which is enough for {} sites; raise `ulimit -Hn`",
                            files.rlim_cur, room),
                "site");
}

}  // namespace skua
