#include "loader/api.hpp"

#include "core/base/url.hpp"

namespace skua::loader {

std::string Request::target() const {
  std::string text;
  for (const auto& [name, value] : query.pairs())
    text.append(text.empty() ? "?" : "&").append(name).append("=").append(percent_encode(value));
  return path + text;
}

void Api::for_each(const std::string& path, const Parameters& query, std::string_view list,
                   const std::function<void(const Json&)>& visit) {
  std::string cursor;
  do {
    Parameters paged = query;
    paged.add("limit", "5000");
    if (!cursor.empty()) paged.add("cursor", cursor);
    const JsonDocument page = get(path, std::move(paged));
    for (const Json& element : page.root().at(list)) visit(element);
    cursor = page.root().string_or("cursor", "");
  } while (!cursor.empty());
}

Fault fault_of(long status) {
  switch (status) {
    case 400: return Fault::Invalid;
    case 401: return Fault::Unauthenticated;
    case 403: return Fault::Forbidden;
    case 404: return Fault::NotFound;
    case 409: return Fault::Conflict;
    case 410: return Fault::Expired;
    case 413: return Fault::TooLarge;
    case 429: return Fault::Overloaded;
    case 503: return Fault::Unavailable;
    default: return Fault::Internal;
  }
}

Problem problem_in(long status, std::string_view body) {
  const JsonDocument document(body);
  const Json& problem = document.root();
  return {fault_of(status), std::string(problem.at("code").text), std::string(problem.at("detail").text),
          std::string(problem.string_or("field", ""))};
}

}  // namespace skua::loader
