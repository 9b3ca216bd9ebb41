#include "support/doc.hpp"

#include <algorithm>
#include <ostream>
#include <stdexcept>

#include "core/base/json_merge.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/problem.hpp"

namespace skua::test {
namespace {

constexpr size_t kShownBytes = 2000;

std::shared_ptr<const JsonDocument> parse(std::string_view json) {
  try {
    return std::make_shared<JsonDocument>(json);
  } catch (const Problem& problem) {
    throw std::runtime_error(problem.what() + (" in: " + std::string(json.substr(0, kShownBytes))));
  }
}

std::string array_of(const std::vector<Doc>& elements) {
  JsonWriter out;
  out.begin_array();
  for (const Doc& element : elements) out.value(element.node());
  return out.end_array().take();
}

}  // namespace

Doc::Doc(std::string_view json) : document_(parse(json)), node_(&document_->root()) {}
Doc::Doc(const std::vector<Doc>& elements) : Doc(array_of(elements)) {}

Doc Doc::operator[](std::string_view key) const {
  if (const Json* member = node_->find(key)) return {document_, *member};
  throw std::runtime_error("no member " + quoted(key) + " in " + json().substr(0, kShownBytes));
}

Doc Doc::operator[](size_t index) const {
  size_t position = 0;
  for (const Json& element : node_->as_array()) {
    if (position++ == index) return {document_, element};
  }
  throw std::runtime_error("no element " + std::to_string(index) + " in " + json().substr(0, kShownBytes));
}

std::vector<Doc> Doc::children() const {
  std::vector<Doc> children;
  for (const Json& child : *node_) children.push_back({document_, child});
  return children;
}

std::string Doc::json() const { return canonical_json(*node_); }

Doc Doc::select(std::initializer_list<std::string_view> keys, bool listed) const {
  if (node_->is_array()) {
    std::vector<Doc> elements = children();
    for (Doc& element : elements) element = element.select(keys, listed);
    return Doc(elements);
  }
  JsonWriter out;
  out.begin_object();
  for (const Json& member : node_->as_object()) {
    if ((std::ranges::find(keys, member.key) != keys.end()) == listed) out.member(member.key, member);
  }
  return Doc(out.end_object().take());
}

Doc Doc::pluck(std::string_view key) const {
  std::vector<Doc> elements = children();
  for (Doc& element : elements) element = element[key];
  return Doc(elements);
}

Doc Doc::sorted() const {
  std::vector<Doc> elements = children();
  std::ranges::sort(elements, {}, &Doc::json);
  return Doc(elements);
}

std::ostream& operator<<(std::ostream& out, const Doc& doc) {
  return out << doc.json().substr(0, kShownBytes);
}

std::string json_string(std::string_view text) { return JsonWriter().value(text).take(); }

}  // namespace skua::test
