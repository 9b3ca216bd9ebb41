#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "cli/commands.hpp"
#include "cli/import_report.hpp"
#include "cli/terminal.hpp"
#include "cli/uploader.hpp"
#include "core/base/text.hpp"
#include "core/import/converter.hpp"
#include "core/site/collection.hpp"

namespace skua::cli {
namespace {

using namespace importing;

constexpr std::string_view kNotWhole =
    "because a file is empty, is cut off or has a record that cannot be read";

Choices choices_of(const CommonOptions& common, const ImportOptions& options) {
  Choices choices{parse_item_type(common.target.type), options.id_column, {}};
  for (const std::string& rename : options.renames) {
    const size_t equals = rename.rfind('=');
    if (equals == std::string::npos || !is_utf8(rename)) {
      throw invalid("--map", fmt::format("--map takes COLUMN=PROPERTY, not {}", skua::quoted(rename)));
    }
    choices.renames.push_back({rename.substr(0, equals), rename.substr(equals + 1)});
  }
  choices.region_column = options.region_column;
  if (!options.decimal_mark.empty()) {
    const bool is_point = options.decimal_mark == "point" || options.decimal_mark == ".";
    choices.numbers = is_point ? Convention::American : Convention::European;
  }
  if (!options.date_order.empty())
    choices.dates = options.date_order == "mdy" ? Convention::American : Convention::European;
  return choices;
}

/// Runs the work, and puts the file's name before what it throws.
void about_file(const std::string& name, const auto& work) {
  try {
    work();
  } catch (const Problem& problem) {
    throw Problem(problem.fault(), problem.code(), fmt::format("{}: {}", name, problem.what()),
                  problem.field());
  }
}

/// The files of one item type.
struct Files {
  std::vector<std::string> names;
  std::vector<std::unique_ptr<Source>> sources;
};

/// A set of files for products may bring its categories and regions, each in a file whose header shows it.
ByType<Files> open_files(const ImportOptions& options, const Choices& choices) {
  ProgressBar bar("Opening");
  files::ReadOptions reading = options.reading;
  reading.on_progress = [&](double done) { bar.advance(done); };
  ByType<Files> by_type;
  for (const std::string& path : options.files) {
    const std::string name = path == "-" ? "standard input" : repair_utf8(path);
    about_file(name, [&] {
      for (files::OpenFile& file : files::open_sources(path, reading, choices)) {
        const bool may_differ =
            choices.type == ItemType::Product && choices.id_column.empty() && choices.region_column.empty();
        Files& same = by_type[may_differ ? file.source->facts.type.value_or(choices.type) : choices.type];
        same.names.push_back(file.member.empty() ? name : fmt::format("{}: {}", name, file.member));
        same.sources.push_back(std::move(file.source));
      }
    });
  }
  return by_type;
}

/// The import of one item type: survey the files, plan, set the site up, send, and finish the sync.
class Import {
 public:
  Import(const CommonOptions& common, const ImportOptions& options, Choices choices, Files files)
      : target_(common.target),
        options_(options),
        patches_(options.patch || !options.region_column.empty()),
        names_(std::move(files.names)),
        survey_(std::move(choices)),
        type_(survey_.choices().type),
        site_(client_, target_.site),
        report_(type_, names_, common.json, options.dry_run),
        sources_(std::move(files.sources)) {}

  /// Reads the files and decides. Whatever stops the import does so here, before anything is written.
  void prepare() {
    find_snapshot();
    survey_files();
    plan_ = make_plan(survey_, snapshot_ ? site_.schema(snapshot_->collection(type_), type_) : Schema(type_));
    report_.describe(*plan_);
  }

  void carry_out() {
    learn_categories(*plan_);
    options_.dry_run ? rehearse(*plan_) : write(*plan_);
  }

  /// Comes before `carry_out`. The other import may set the site up.
  void bring_along(Import& other) {
    other.prepare();
    other.carry_out();
    report_.include(other.report_, other.tally_);
    find_snapshot();
  }

  bool finish(double seconds) const { return report_.finish(tally_, deleted_, seconds); }

