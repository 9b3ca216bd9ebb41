#include "loader/importer.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "core/base/bytes.hpp"
#include "core/base/text.hpp"
#include "core/import/converter.hpp"
#include "core/mapping/mapping.hpp"
#include "core/site/collection.hpp"
#include "loader/failed_records.hpp"
#include "loader/words.hpp"

namespace skua::loader {
namespace {

using namespace importing;

constexpr std::string_view kNotWhole =
    "because a file is empty, is cut off or has a record that cannot be read";

constexpr size_t kSamples = 3;

/// The import of one item type: survey the files, plan, set the site up, send, and finish the sync.
class Import {
 public:
  Import(Api& api, const ImportSpec& spec, Listener& listener, std::vector<NamedSource> sources,
         OpenSync* shared)
      : api_(api),
        spec_(spec),
        target_(spec.target),
        listener_(listener),
        patches_(spec.writing == Writing::Patch || !spec.choices.region_column.empty()),
        survey_(spec.choices),
        type_(spec.choices.type),
        site_(api, target_.site),
        sources_(std::move(sources)),
        sync_(shared != nullptr ? *shared : own_sync_) {
    outcome_.type = type_;
    for (const NamedSource& named : sources_) outcome_.files.push_back(named.name);
  }

  /// Reads the files and decides. Whatever stops the import does so here, before anything is written.
  void prepare() {
    find_snapshot();
    survey_files();
    plan_ = make_plan(survey_, snapshot_ ? site_.schema(snapshot_->collection(type_), type_) : Schema(type_));
    listener_.planned(*plan_);
    place_columns(*plan_);
  }

  Outcome carry_out() {
    if (!outcome_.stopped_by) {
      learn_categories(*plan_);
      spec_.dry_run ? rehearse(*plan_) : write(*plan_);
    }
    return std::move(outcome_);
  }

  /// Imports the categories or regions that came with the files, which the counts leave out. It comes before
  /// `carry_out`, and may set the site up.
  void bring_along(ItemType type, std::vector<NamedSource> sources) {
    ImportSpec spec = spec_;
    // A snapshot that is named is one of products, which holds no regions.
    if (type == ItemType::Region) spec.target.snapshot.clear();
    spec.choices = {.type = type, .numbers = spec_.choices.numbers, .dates = spec_.choices.dates};
    spec.writing = Writing::Columns;
    spec.sync = false;
    Listener quiet;
    Import import(api_, spec, quiet, std::move(sources), nullptr);
    import.prepare();
    const Outcome other = import.carry_out();
    listener_.note(fmt::format("{}: {}, {} changed", fmt::join(other.files, ", "),
                               count_of(other.tally.received, type), grouped(other.tally.changed)));
    for (const std::string& cause : other.failures) fail(cause);
    for (const Rejection& rejection : other.tally.rejections)
      fail(fmt::format("{}: line {}: {}", other.files[rejection.file], rejection.line, rejection.message));
    if (other.stopped_by) outcome_.stopped_by = other.stopped_by;
    find_snapshot();
  }

 private:
  void fail(std::string cause) { outcome_.failures.push_back(std::move(cause)); }
  bool replaces_columns() const { return spec_.writing == Writing::Columns && !patches_; }

  void find_snapshot() {
    site_is_new_ = false;
    try {
      snapshot_ = site_.snapshot(snapshot_type(type_), target_.snapshot);
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::NotFound || problem.code() == "unexpected_reply" ||
          !target_.snapshot.empty())
        throw;
      site_is_new_ = true;
    }
    if (!snapshot_ && patches_) {
      throw Problem(Fault::Conflict, "no_active_snapshot",
                    fmt::format("{} changes items that exist, and the site has none",
                                spec_.writing == Writing::Patch ? "--patch" : "--region-column"));
    }
  }

  void read(size_t file, std::string_view pass, const Source::Visitor& visit) {
    sources_[file].source->read([&](const SourceRecord& record) {
      listener_.progress(
          pass, (static_cast<double>(file) + record.progress) / static_cast<double>(sources_.size()));
      visit(record);
    });
  }

  void survey_files() {
    for (size_t file = 0; file < sources_.size(); ++file) {
      about_file(sources_[file].name, [&] {
        survey_.begin_file(sources_[file].name);
        read(file, "Reading", [&](const SourceRecord& record) { survey_.add(record); });
      });
      survey_.end_file(sources_[file].source->facts);
      for (const std::string& note : sources_[file].source->facts.notes)
        listener_.note(fmt::format("{}: {}", sources_[file].name, note));
    }
    for (const FileSurvey& file : survey_.files()) {
      sync_.is_whole &= file.records > 0 && file.unreadable == 0;
      if (file.records + file.unreadable == 0) fail(fmt::format("{} is empty: it has no records", file.name));
    }
  }

