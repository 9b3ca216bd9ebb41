#include "loader/uploader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/bytes.hpp"

namespace skua::loader {
namespace {

constexpr size_t kBatchBytes = size_t{1} << 20;

std::string text_of(const Json& object, std::string_view name) {
  const Json* member = object.find(name);
  return std::string(member != nullptr ? member->text : "");
}

}  // namespace

void Tally::reject(size_t file, uint64_t line, std::string_view id, const Problem& problem) {
  ++received;
  ++rejected;
  rejections.push_back({file, line, std::string(id), problem.field(), problem.code(), problem.what()});
  keep_first_rejections();
}

void Tally::add(Tally other) {
  *this += other;
  added += other.added;
  for (const auto ids : {&Tally::added_ids, &Tally::changed_ids}) {
    std::ranges::move(other.*ids, std::back_inserter(this->*ids));
    (this->*ids).resize(std::min((this->*ids).size(), kExampleIds));
  }
  std::ranges::move(other.rejections, std::back_inserter(rejections));
  keep_first_rejections();
  std::ranges::move(other.failed_batches, std::back_inserter(failed_batches));
  if (!other.tracking_id.empty()) tracking_id = other.tracking_id;
  find_is_behind = other.find_is_behind;
}

void Tally::discount(Repeat repeat) {
  if (repeat == Repeat::No) return;
  if (repeat == Repeat::OfRecord) unchanged += std::exchange(changed, 0);
  added = 0;
  added_ids.clear();
  changed_ids.clear();
}

void Tally::keep_first_rejections() {
  const auto place = [](const Rejection& rejection) { return std::pair(rejection.file, rejection.line); };
  if (!std::ranges::is_sorted(rejections, {}, place)) std::ranges::stable_sort(rejections, {}, place);
  rejections.resize(std::min(rejections.size(), kMaxErrorsInReply));
}

size_t Uploader::open_lane(Request request, std::string rehearsal, Repeat repeat) {
  lanes_.push_back({std::move(request), std::move(rehearsal), repeat});
  return lanes_.size() - 1;
}

void Uploader::add(size_t lane, std::string_view record, uint64_t line, const Problem* cause) {
  Batch& batch = lanes_[lane].filling;
  if (!batch.lines.empty() && batch.body.size() + record.size() >= kBatchBytes) dispatch(lanes_[lane], false);
  batch.body.append(record).push_back('\n');
  batch.lines.push_back(line);
  if (cause != nullptr && batch.causes.size() < kMaxErrorsInReply) batch.causes.emplace(line, *cause);
}

void Uploader::settle() {
  if (on_its_way_.valid()) tally_.add(on_its_way_.get());
}

void Uploader::finish(bool wait) {
  for (Lane& lane : lanes_) {
    if (!lane.filling.lines.empty()) dispatch(lane, wait);
  }
  settle();
}

void Uploader::dispatch(Lane& lane, bool wait) {
  settle();
  lane.filling.number = batches_++;
  on_its_way_ = std::async(std::launch::async, [this, &lane, wait, batch = std::exchange(lane.filling, {})] {
    Tally tally = send(lane, batch, wait);
    tally.discount(lane.repeat);
    return tally;
  });
}

Tally Uploader::send(const Lane& lane, const Batch& batch, bool wait) const {
  Request request = lane.request;
  const std::string rehearsed = lane.rehearsal.empty() ? "" : lane.rehearsal + '\n' + batch.body;
  request.body = lane.rehearsal.empty() ? batch.body : rehearsed;
  request.once_only = true;
  if (!request.key.empty()) {
    const std::string place = fmt::format("{} {} {} {} {} {}", request.key, file_, batch.number,
                                          batch.lines[0], request.method, request.target());
    const Digest key = digest(batch.body, digest(place).low);
    request.key = fmt::format("{:016x}{:016x}", key.high, key.low);
  }
  if (wait) request.query.add("wait", "find");
  try {
    return read_reply(api_.send(request).root(), batch, !lane.rehearsal.empty());
  } catch (const Problem& problem) {
    // A record that is past a limit fails the request if it is alone in it.
    const bool is_past_limit =
        problem.fault() == Fault::TooLarge || problem.code() == "too_deep" || problem.code() == "id_too_long";
    if (!is_past_limit) throw;
    if (batch.lines.size() == 1) {
      Tally alone;
      alone.reject(file_, batch.lines[0], text_of(JsonDocument(batch.body).root(), "id"), problem);
      return alone;
    }
  }
  // The server takes smaller bodies than this one.
  const auto middle = batch.lines.begin() + std::ssize(batch.lines) / 2;
  size_t cut = 0;
  for (auto line = batch.lines.begin(); line != middle; ++line) cut = batch.body.find('\n', cut) + 1;
  Tally both = send(
      lane, {batch.body.substr(0, cut), {batch.lines.begin(), middle}, batch.causes, batch.number}, false);
  both.add(
      send(lane, {batch.body.substr(cut), {middle, batch.lines.end()}, batch.causes, batch.number}, wait));
  return both;
}

Tally Uploader::read_reply(const Json& reply, const Batch& batch, bool is_rehearsal) const {
  const Json& counts = reply.at("counts");
  Tally tally;
  tally.received = counts.at("received").as_integer();
  tally.changed = counts.at("changed").as_integer();
  tally.unchanged = counts.at("unchanged").as_integer();
  tally.stale = counts.at("stale").as_integer();
  tally.rejected = counts.at("rejected").as_integer();
  if (!is_rehearsal) {
    tally.tracking_id = reply.at("statusTracker").at("trackingId").text;
    tally.find_is_behind = reply.find("behind") != nullptr;
    if (tally.rejected > 0) tally.failed_batches.push_back(tally.tracking_id);
  } else {
    tally.added = reply.at("added").as_integer();
    tally.added_ids = reply.at("addedIds").as_strings();
    tally.changed_ids = reply.at("changedIds").as_strings();
  }
  if (tally.rejected == 0) return tally;
  for (const Json& error : reply.at("errors")) {
    const uint64_t line = batch.lines.at(error.at("line").as_integer() - 1);
    if (const auto cause = batch.causes.find(line); cause != batch.causes.end()) {
      const Problem& problem = cause->second;
      tally.rejections.push_back({file_, line, {}, problem.field(), problem.code(), problem.what()});
    } else {
      tally.rejections.push_back({file_, line, text_of(error, "id"), text_of(error, "property"),
                                  text_of(error, "code"), text_of(error, "message")});
    }
  }
  return tally;
}

}  // namespace skua::loader
