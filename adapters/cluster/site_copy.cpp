#include "adapters/cluster/site_copy.hpp"

#include <fmt/format.h>

#include <sstream>

#include "adapters/sqlite/storage.hpp"
#include "core/base/archive.hpp"
#include "core/base/secrets.hpp"

namespace skua::cluster {
namespace {

constexpr std::string_view kWriterNote = "cluster/writer";
constexpr std::string_view kRedactionNote = "cluster/redaction";
constexpr int kOriginVersion = 1;

/// The head of a Note. The body is what is written.
struct NoteHead {
  /// The key is then a prefix.
  bool erases = false;
  std::string key;

  static void fields(auto& self, auto& archive) { archive(self.erases, self.key); }
};

/// The head of a FirstImage. The body is some whole blocks, each with its type, index and count of slots.
struct ImageHead {
  SnapshotNo snapshot = 0;
  bool is_first = true;
  Sequence sequence = 0;
  Bookkeeping books;

  static void fields(auto& self, auto& archive) {
    archive(self.snapshot, self.is_first, self.sequence, self.books);
  }
};

LogRecord note_record(bool erases, std::string_view key, std::string_view note = {}) {
  return {
      0, RecordKind::Note, 0, system_time(), encode(NoteHead{erases, std::string(key)}), std::string(note)};
}

}  // namespace

Origin Origin::fresh() { return {random_hex(6), random_hex(6)}; }

Origin Origin::parse(const std::string& text) {
  Origin origin;
  int version = 0;
  std::istringstream in(text);
  in >> version >> origin.log_id >> origin.signals_id >> origin.log_base >> origin.signals_base;
  if (in && version == kOriginVersion) return origin;
  throw Problem(
      Fault::Damaged, "damaged",
      fmt::format("a site is described as {}, which is damaged or from a newer Skua", quoted(text)));
}

std::string Origin::text() const {
  return fmt::format("{} {} {} {} {}", kOriginVersion, log_id, signals_id, log_base, signals_base);
}

class SiteCopy::LoggedNotebook final : public Notebook {
 public:
  explicit LoggedNotebook(std::shared_ptr<SiteCopy> site) : site_(std::move(site)) {}

  std::string read(std::string_view key) override { return site_->notebook_->read(key); }
  std::vector<std::pair<std::string, std::string>> list(std::string_view prefix, std::string_view from,
                                                        size_t count) override {
    return site_->notebook_->list(prefix, from, count);
  }
  void write(std::string_view key, std::string_view note) override {
    site_->log_.add(note_record(false, key, note));
  }
  void erase(std::string_view prefix) override { site_->log_.add(note_record(true, prefix)); }

 private:
  std::shared_ptr<SiteCopy> site_;
};

class SiteCopy::LoggedCheckpoints final : public Checkpoints {
 public:
  explicit LoggedCheckpoints(std::shared_ptr<SiteCopy> site) : site_(std::move(site)) {}

  void create(SnapshotNo snapshot, const Image& image) override {
    constexpr size_t kRecordBytes = size_t{4} << 20;
    const std::lock_guard lock(site_->changing_snapshots_);
    ImageHead head{snapshot, true, image.sequence, image.books};
    auto block = image.blocks.begin();
    for (; head.is_first || block != image.blocks.end(); head.is_first = false) {
      std::string body;
      for (; block != image.blocks.end() && body.size() < kRecordBytes; ++block) {
        Encoder{body}(block->type, block->index, block->slots.size());
        for (const Slot& slot : block->slots) put_slot(body, slot);
      }
      site_->log_.add({0, RecordKind::FirstImage, 0, system_time(), encode(head), std::move(body)});
    }
  }

  void save(SnapshotNo snapshot, const Image& image) override {
    const std::lock_guard lock(site_->changing_snapshots_);
    site_->checkpoints_->save(snapshot, image);
  }
  void keep_only(const std::set<SnapshotNo>& snapshots, SnapshotNo below) override {
    const std::lock_guard lock(site_->changing_snapshots_);
    site_->checkpoints_->keep_only(snapshots, below);
  }
  void load(SnapshotNo snapshot, const std::function<void(Image)>& restore) override {
    site_->checkpoints_->load(snapshot, restore);
  }
  Sequence sequence(SnapshotNo snapshot) override { return site_->checkpoints_->sequence(snapshot); }

