#include "loader/upload.hpp"

#include <fmt/format.h>

#include "adapters/files/input.hpp"
#include "loader/report.hpp"

namespace skua::loader {
namespace {

class UploadApi final : public Api {
 public:
  explicit UploadApi(const protocol::Upload& upload) : upload_(upload) {}

  JsonDocument send(const Request& request) override {
    const auto reply =
        upload_.answer(std::string(request.method), request.target(), std::string(request.body));
    if (reply.status != 200) throw problem_in(reply.status, reply.body);
    return JsonDocument(reply.body);
  }

 private:
  const protocol::Upload& upload_;
};

importing::FileOptions upload_options(const Parameters& parameters) {
  try {
    const JsonDocument options(parameters.one("options").value_or("{}"));
    return importing::FileOptions::read(options.root());
  } catch (const Problem& problem) {
    throw invalid("options", fmt::format("'options': {}", problem.what()));
  }
}

ImportSpec upload_spec(const protocol::Upload& upload, std::string path) {
  const Parameters& given = upload.parameters;
  const auto text = [&](std::string_view name, std::string_view fallback) {
    return std::string(given.one(name).value_or(fallback));
  };
  const importing::FileOptions options = upload_options(given);
  const Target target{upload.site->name, text("itemType", "product"), text("snapshotId", "")};
  ImportSpec spec{{{std::move(path), text("name", "the file")}},
                  target,
                  options.choices(parse_item_type(target.type)),
                  files::read_options(options)};
  if (const std::string_view method = given.choice("method", {"columns", "replace", "patch"});
      method != "columns")
    spec.writing = method == "patch" ? Writing::Patch : Writing::Replace;
  spec.sync = given.flag("sync");
  spec.force = given.flag("force");
  spec.dry_run = given.flag("dryRun");
  if (!options.region_column.empty() && (spec.sync || spec.writing == Writing::Replace))
    throw invalid("options", "a file of store prices can be neither a sync nor a replacement");
  spec.reading.most_bytes = upload.most_bytes;
  if (const auto mapping = given.one("mapping"))
    spec.reading.mapping = upload.site->view.get()->mapping(*mapping);
  return spec;
}

}  // namespace

std::string import_upload(protocol::Upload upload) {
  files::Spool file;
  file.write(*upload.content);
  file.flush();
  // It would count against the room that the import's own batches need.
  upload.content.reset();

  const ImportSpec spec = upload_spec(upload, file.path());
  UploadApi api(upload);
  Report report(spec.dry_run);
  return report.json(import_files(api, spec, report));
}

}  // namespace skua::loader
