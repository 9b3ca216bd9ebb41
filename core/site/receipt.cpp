#include "core/site/receipt.hpp"

#include <algorithm>

#include "core/base/limits.hpp"

namespace skua {
namespace {

void count_reason(std::vector<Receipt::Reason>& reasons, const std::string& property, const std::string& code,
                  uint64_t count) {
  const auto known = std::ranges::find_if(reasons, [&](const Receipt::Reason& reason) {
    return reason.property == property && reason.code == code;
  });
  if (known != reasons.end()) {
    known->count += count;
  } else if (reasons.size() < kMaxErrorsInReply) {
    reasons.push_back({property, code, count});
  }
}

}  // namespace

Receipt Receipt::of(const WriteHead& head, SnapshotNo snapshot, Sequence sequence) {
  Receipt receipt{head.batch,
                  head.type,
                  snapshot,
                  sequence,
                  head.reaches_find,
                  head.parsed_after,
                  head.decided_after,
                  head.ends_batch,
                  head.counts,
                  {},
                  {}};
  for (const Rejection& error : head.rejections) {
    count_reason(receipt.reasons, error.property, error.code, 1);
    if (receipt.errors.size() == kMaxErrorsInReply) continue;
    receipt.errors.push_back(
        {error.line, error.position, error.id, error.property, error.code, error.message, {}});
  }
  return receipt;
}

void Receipt::add(Receipt next) {
  counts += next.counts;
  std::ranges::move(next.errors, std::back_inserter(errors));
  errors.resize(std::min(errors.size(), kMaxErrorsInReply));
  for (const Reason& reason : next.reasons) count_reason(reasons, reason.property, reason.code, reason.count);
  next.counts = counts;
  next.errors = std::move(errors);
  next.reasons = std::move(reasons);
  *this = std::move(next);
}

}  // namespace skua
