#include "adapters/cluster/shared_audit.hpp"

#include <fmt/format.h>

#include <limits>

#include "core/base/archive.hpp"
#include "core/base/directory.hpp"

namespace skua::cluster {
namespace {

constexpr std::string_view kAuditPrefix = "audit/";
/// Old entries go this many at a time, since their keys differ only in the last two digits.
constexpr int64_t kEntriesAtOnce = 256;

/// The newest comes first.
std::string audit_key(int64_t number) {
  return fmt::format("{:016x}", std::numeric_limits<int64_t>::max() - number);
}

void archive_entry(auto& entry, auto&& archive) {
  archive(entry.number, entry.time, entry.site, entry.who, entry.client_id, entry.peer, entry.via,
          entry.method, entry.target, entry.status, entry.outcome);
}

std::vector<AuditEntry> entries_in(Notebook& notebook, int64_t before, size_t count) {
  std::vector<AuditEntry> entries;
  for (const auto& [key, note] : notebook.list(kAuditPrefix, audit_key(before - 1), count)) {
    ByteReader in(note);
    archive_entry(entries.emplace_back(), Decoder(in));
  }
  return entries;
}

class SharedAudit final : public AuditLog {
 public:
  SharedAudit(std::unique_ptr<AuditLog> own,
              std::function<std::shared_ptr<Notebook>(const std::string&)> notebook_of)
      : own_(std::move(own)), notebook_of_(std::move(notebook_of)) {}

  int64_t begin(const AuditEntry& entry, size_t keep) override {
    const int64_t number = own_->begin(entry, keep);
    if (!entry.site.empty()) begun_.put(number, {entry, static_cast<int64_t>(keep)});
    return number;
  }

  void finish(int64_t number, unsigned status, const std::string& outcome) override {
    auto begun = begun_.find(number);
    begun_.erase(number);
    own_->finish(number, status, outcome);
    if (!begun) return;
    auto& [entry, keep] = *begun;
    entry.status = status;
    entry.outcome = outcome;
    share(entry, keep);
  }

  std::vector<AuditEntry> read(const std::optional<std::string>& site, int64_t before,
                               size_t count) override {
    return site ? entries_in(*notebook_of_(*site), before, count) : own_->read(site, before, count);
  }

 private:
  void share(AuditEntry& entry, int64_t keep) {
    const std::shared_ptr<Notebook> notebook = notebook_of_(entry.site);
    const std::lock_guard lock(numbering_);
    const std::vector<AuditEntry> newest = entries_in(*notebook, std::numeric_limits<int64_t>::max(), 1);
    entry.number = newest.empty() ? 1 : newest.front().number + 1;
    std::string note;
    archive_entry(entry, Encoder(note));
    const std::string prefix(kAuditPrefix);
    notebook->write(prefix + audit_key(entry.number), note);
    if (const int64_t old = entry.number - keep; old > 0 && old % kEntriesAtOnce == kEntriesAtOnce - 1)
      notebook->erase(prefix + audit_key(old).substr(0, 14));
  }

  std::unique_ptr<AuditLog> own_;
  std::function<std::shared_ptr<Notebook>(const std::string&)> notebook_of_;
  /// By their number in `own_`, each with how many entries its site keeps.
  Directory<int64_t, std::pair<AuditEntry, int64_t>> begun_;
  std::mutex numbering_;
};

}  // namespace

std::unique_ptr<AuditLog> shared_audit(
    std::unique_ptr<AuditLog> own,
    std::function<std::shared_ptr<Notebook>(const std::string& site)> notebook_of) {
  return std::make_unique<SharedAudit>(std::move(own), std::move(notebook_of));
}

}  // namespace skua::cluster