 private:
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
                                options_.patch ? "--patch" : "--region-column"));
    }
  }

  void read(size_t file, ProgressBar& bar, const Source::Visitor& visit) {
    sources_[file]->read([&](const SourceRecord& record) {
      bar.advance((static_cast<double>(file) + record.progress) / static_cast<double>(names_.size()));
      visit(record);
    });
  }

  void survey_files() {
    ProgressBar bar("Reading");
    for (size_t file = 0; file < names_.size(); ++file) {
      about_file(names_[file], [&] {
        survey_.begin_file(names_[file]);
        read(file, bar, [&](const SourceRecord& record) { survey_.add(record); });
      });
      survey_.end_file(sources_[file]->facts);
      bar.wipe();
      for (const std::string& note : sources_[file]->facts.notes)
        report_.note(fmt::format("{}: {}", names_[file], note));
    }
    for (const FileSurvey& file : survey_.files()) {
      is_whole_ &= file.records > 0 && file.unreadable == 0;
      if (file.records + file.unreadable == 0)
        report_.fail(fmt::format("{} is empty: it has no records", file.name));
    }
  }

  void learn_categories(const Plan& plan) {
    if (!has_categories(plan)) return;
    // A sync of categories would delete the ancestors that have no record, unless they are put again.
    if (snapshot_ && !(options_.sync && type_ == ItemType::Category)) {
      client_.for_each(site_.path("streaming-view", {"category"}), target_.query(), "items",
                       [&](const Json& category) {
                         taxonomy_.know(category.at("id").text, category.string_or("path", ""));
                       });
    }
    taxonomy_.learn(survey_, plan);
    if (!taxonomy_.additions().empty())
      report_.note(
          fmt::format("Categories made from paths and names: {}", grouped(taxonomy_.additions().size())));
  }

  /// Calls `take(converted, line)` for each record that converts and passes `check`, and rejects the others.
  void convert(const Plan& plan, size_t file, ProgressBar& bar, const auto& check, const auto& take) {
    Converter converter(survey_, plan, taxonomy_, file);
    read(file, bar, [&](const SourceRecord& record) {
      std::string converted;
      try {
        converted = converter.convert(record);
        check(converted, converter.id());
      } catch (const Problem& problem) {
        is_whole_ = false;
        return tally_.reject(file, record.line, converter.id(), problem);
      }
      take(std::move(converted), record.line);
    });
  }

  /// The server decides on each record as it would in earnest. With no snapshot yet, every good record is
  /// new.
  void rehearse(const Plan& plan) {
    ProgressBar bar("Checking");
    JsonDocument document;
    absl::flat_hash_set<std::string> named;
    for (size_t file = 0; file < names_.size(); ++file) {
      Uploader uploader(client_, {"POST", ingest_path("/rehearsals"), target_.query()}, file, tally_,
                        rehearsal_of(plan, file));
      const auto check = [&](const std::string& record, std::string_view id) {
        if (options_.sync) named.emplace(id);
        is_whole_ &= !id.empty();
        if (snapshot_) return;
        check_record(document.parse(record), plan.schema);
        if (tally_.added_ids.size() < kExampleIds) tally_.added_ids.emplace_back(id);
      };
      convert(plan, file, bar, check, [&](std::string record, uint64_t line) {
        snapshot_ ? uploader.add(record, line) : tally_.add_new();
        report_.sample(std::move(record));
      });
      uploader.finish(false);
    }
    if (!options_.sync || !snapshot_) return;
    is_whole_ ? count_unnamed(named)
              : report_.fail(fmt::format("the sync would delete nothing, {}", kNotWhole));
  }

  std::string rehearsal_of(const Plan& plan, size_t file) const {
    JsonWriter out;
    out.begin_object().member("patch", patches_);
    if (!patches_ && !options_.replace) out.key("fields").array(plan.files[file].fields);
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
    deleted_ = 0;
    client_.for_each(site_.path("streaming-view", {name_of(type_)}), query, "items", [&](const Json& id) {
      if (named.contains(as_absl(id.text))) return;
      ++*deleted_;
      if (tally_.deleted_ids.size() < kExampleIds) tally_.deleted_ids.emplace_back(id.text);
    });
  }

  void write(const Plan& plan) {
    if (survey_.records() > 0) set_up(plan);
    std::string sync;
    if (options_.sync && is_whole_)
      sync = client_.post(ingest_path("/syncs"), {}, target_.query()).root().at("id").text;

    try {
      make_categories();
      send_files(plan, sync);
      if (!options_.sync) return;
      if (is_whole_) return finish_sync(sync);
      report_.fail(fmt::format("the sync deleted nothing, {}", kNotWhole));
    } catch (const Problem& problem) {
      report_.fail(fmt::format("the import stopped, and is safe to run again: {}", problem.what()));
    }
  }

  void set_up(const Plan& plan) {
    if (site_is_new_) {
      client_.send({"PUT", site_.path("sites")});
      report_.note(fmt::format("Added the site {}", target_.site));
    }
    if (!snapshot_) {
      snapshot_ = site_.go_live(snapshot_type(type_));
      report_.note(
          fmt::format("Created and activated the {} snapshot {}", snapshot_type(type_), snapshot_->id));
    }
    site_.define(snapshot_->collection(type_), plan.additions);
  }

  void make_categories() {
    Request request{"PUT", site_.path("streaming-ingest", {"category"}), target_.query()};
    request.query.add("fields", "name,parent_id");
    Tally made;
    Uploader uploader(client_, std::move(request), 0, made);
    JsonWriter out;
    for (const Taxonomy::Category& category : taxonomy_.additions()) {
      out.begin_object().member("id", category.id).member("name", category.name);
      if (!category.parent_id.empty()) out.member("parent_id", category.parent_id);
      uploader.add(out.end_object().take(), 0);
    }
    uploader.finish(false);
    if (made.rejected == 0) return;
    report_.fail(fmt::format("{} could not be made. The first is {}: {}",
                             count_of(made.rejected, ItemType::Category),
                             skua::quoted(made.rejections.at(0).id), made.rejections.at(0).message));
  }

  std::string ingest_path(std::string_view rest = {}) const {
    return site_.path("streaming-ingest", {name_of(type_)}).append(rest);
  }

  void send_files(const Plan& plan, const std::string& sync) {
    ProgressBar bar("Importing");
    const auto& files = survey_.files();
    for (size_t file = 0; file < files.size(); ++file) {
      Request request{patches_ ? "PATCH" : "PUT", ingest_path(), target_.query()};
      if (!sync.empty()) request.query.add("syncId", sync);
      if (!patches_ && !options_.replace && files[file].records > 0) {
        const std::string fields =
            JsonWriter().begin_object().key("fields").array(plan.files[file].fields).end_object().take();
        request.query.add(
            "fieldSet",
            std::string(
                client_.post(ingest_path("/field-sets"), fields, target_.query()).root().at("id").text));
      }
      Uploader uploader(client_, std::move(request), file, tally_);
      convert(
          plan, file, bar, [](const std::string&, std::string_view) {},
          [&](const std::string& record, uint64_t line) { uploader.add(record, line); });
      uploader.finish(std::all_of(files.begin() + file + 1, files.end(),
                                  [](const FileSurvey& later) { return later.records == 0; }));
    }
  }

  void finish_sync(const std::string& sync) {
    Parameters query = target_.query();
    query.add("expect", std::to_string(survey_.records()));
    query.add("wait", "find");
    if (options_.force) query.add("force", "true");
    try {
      deleted_ = client_.post(ingest_path(fmt::format("/syncs/{}/finish", url_escaped(sync))), {}, query)
                     .root()
                     .at("deleted")
                     .as_integer();
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::Conflict) throw;
      report_.fail(fmt::format("the sync deleted nothing: {}", problem.what()));
    }
  }

  const Target& target_;
  const ImportOptions& options_;
  const bool patches_;
  const std::vector<std::string> names_;
  Survey survey_;
  const ItemType type_;
  Client client_;
  Site site_;
  ImportReport report_;

  bool site_is_new_ = false;
  std::optional<SnapshotFacts> snapshot_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::optional<Plan> plan_;
  Taxonomy taxonomy_;
  Tally tally_;
  /// Whether every file has records, and the server has been sent them all.
  bool is_whole_ = true;
  std::optional<int64_t> deleted_;
};

}  // namespace

bool import_files(const CommonOptions& common, const ImportOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  Choices choices = choices_of(common, options);
  ByType<Files> files = open_files(options, choices);
  if (files[choices.type].names.empty())
    choices.type = files[ItemType::Category].names.empty() ? ItemType::Region : ItemType::Category;
  Import import(common, options, choices, std::exchange(files[choices.type], {}));
  import.prepare();
  for (const ItemType type : kItemTypes) {
    if (files[type].names.empty()) continue;
    CommonOptions quiet = common;
    quiet.json = true;
    // `--snapshot` names one of products, which holds no regions.
    if (type == ItemType::Region) quiet.target.snapshot.clear();
    ImportOptions plain;
    plain.dry_run = options.dry_run;
    Import other(quiet, plain, {.type = type, .numbers = choices.numbers, .dates = choices.dates},
                 std::move(files[type]));
    import.bring_along(other);
  }
  import.carry_out();
  return import.finish(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

}  // namespace skua::cli
