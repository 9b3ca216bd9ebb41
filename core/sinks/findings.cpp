#include "core/sinks/findings.hpp"

#include <array>

namespace skua {

std::string_view name_of(Mismatch mismatch) {
  constexpr std::array<std::string_view, 4> kNames{"missing", "different", "extra", "set_aside"};
  return kNames.at(static_cast<size_t>(mismatch));
}

void Findings::add(Difference difference) {
  ++differing;
  if (differences.size() < kMostListed) differences.push_back(std::move(difference));
}

std::function<void(Result<Findings>)> summing(const Reply<Findings>& reply, size_t parts) {
  struct Sum {
    Findings findings;
    size_t parts_left = 0;
  };
  if (parts == 0) reply(Findings());
  return [reply, sum = std::make_shared<Sum>(Sum{{}, parts})](Result<Findings> result) {
    if (result.problem() != nullptr) return reply(std::move(result));
    Findings part = result.take();
    sum->findings.compared += part.compared;
    sum->findings.differing += part.differing - part.differences.size();
    for (Difference& difference : part.differences) sum->findings.add(std::move(difference));
    if (--sum->parts_left == 0) reply(std::move(sum->findings));
  };
}

}  // namespace skua