  void place_columns(const importing::Plan& plan) {
    const std::set<const Property*> additions(plan.additions.begin(), plan.additions.end());
    for (const Column& column : survey_.columns()) {
      Placement& placed = outcome_.columns.emplace_back(Placement{column.name, column.records});
      if (const Property* property = plan.columns[column.number].property) {
        placed.property = property->name;
        placed.type = type_of(*property);
        placed.is_new = additions.contains(property);
      } else if (std::ranges::count(plan.files, &column, &FilePlan::id) > 0) {
        placed.property = "id";
        placed.type = "string";
      }
    }
  }

  void learn_categories(const importing::Plan& plan) {
    if (!has_categories(plan) || spec_.writing == Writing::Delete) return;
    // A sync of categories would delete the ancestors that have no record, unless they are put again.
    if (snapshot_ && !(spec_.sync && type_ == ItemType::Category)) {
      api_.for_each(site_.path("streaming-view", {"category"}), target_.query(), "items",
                    [&](const Json& category) {
                      taxonomy_.know(category.at("id").text, category.string_or("path", ""));
                    });
    }
    taxonomy_.learn(survey_, plan);
    for (const std::string& note : taxonomy_.notes()) listener_.note(note);
    if (!taxonomy_.additions().empty())
      listener_.note(
          fmt::format("Categories made from paths and names: {}", grouped(taxonomy_.additions().size())));
  }

  /// Sends a file's records, each in the lane for the properties that it replaces. In a dry run the server
  /// decides on each as it would in earnest, and with no snapshot yet every good record is new.
  void send_file(const importing::Plan& plan, size_t file, bool waits) {
    Converter converter(survey_, plan, taxonomy_, file);
    Uploader uploader(api_, file, tally_);
    std::map<std::tuple<std::string, bool, bool, Repeat, std::optional<std::vector<std::string>>>, size_t>
        lanes;
    PartialWrite::Lists field_lists;
    PartialWrite partial;
    const auto lane_for = [&](std::string_view converted, Repeat repeat = Repeat::No) {
      std::optional<std::vector<std::string>> fields;
      if (partial.is_narrow()) fields = partial.narrow(converter.fields(), converted);
      const bool is_rejected = converted.empty();
      const bool patches = patches_ || partial.is_patch;
      const auto [lane, is_new] =
          lanes.try_emplace({converter.exceptions(), is_rejected, patches, repeat, fields});
      if (is_new)
        lane->second =
            open_lane(uploader, plan, fields ? *fields : converter.fields(), patches, is_rejected, repeat);
      return lane->second;
    };
    JsonDocument document;
    read(file, spec_.dry_run ? "Checking" : "Importing", [&](const SourceRecord& record) {
      if (PartialWrite next(replaces_columns() ? record.failure : nullptr, field_lists); next != partial) {
        // Lanes keep no order among themselves, and a PATCH may need the PUT before it.
        uploader.finish(false);
        partial = std::move(next);
      }
      std::string converted;
      Repeat repeat = Repeat::No;
      try {
        converted = spec_.writing == Writing::Delete ? converter.deletion(record) : converter.convert(record);
        if (spec_.dry_run) repeat = try_out(plan, converted, converter.id(), document);
      } catch (const Problem& problem) {
        sync_.is_whole = false;
        if (!spec_.keeps_unreadable) return tally_.reject(file, record.line, converter.id(), problem);
        return uploader.add(lane_for({}),
                            rejection_of(record, converter.id(), problem, spec_.writing == Writing::Delete),
                            record.line);
      }
      snapshot_ ? uploader.add(lane_for(converted, repeat), converted, record.line) : count_new(repeat);
      if (spec_.dry_run && outcome_.samples.size() < kSamples)
        outcome_.samples.push_back(std::move(converted));
    });
    uploader.finish(waits);
  }