 private:
  std::shared_ptr<SiteCopy> site_;
};

SiteCopy::SiteCopy(ClusterService& service, const std::string& name, std::filesystem::path folder,
                   Origin origin, std::function<bool()> is_alert, Sequence restored)
    : folder_(std::move(folder)),
      origin_(std::move(origin)),
      is_alert_(std::move(is_alert)),
      restored_(restored),
      notebook_(sqlite::open_notebook(folder_ / sqlite::kNotesFile)),
      checkpoints_(sqlite::open_checkpoints(folder_)),
      log_(service.open_log(name),
           sqlite::open_log(folder_ / sqlite::kLogFile, sqlite::Trimmed::Left, origin_.log_id),
           [this](const LogRecord& record, Sequence sequence) { apply(record, sequence); }),
      // What Kafka has dropped of these is in object storage.
      signals_(service.open_log(name + ".signals"),
               sqlite::open_log(folder_ / sqlite::kSignalsFile, sqlite::Trimmed::Wiped, origin_.signals_id),
               {}, ReplicatedLog::Gaps::Skipped) {
  standing_.writer = notebook_->read(kWriterNote);
}

SiteStorage SiteCopy::storage() {
  const std::shared_ptr<SiteCopy> self = shared_from_this();
  const std::shared_ptr<Log> log(self, &log_);
  return {log,
          sqlite::open_ledger(folder_ / sqlite::kLedgerFile, log),
          std::make_shared<LoggedCheckpoints>(self),
          std::make_shared<LoggedNotebook>(self),
          {self, &signals_},
          self};
}

Sequence SiteCopy::last_redaction() const {
  const std::string note = notebook_->read(kRedactionNote);
  return note.empty() ? 0 : std::stoull(note);
}

void SiteCopy::lead(const std::string& address) {
  resign();
  const uint64_t next = ++terms_;
  log_.lead(origin_.log_base);
  signals_.lead(origin_.signals_base);
  log_.add(note_record(false, kWriterNote, address));
  term_ = next;
}

void SiteCopy::resign() {
  term_ = 0;
  log_.resign();
  signals_.resign();
}

uint64_t SiteCopy::term() const {
  const uint64_t term = term_;
  return log_.is_leading() && signals_.is_leading() && is_alert_() ? term : 0;
}

void SiteCopy::tell_watcher() {
  const std::lock_guard lock(mutex_);
  if (watcher_.changed) watcher_.changed();
}

void SiteCopy::set_trouble(const std::string& trouble) {
  const std::lock_guard lock(mutex_);
  if (trouble.empty() != standing_.trouble.empty())
    standing_.troubled_since = trouble.empty() ? 0 : system_time();
  standing_.trouble = trouble;
}

Replica::Standing SiteCopy::standing() const {
  const Sequence last = log_.last_known();
  const std::lock_guard lock(mutex_);
  Standing standing = standing_;
  standing.last = last;
  return standing;
}

void SiteCopy::watch(const std::function<Watcher()>& start) {
  const auto paused = log_.pause();
  Watcher watcher = start();
  const std::lock_guard lock(mutex_);
  watcher_ = std::move(watcher);
}

void SiteCopy::visit_snapshots(const std::function<void(const std::filesystem::path&, Sequence)>& visit) {
  const std::lock_guard lock(changing_snapshots_);
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder_)) {
    if (const auto snapshot = sqlite::snapshot_in(file)) visit(file, checkpoints_->sequence(*snapshot));
  }
}

void SiteCopy::apply(const LogRecord& record, Sequence sequence) {
  if (sequence <= restored_) return;
  if (record.kind == RecordKind::Note) return apply_note(record);
  if (record.kind == RecordKind::FirstImage) return apply_image(record);
  if (record.kind == RecordKind::Redaction) return notebook_->write(kRedactionNote, std::to_string(sequence));
  if (record.kind != RecordKind::Names) return;
  const std::lock_guard lock(mutex_);
  if (watcher_.names) watcher_.names(record.head);
}

void SiteCopy::apply_note(const LogRecord& record) {
  const auto head = decode<NoteHead>(record.head);
  head.erases ? notebook_->erase(head.key) : notebook_->write(head.key, record.body);
  if (head.key != kWriterNote) return;
  const std::lock_guard lock(mutex_);
  standing_.writer = record.body;
}

void SiteCopy::apply_image(const LogRecord& record) {
  auto head = decode<ImageHead>(record.head);
  Image image{head.sequence, std::move(head.books), {}};
  for (ByteReader in(record.body); !in.done();) {
    SlotBlock& block = image.blocks.emplace_back();
    size_t slots = 0;
    Decoder{in}(block.type, block.index, slots);
    for (; slots > 0; --slots) block.slots.push_back(read_slot(in));
  }
  head.is_first ? checkpoints_->create(head.snapshot, image) : checkpoints_->save(head.snapshot, image);
}

}  // namespace skua::cluster
