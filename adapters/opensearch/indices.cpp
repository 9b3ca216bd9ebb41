#include "adapters/opensearch/indices.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/base/json_writer.hpp"

namespace skua::opensearch {

std::string_view plural_of(ItemType type) {
  constexpr ByType<std::string_view> kPlurals{{"products", "categories", "content", "regions"}};
  return kPlurals[type];
}

Indices::Indices(Client& client, std::string_view prefix, std::string_view site)
    : client_(client), stem_(fmt::format("{}-{}-", prefix, site)) {}

std::string Indices::of(SnapshotNo snapshot, ItemType type) const {
  return fmt::format("{}s{}-{}", stem_, snapshot, plural_of(type));
}

std::string Indices::alias(ItemType type) const { return fmt::format("{}{}", stem_, plural_of(type)); }

std::optional<SnapshotNo> Indices::snapshot_in(const std::string& index) const {
  SnapshotNo number = 0;
  if (index.size() > stem_.size()) std::from_chars(&index[stem_.size() + 1], &index[index.size()], number);
  const auto names_it = [&](ItemType type) { return index == of(number, type); };
  return std::ranges::any_of(kItemTypes, names_it) ? std::optional(number) : std::nullopt;
}

std::map<std::string, std::string> Indices::list() const {
  const Answer answer =
      client_.call("GET", fmt::format("/{}*/_settings/index.uuid,index.history.uuid?flat_settings=true&"
                                      "expand_wildcards=open,closed",
                                      stem_));
  std::map<std::string, std::string> indices;
  for (const Json& index : answer.body.root()) {
    const Json& settings = index.at("settings");
    indices[std::string(index.key)] = fmt::format("{}{}", settings.string_or("index.uuid", ""),
                                                  settings.string_or("index.history.uuid", ""));
  }
  return indices;
}

/// A delete with an external version creates the index that it names, even where an alias is required.
void Indices::unblock_inlet(const std::string& index) const {
  if (list().contains(inlet(index))) remove(inlet(index));
}

void Indices::create(const std::string& index, std::string_view members) const {
  unblock_inlet(index);
  client_.call("PUT", "/" + index, fmt::format(R"({{"aliases":{{"{}":{{}}}},{}}})", inlet(index), members));
}

void Indices::mend(const std::string& index) const {
  const std::string path = fmt::format("/{}/_alias/{}", index, inlet(index));
  if (client_.call("GET", path, {}, 404).is_ok()) return;
  unblock_inlet(index);
  client_.call("PUT", path, "{}");
}

void Indices::remove(const std::string& index) const { client_.call("DELETE", "/" + index, {}, 404); }

void Indices::show(const ByType<SnapshotNo>& active) const {
  const Answer answer = client_.call("GET", fmt::format("/{}*/_alias", stem_));
  JsonWriter out;
  out.begin_object().key("actions").begin_array();
  const size_t with_no_action = out.size();
  for (const ItemType type : kItemTypes) {
    const std::string wanted = active[type] != 0 ? of(active[type], type) : "";
    const auto begin_action = [&](std::string_view action, std::string_view index) -> JsonWriter& {
      return out.begin_object()
          .key(action)
          .begin_object()
          .member("index", index)
          .member("alias", alias(type));
    };
    bool is_shown = false;
    for (const Json& index : answer.body.root()) {
      if (index.at("aliases").find(alias(type)) == nullptr) continue;
      is_shown |= index.key == wanted;
      if (index.key != wanted) begin_action("remove", index.key).end_object().end_object();
    }
    if (wanted.empty() || is_shown) continue;
    begin_action("add", wanted);
    if (type == ItemType::Product || type == ItemType::Content)
      out.key("filter").raw(R"({"bool":{"must_not":{"term":{"hidden":true}}}})");
    out.end_object().end_object();
  }
  if (out.size() != with_no_action) client_.call("POST", "/_aliases", out.end_array().end_object().take());
}

}  // namespace skua::opensearch