  size_t open_lane(Uploader& uploader, const importing::Plan& plan, const std::vector<std::string>& fields,
                   bool patches, bool is_rejected, Repeat repeat) {
    if (spec_.dry_run)
      return uploader.open_lane({"POST", ingest_path("/rehearsals"), target_.query()},
                                rehearsal_of(plan, fields, patches), repeat);
    Request request{patches ? "PATCH" : "PUT", ingest_path(), target_.query()};
    request.key = spec_.once;
    if (spec_.sync && !sync_.id.empty()) request.query.add("syncId", sync_.id);
    if (is_rejected) request.query.add("rejected", "true");
    if (is_rejected && spec_.reading.mapping)
      request.query.add("mapping", spec_.reading.mapping->reference());
    if (replaces_columns() && !patches) {
      uploader.settle();
      const std::string body = JsonWriter().begin_object().key("fields").array(fields).end_object().take();
      const JsonDocument set = api_.post(ingest_path("/field-sets"), body, target_.query());
      request.query.add("fieldSet", std::string(set.root().at("id").text));
    }
    return uploader.open_lane(std::move(request));
  }

  Repeat try_out(const importing::Plan& plan, const std::string& record, std::string_view id,
                 JsonDocument& document) {
    if (spec_.sync) named_.emplace(id);
    sync_.is_whole &= !id.empty();
    if (!snapshot_) check_record(document.parse(record), plan.schema);
    const uint64_t hash = digest(record).low;
    const auto [last, is_first] = last_records_.try_emplace(digest(id).low, hash);
    if (!is_first) return std::exchange(last->second, hash) == hash ? Repeat::OfRecord : Repeat::OfId;
    if (!snapshot_ && tally_.added_ids.size() < kExampleIds) tally_.added_ids.emplace_back(id);
    return Repeat::No;
  }

  void count_new(Repeat repeat) {
    Tally one;
    one.add_new();
    one.discount(repeat);
    tally_ += one;
    tally_.added += one.added;
  }

  void rehearse(const importing::Plan& plan) {
    for (size_t file = 0; file < sources_.size(); ++file) send_file(plan, file, false);
    if (!spec_.sync || !snapshot_) return;
    sync_.is_whole ? count_unnamed(named_)
                   : fail(fmt::format("the sync would delete nothing, {}", kNotWhole));
  }

  std::string rehearsal_of(const importing::Plan& plan, const std::vector<std::string>& fields,
                           bool patches) const {
    JsonWriter out;
    out.begin_object().member("patch", patches);
    if (replaces_columns() && !patches) out.key("fields").array(fields);
    out.key("definitions").begin_object();
    for (const Property* property : plan.additions) write_definition(out.key(property->name), *property);
    return out.end_object().end_object().take();
  }

  void count_unnamed(absl::flat_hash_set<std::string>& named) {
    if (type_ == ItemType::Category) {
      for (const Taxonomy::Category& category : taxonomy_.additions()) named.insert(category.id);
    }
    Parameters query = target_.query();
    query.add("responseStyle", "id");
    outcome_.deleted = 0;
    api_.for_each(site_.path("streaming-view", {name_of(type_)}), query, "items", [&](const Json& id) {
      if (named.contains(as_absl(id.text))) return;
      ++*outcome_.deleted;
      if (tally_.deleted_ids.size() < kExampleIds) tally_.deleted_ids.emplace_back(id.text);
    });
  }

  void write(const importing::Plan& plan) {
    if (survey_.records() > 0 || (spec_.keeps_unreadable && survey_.files()[0].unreadable > 0)) set_up(plan);
    if (spec_.sync && sync_.is_whole && sync_.id.empty()) {
      sync_.id = api_.post(ingest_path("/syncs"), {}, target_.query()).root().at("id").text;
      listener_.sync_began(sync_.id);
    }
    try {
      make_categories();
      send_files(plan);
      sync_.records += survey_.records();
      if (spec_.sync && &sync_ == &own_sync_) finish_own_sync();
    } catch (const Problem& problem) {
      outcome_.stopped_by = problem;
    }
  }

  void set_up(const importing::Plan& plan) {
    if (site_is_new_) {
      api_.send({"PUT", site_.path("sites")});
      listener_.note(fmt::format("Added the site {}", target_.site));
    }
    if (!snapshot_) {
      snapshot_ = site_.go_live(snapshot_type(type_));
      listener_.note(
          fmt::format("Created and activated the {} snapshot {}", snapshot_type(type_), snapshot_->id));
    }
    if (spec_.writing != Writing::Delete) site_.define(snapshot_->collection(type_), plan.additions);
  }

