#include "cli/site.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"

namespace skua::cli {

JsonDocument Site::redefine(ItemType type, const std::string& name, std::string_view definition) {
  const SnapshotFacts active = snapshot(snapshot_type(type)).value();
  JsonWriter request;
  request.begin_object()
      .member("name", name_of(type))
      .member("itemType", name_of(type))
      .member("from", active.collection(type));
  const std::string collection(
      api()
          .post(path("streaming-property", {"collections"}), request.end_object().take())
          .root()
          .at("id")
          .text);
  JsonDocument defined = api().send(
      {"PUT", path("streaming-property", {"collections", collection, "properties", name}), {}, definition});
  api().post(path("streaming-property", {"collections", collection, "publish"}));

  Collections collections = active.collections;
  collections[std::string(name_of(type))] = collection;
  const std::string copy(
      make_snapshot("property set", snapshot_type(type), collections, active.id).root().at("id").text);
  api().post(path("streaming-snapshot", {"snapshots", copy, "complete"}));
  const JsonDocument activated = api().post(path("streaming-snapshot", {"snapshots", copy, "activate"}));
  print_remark(
      fmt::format("Rebuilt the snapshot {0} as {1}, which is now active. {0} is archived, for a rollback",
                  active.id, copy));
  if (const int64_t failed = activated.root().at("carried").at("rejected").as_integer(); failed > 0) {
    print_remark(
        fmt::format("{} writes made meanwhile do not fit the new definition, and are kept as failed records",
                    grouped(failed)));
  }
  return defined;
}

}  // namespace skua::cli
