#include "core/feeds/desk.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/base/archive.hpp"
#include "core/feeds/start_over.hpp"

namespace skua::feeds {
namespace {

constexpr size_t kVerdictsKept = 20;
constexpr size_t kFetchesKept = 200;
constexpr std::string_view kRecords = "/records";
constexpr std::string_view kRestoredNote = "feeds.restored";

}  // namespace

std::string_view name_of(Check check) {
  constexpr std::array<std::string_view, 6> kNames{"run",      "files",     "anomaly",
                                                   "realtime", "reconcile", "late"};
  return kNames.at(static_cast<size_t>(check));
}

void start_over(Notebook& notebook, Micros now) {
  for (const auto& [key, note] : notebook.list("feeds/", "", std::numeric_limits<int32_t>::max())) {
    if (!key.ends_with(kRecords)) notebook.write("feeds/" + key, "");
  }
  notebook.write(kRestoredNote, std::to_string(now));
}

Desk::Desk(std::shared_ptr<Notebook> notebook, std::string_view partner_id)
    : notebook_(std::move(notebook)), key_(fmt::format("feeds/{}", partner_id)) {
  Publication publication;
  if (const std::string note = notebook_->read(key_); !note.empty()) {
    publication = decode<Publication>(note);
    publication.edition =
        std::make_shared<Edition>(decode<Edition>(notebook_->read(edition_key(publication.edition_number))));
  } else if (const std::string restored = notebook_->read(kRestoredNote); !restored.empty()) {
    publication.whole_from = std::stoll(restored);
  }
  publication_.set(std::make_shared<Publication>(std::move(publication)));
  if (const std::string note = notebook_->read(key_ + std::string(kRecords)); !note.empty())
    records_ = decode<Records>(note);
}

/// Two notes take turns, so that the one in use is never the one being written.
std::string Desk::edition_key(uint64_t number) const { return fmt::format("{}/edition{}", key_, number % 2); }

void Desk::publish(Publication publication) {
  const std::lock_guard lock(storing_);
  if (is_closed_) return;
  if (std::exchange(publication.edition_number, publication.edition->number) != publication.edition->number)
    notebook_->write(edition_key(publication.edition_number), encode(*publication.edition));
  notebook_->write(key_, encode(publication));
  publication_.set(std::make_shared<Publication>(std::move(publication)));
}

void Desk::note(Check check, Verdict verdict) {
  const std::lock_guard lock(mutex_);
  std::deque<Verdict>& verdicts = records_.verdicts[check];
  // So that frequent runs do not push a failure out of the list.
  if (verdict.passed && verdicts.size() > 1 && verdicts[0].passed && verdicts[1].passed) verdicts.pop_front();
  verdicts.push_front(std::move(verdict));
  if (verdicts.size() > kVerdictsKept) verdicts.pop_back();
  has_news_ = true;
}

void Desk::note(Fetch fetch) {
  const std::lock_guard lock(mutex_);
  Records::Total& total = records_.totals[fetch.kind];
  total = {total.count + 1, total.bytes + fetch.bytes, fetch.time};
  if (!fetch.what.empty()) records_.fetches.push_front(std::move(fetch));
  if (records_.fetches.size() > kFetchesKept) records_.fetches.pop_back();
  has_news_ = true;
}

Records Desk::records() const {
  const std::lock_guard lock(mutex_);
  return records_;
}

void Desk::save() {
  const std::lock_guard lock(storing_);
  if (!is_closed_ && has_news_.exchange(false))
    notebook_->write(key_ + std::string(kRecords), encode(records()));
}

void Desk::close() {
  const std::lock_guard lock(storing_);
  is_closed_ = true;
  notebook_->erase(key_);
}

}  // namespace skua::feeds
