#include <fmt/format.h>

#include "api/routes.hpp"
#include "core/mapping/library.hpp"

namespace skua::api {
namespace {

using mapping::Library;
using mapping::Version;

void write_version(JsonWriter& out, std::string_view name, const Version& version) {
  out.begin_object().member("name", name).member("version", version.number());
  out.member("created", format_time(version.created()));
  const JsonDocument definition(version.definition());
  for (const Json& member : definition.root()) out.member(member.key, member);
  out.end_object();
}

Response get_mapping(Call& call) {
  const std::string_view reference = call.path("name");
  JsonWriter out;
  write_version(out, reference.substr(0, reference.find('@')), call.view->mappings().find(reference));
  return {out.take()};
}

Response list_mappings(Call& call) {
  return page_of(call, "mappings", call.view->mappings().all(),
                 [](JsonWriter& out, std::string_view name, const Library::Versions& versions) {
                   write_version(out, name, *versions.rbegin()->second);
                 });
}

Response list_versions(Call& call) {
  const std::string& name = call.path("name");
  return page_of(call, "versions", call.view->mappings().versions(name),
                 [&](JsonWriter& out, uint32_t, const auto& version) { write_version(out, name, *version); });
}

/// What GET adds is left out, so that its reply can be edited and put back.
std::string definition_in(const Json& body) {
  body.allow_only({"mappings", "passThrough", "description", "name", "version", "created"});
  JsonWriter out;
  out.begin_object();
  if (const Json* description = body.optional("description"))
    out.member("description", description->as_string());
  out.member("passThrough", body.boolean_or("passThrough", true)).member("mappings", body.at("mappings"));
  return out.end_object().take();
}

Response put_mapping(Call& call) {
  const std::string& name = call.path("name");
  const std::string definition = definition_in(call.json());
  const mapping::Mapping checked(JsonDocument(definition).root());

  const Claims::Claim claim(call.service.mapping_edits, call.site->name);
  call.refresh_view();
  const Library& library = call.view->mappings();
  if (!library.all().contains(name) || library.find(name).definition() != definition) {
    Documents change;
    // The count outlasts the mapping, so that NAME@VERSION never comes to mean other rules.
    const uint32_t number = call.view->take_number(fmt::format("{}{}", Library::kKey, name), change);
    library.add(name, number, call.arrived, definition, change);
    call.amend(std::move(change));
  }
  return get_mapping(call);
}

Response remove_mapping(Call& call) {
  const Claims::Claim claim(call.service.mapping_edits, call.site->name);
  call.refresh_view();
  call.amend(call.view->mappings().removal(call.path("name")));
  return object_with("name", call.path("name"));
}

}  // namespace

Routes mapping_routes() {
  constexpr Scopes kLook = scope::kRead | scope::kIngest;
  constexpr std::string_view kOne = "/mappings/v1/{site}/{name}";
  return {{"GET", "/mappings/v1/{site}", kLook, list_mappings, Accepts{"limit", "cursor"}},
          {"GET", kOne, kLook, get_mapping},
          {"PUT", kOne, scope::kAdmin, put_mapping},
          {"DELETE", kOne, scope::kAdmin, remove_mapping},
          {"GET", "/mappings/v1/{site}/{name}/versions", kLook, list_versions, Accepts{"limit", "cursor"}}};
}

}  // namespace skua::api
