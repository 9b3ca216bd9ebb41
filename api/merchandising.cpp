#include "core/find/merchandising.hpp"

#include <fmt/format.h>

#include <ranges>

#include "api/routes.hpp"

namespace skua::api {
namespace {

using Kind = find::Merchandising::Kind;

/// By Kind: the part of the address, the member of a list, and the start of each document's key.
constexpr std::array<std::string_view, 3> kKindNames{"synonyms", "stopwords", "rules"};
constexpr size_t kMaxMerchandisingBytes = 128 << 10;

std::string_view name_of(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }
std::string key_of(Kind kind, std::string_view name) {
  return fmt::format("find/{}/{}", name_of(kind), name);
}

auto documents_of(const Documents& settings, Kind kind) {
  // No name reaches 0xff, as UTF-8 has no such byte.
  return std::ranges::subrange(settings.lower_bound(key_of(kind, "")),
                               settings.lower_bound(key_of(kind, "\xff")));
}

std::string_view name_in_key(Kind kind, std::string_view key) { return key.substr(key_of(kind, "").size()); }

/// The document, with its name added.
void write_document(JsonWriter& out, std::string_view name, std::string_view text) {
  const JsonDocument document(text);
  out.begin_object().member("name", name);
  for (const Json& member : document.root()) {
    if (member.key != "name") out.member(member.key, member);
  }
  out.end_object();
}

const std::string& stored(const Call& call, Kind kind) {
  const Documents& settings = *call.view->settings();
  const auto found = settings.find(key_of(kind, call.path("name")));
  if (found != settings.end()) return found->second;
  throw Problem(Fault::NotFound, "not_found",
                fmt::format("the site's {} have nothing named {}", name_of(kind), quoted(call.path("name"))));
}

template <Kind kKind>
Response get(Call& call) {
  JsonWriter out;
  write_document(out, call.path("name"), stored(call, kKind));
  return {out.take()};
}

template <Kind kKind>
Response list(Call& call) {
  std::map<std::string_view, std::string_view> named;
  for (const auto& [key, text] : documents_of(*call.view->settings(), kKind))
    named[name_in_key(kKind, key)] = text;
  return page_of(call, name_of(kKind), named, write_document);
}

template <Kind kKind>
Response put(Call& call) {
  const std::string& name = call.path("name");
  if (name.size() > kMaxNameBytes)
    throw invalid("name", fmt::format("a name has at most {} bytes", kMaxNameBytes));
  const Json& body = call.json();
  std::string text = JsonWriter().value(body).take();
  if (text.size() > kMaxMerchandisingBytes) {
    throw Problem(Fault::TooLarge, "too_large",
                  fmt::format("the body has more than {} bytes", kMaxMerchandisingBytes));
  }
  find::Merchandising checked;
  checked.add(kKind, name, body);
  const Snapshot* active = call.view->active(SnapshotType::Product);
  checked.check_filters(active != nullptr ? *call.view->schemas(*active)[ItemType::Product]
                                          : Schema(ItemType::Product));
  const Documents& settings = *call.view->settings();
  if (!settings.contains(key_of(kKind, name)) &&
      std::cmp_greater_equal(std::ranges::distance(documents_of(settings, kKind)),
                             find::Merchandising::kMaxDocuments)) {
    throw invalid("name", fmt::format("a site has at most {} entries in its {}",
                                      find::Merchandising::kMaxDocuments, name_of(kKind)));
  }
  JsonWriter out;
  write_document(out, name, text);
  call.amend({{key_of(kKind, name), std::move(text)}});
  return {out.take()};
}

template <Kind kKind>
Response remove(Call& call) {
  stored(call, kKind);
  call.amend({{key_of(kKind, call.path("name")), ""}});
  return object_with("name", call.path("name"));
}

template <Kind kKind>
void add_routes(Routes& routes, std::string_view all, std::string_view one) {
  routes.push_back({"GET", all, scope::kRead, list<kKind>, Accepts{"limit", "cursor"}});
  routes.push_back({"GET", one, scope::kRead, get<kKind>});
  routes.push_back({"PUT", one, scope::kAdmin, put<kKind>});
  routes.push_back({"DELETE", one, scope::kAdmin, remove<kKind>});
}

}  // namespace

std::shared_ptr<const find::Merchandising> MerchandisingCache::get(
    const std::string& site, const std::shared_ptr<const Documents>& settings) {
  std::unique_lock all_sites(mutex_);
  Entry& entry = sites_[site];
  all_sites.unlock();
  const std::lock_guard lock(entry.mutex);
  if (entry.settings == settings) return entry.merchandising;
  auto read = std::make_shared<find::Merchandising>();
  JsonDocument document;
  for (const Kind kind : {Kind::Synonyms, Kind::StopWords, Kind::Rules}) {
    for (const auto& [key, text] : documents_of(*settings, kind))
      read->add(kind, name_in_key(kind, key), document.parse(text));
  }
  entry.settings = settings;
  return entry.merchandising = std::move(read);
}

Routes merchandising_routes() {
  Routes routes;
  add_routes<Kind::Synonyms>(routes, "/find/v1/{site}/synonyms", "/find/v1/{site}/synonyms/{name}");
  add_routes<Kind::StopWords>(routes, "/find/v1/{site}/stopwords", "/find/v1/{site}/stopwords/{name}");
  add_routes<Kind::Rules>(routes, "/find/v1/{site}/rules", "/find/v1/{site}/rules/{name}");
  return routes;
}

}  // namespace skua::api