  void make_categories() {
    Request request{"PUT", site_.path("streaming-ingest", {"category"}), target_.query()};
    request.query.add("fields", "name,parent_id");
    Tally made;
    request.key = spec_.once;
    Uploader uploader(api_, 0, made);
    const size_t lane = uploader.open_lane(std::move(request));
    JsonWriter out;
    for (const Taxonomy::Category& category : taxonomy_.additions()) {
      out.begin_object().member("id", category.id).member("name", category.name);
      if (!category.parent_id.empty()) out.member("parent_id", category.parent_id);
      uploader.add(lane, out.end_object().take(), 0);
    }
    uploader.finish(false);
    if (made.rejected == 0) return;
    fail(fmt::format("{} could not be made. The first is {}: {}", count_of(made.rejected, ItemType::Category),
                     skua::quoted(made.rejections.at(0).id), made.rejections.at(0).message));
  }

  std::string ingest_path(std::string_view rest = {}) const {
    return site_.path("streaming-ingest", {name_of(type_)}).append(rest);
  }

  void send_files(const importing::Plan& plan) {
    const auto& files = survey_.files();
    for (auto file = files.begin(); file != files.end(); ++file) {
      const bool is_last =
          std::all_of(file + 1, files.end(), [](const FileSurvey& later) { return later.records == 0; });
      send_file(plan, file - files.begin(), spec_.waits && is_last);
    }
  }

  void finish_own_sync() {
    try {
      outcome_.deleted = finish_sync(api_, target_, sync_, spec_.force);
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::Conflict) throw;
      fail(problem.what());
    }
  }

  Api& api_;
  const ImportSpec& spec_;
  const Target& target_;
  Listener& listener_;
  const bool patches_;
  Survey survey_;
  const ItemType type_;
  Site site_;
  std::vector<NamedSource> sources_;

  bool site_is_new_ = false;
  std::optional<SnapshotFacts> snapshot_;
  std::optional<importing::Plan> plan_;
  Taxonomy taxonomy_;
  /// In a dry run of a sync.
  absl::flat_hash_set<std::string> named_;
  /// In a dry run: by the hash of each id, that of its last record.
  absl::flat_hash_map<uint64_t, uint64_t> last_records_;
  OpenSync own_sync_;
  OpenSync& sync_;
  Outcome outcome_;
  Tally& tally_ = outcome_.tally;
};

}  // namespace

Outcome import_files(Api& api, const ImportSpec& spec, Listener& listener, OpenSync* shared) {
  const Choices& choices = spec.choices;
  // A set of files for products may bring its categories and regions, each in a file whose header shows it.
  const bool may_differ = choices.type == ItemType::Product && choices.id_column.empty() &&
                          choices.region_column.empty() && spec.writing != Writing::Delete;
  ByType<std::vector<NamedSource>> sources;
  for (NamedSource& named : open_files(spec.files, spec.reading, choices, listener))
    sources[may_differ ? named.source->facts.type.value_or(choices.type) : choices.type].push_back(
        std::move(named));

  ImportSpec main = spec;
  if (sources[choices.type].empty()) {
    main.choices.type = sources[ItemType::Category].empty() ? ItemType::Region : ItemType::Category;
    main.target.type = name_of(main.choices.type);
    // A shared sync is one of products.
    main.sync &= std::exchange(shared, nullptr) == nullptr;
  }
  Import import(api, main, listener, std::exchange(sources[main.choices.type], {}), shared);
  import.prepare();
  for (const ItemType type : kItemTypes) {
    if (!sources[type].empty()) import.bring_along(type, std::move(sources[type]));
  }
  return import.carry_out();
}

int64_t finish_sync(Api& api, const Target& target, const OpenSync& sync, bool force) {
  if (!sync.is_whole)
    throw Problem(Fault::Conflict, "sync_incomplete", fmt::format("the sync deleted nothing, {}", kNotWhole));
  Parameters query = target.query();
  query.add("expect", std::to_string(sync.records));
  query.add("wait", "find");
  if (force) query.add("force", "true");
  const std::string path =
      Site(api, target.site).path("streaming-ingest", {target.type, "syncs", sync.id, "finish"});
  try {
    return api.post(path, {}, query).root().at("deleted").as_integer();
  } catch (const Problem& problem) {
    if (problem.fault() != Fault::Conflict && problem.code() != "unknown_sync") throw;
    throw Problem(Fault::Conflict, problem.code(),
                  fmt::format("the sync deleted nothing: {}", problem.what()));
  }
}

}  // namespace skua::loader
