#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "cli/commands.hpp"
#include "cli/import_report.hpp"
#include "cli/terminal.hpp"
#include "cli/uploader.hpp"
#include "core/base/text.hpp"
#include "core/import/converter.hpp"

namespace skua::cli {
namespace {

using namespace importing;

Choices choices_of(const CommonOptions& common, const ImportOptions& options) {
  Choices choices{parse_item_type(common.target.type), options.id_column, {}};
  for (const std::string& rename : options.renames) {
    const size_t equals = rename.rfind('=');
    if (equals == std::string::npos || !is_utf8(rename)) {
      throw invalid("--map", fmt::format("--map takes COLUMN=PROPERTY, not {}", skua::quoted(rename)));
    }
    choices.renames.push_back({rename.substr(0, equals), rename.substr(equals + 1)});
  }
  return choices;
}

std::vector<std::string> shown_names(const std::vector<std::string>& paths) {
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::string& path : paths) names.push_back(path == "-" ? "standard input" : repair_utf8(path));
  return names;
}

/// One run of `skua import`: survey the files, plan, set the site up, send, and finish the sync.
class Import {
 public:
  Import(const CommonOptions& common, const ImportOptions& options)
      : target_(common.target),
        options_(options),
        names_(shown_names(options.files)),
        survey_(choices_of(common, options)),
        type_(survey_.choices().type),
        site_(client_, target_.site),
        report_(type_, names_, common.json, options.dry_run) {}

  bool run() {
    const auto start = std::chrono::steady_clock::now();
    find_snapshot();
    survey_files();
    const Plan plan =
        make_plan(survey_, snapshot_ ? site_.schema(snapshot_->collection(type_), type_) : Schema(type_));
    report_.describe(plan);
    learn_categories(plan);
    if (options_.dry_run) {
      rehearse(plan);
    } else {
      write(plan);
    }
    return report_.finish(tally_, deleted_,
                          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

 private:
  /// Comes first, so that a server that is down or a bad token shows before a long read.
  void find_snapshot() {
    try {
      snapshot_ = site_.snapshot(snapshot_type(type_), target_.snapshot);
    } catch (const Problem& problem) {
      if (problem.fault() != Fault::NotFound || problem.code() == "unexpected_reply" ||
          !target_.snapshot.empty())
        throw;
      site_is_new_ = true;
    }
    if (!snapshot_ && options_.patch) {
      throw Problem(Fault::Conflict, "no_active_snapshot",
                    "--patch changes items that exist, and the site has none");
    }
  }

  /// Runs the work, and puts the file's name before what it throws.
  void about_file(size_t file, const auto& work) const {
    try {
      work();
    } catch (const Problem& problem) {
      throw Problem(problem.fault(), problem.code(), fmt::format("{}: {}", names_[file], problem.what()),
                    problem.field());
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
      about_file(file, [&] {
        sources_.push_back(files::open_source(options_.files[file], options_.reading, survey_.choices()));
        survey_.begin_file(names_[file]);
        read(file, bar, [&](const SourceRecord& record) { survey_.add(record); });
      });
    }
    for (const FileSurvey& file : survey_.files()) {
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
        check(converted);
      } catch (const Problem& problem) {
        is_whole_ = false;
        return tally_.reject(file, record.line, converter.id(), problem);
      }
      take(std::move(converted), record.line);
    });
  }

  void rehearse(const Plan& plan) {
    ProgressBar bar("Checking");
    JsonDocument document;
    for (size_t file = 0; file < names_.size(); ++file) {
      convert(
          plan, file, bar,
          [&](const std::string& record) { check_record(document.parse(record), plan.schema); },
          [&](std::string record, uint64_t /*line*/) {
            ++tally_.received;
            report_.sample(std::move(record));
          });
    }
  }

  void write(const Plan& plan) {
    if (survey_.records() > 0) set_up(plan);
    is_whole_ = std::ranges::all_of(
        survey_.files(), [](const FileSurvey& file) { return file.records > 0 && file.unreadable == 0; });
    std::string sync;
    if (options_.sync && is_whole_)
      sync = client_.post(ingest_path("/syncs"), {}, target_.query()).root().at("id").text;

    try {
      make_categories();
      send_files(plan, sync);
      if (!options_.sync) return;
      if (is_whole_) return finish_sync(sync);
      report_.fail(
          "the sync deleted nothing, because a file is empty, is cut off or has a record that cannot be "
          "read");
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
      Request request{options_.patch ? "PATCH" : "PUT", ingest_path(), target_.query()};
      if (!sync.empty()) request.query.add("syncId", sync);
      if (!options_.patch && !options_.replace && files[file].records > 0) {
        const std::string fields =
            JsonWriter().begin_object().key("fields").array(plan.files[file].fields).end_object().take();
        request.query.add(
            "fieldSet",
            std::string(
                client_.post(ingest_path("/field-sets"), fields, target_.query()).root().at("id").text));
      }
      Uploader uploader(client_, std::move(request), file, tally_);
      convert(
          plan, file, bar, [](const std::string&) {},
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
  const std::vector<std::string> names_;
  Survey survey_;
  const ItemType type_;
  Client client_;
  Site site_;
  ImportReport report_;

  bool site_is_new_ = false;
  std::optional<SnapshotFacts> snapshot_;
  std::vector<std::unique_ptr<Source>> sources_;
  Taxonomy taxonomy_;
  Tally tally_;
  /// Whether every file has records, and the server has been sent them all.
  bool is_whole_ = true;
  std::optional<int64_t> deleted_;
};

}  // namespace

bool import_files(const CommonOptions& common, const ImportOptions& options) {
  return Import(common, options).run();
}

}  // namespace skua::cli
