#include "adapters/files/xml.hpp"

#include <absl/strings/match.h>
#include <expat.h>
#include <fmt/format.h>

#include <algorithm>

#include "adapters/files/readers.hpp"
#include "core/base/json_writer.hpp"

namespace skua::files {
namespace {

using namespace importing;

constexpr size_t kXmlPieceBytes = size_t{256} << 10;

class Feed : public Source, private XmlReader {
 public:
  explicit Feed(Input input) : input_(std::move(input)) {}

  void read(const Visitor& visit) override {
    visit_ = &visit;
    open_.clear();
    if (const std::optional<Problem> problem = parse(input_))
      visit({.problem = &*problem, .key = {}, .line = line(), .progress = 1});
  }

 private:
  /// An element of the item that is being read.
  struct Open {
    bool is_googles = false;
    std::string link{};
    /// Its text, with that of any markup in it.
    std::string text{};
    /// Its children's values as JSON, by name. Google's own elements come before RSS's of the same name.
    std::map<std::string, std::map<bool, std::vector<std::string>>> children{};
  };

  void on_start(const Element& element) override {
    const std::string_view name = element.name();
    if (open_.empty()) {
      if (name != "item" && name != "entry" && name != "product") return;
      first_line_ = line();
      bytes_ = 0;
    } else {
      open_.back().text += text_before();
    }
    if (open_.size() == kMaxNesting)
      throw Problem(Fault::Invalid, "too_deep", "its elements are nested too deeply");
    const bool is_link =
        name == "link" && (element.attribute("rel").empty() || element.attribute("rel") == "alternate");
    open_.push_back({element.qualified != name, std::string(is_link ? element.attribute("href") : "")});
  }

  void on_end(std::string_view name, std::string_view text) override {
    if (open_.empty()) return;
    bytes_ += name.size() + text.size();
    if (bytes_ > kMaxRecordBytes)
      throw Problem(Fault::TooLarge, "record_too_large",
                    fmt::format("the item on line {} is too large", first_line_));
    Open element = std::move(open_.back());
    open_.pop_back();
    element.text += text;
    if (open_.empty()) {
      // A feed of whole items says that a sale is over by leaving its elements out.
      const auto price = element.children.find("price");
      if (facts.implied.empty() && price != element.children.end() && price->second.contains(true) &&
          element.children.contains("title")) {
        facts.implied = {"sale_price", "sale_start", "sale_end"};
      }
      return (*visit_)({.columns = &document_.parse(object_of(element)),
                        .key = {},
                        .line = first_line_,
                        .progress = progress(),
                        .is_text = true});
    }
    if (open_.size() > 1) open_.back().text += element.text;
    const bool is_prose = name == "description" || name == "summary" || name == "title";
    const std::string_view value = element.link.empty() ? trimmed(element.text) : element.link;
    auto& values = open_.back().children[column_name(name)][element.is_googles];
    if (!element.children.empty() && !is_prose) {
      values.push_back(object_of(element));
    } else if (!value.empty()) {
      values.push_back(out_.value(value).take());
    }
  }

  std::string object_of(const Open& element) {
    out_.begin_object();
    for (const auto& [name, by_origin] : element.children) {
      const std::vector<std::string>& values = by_origin.rbegin()->second;
      const std::string all = fmt::format("{}", fmt::join(values, ","));
      out_.key(name).raw(values.empty() ? "null" : values.size() == 1 ? all : "[" + all + "]");
    }
    return out_.end_object().take();
  }

  Input input_;
  const Visitor* visit_ = nullptr;
  std::vector<Open> open_;
  uint64_t first_line_ = 0;
  size_t bytes_ = 0;
  JsonWriter out_;
  JsonDocument document_;
};

}  // namespace

std::string_view XmlReader::Element::attribute(std::string_view wanted) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (Element{*pair, nullptr}.name() == wanted) return pair[1];
  }
  return {};
}

/// An exception must not pass through Expat.
void XmlReader::guarded(const auto& work) {
  if (is_stopped_) return;
  try {
    line_ = XML_GetCurrentLineNumber(parser_);
    work();
  } catch (...) {
    thrown_ = std::current_exception();
    stop();
  }
}

void XmlReader::stop() {
  is_stopped_ = true;
  XML_StopParser(parser_, XML_FALSE);
}

std::optional<Problem> XmlReader::parse(Input& input) {
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate("UTF-8"),
                                                                       XML_ParserFree);
  parser_ = parser.get();
  is_stopped_ = false;
  XML_SetUserData(parser_, this);
  XML_SetStartElementHandler(parser_, [](void* context, const char* name, const char** attributes) {
    auto& self = *static_cast<XmlReader*>(context);
    self.guarded([&] { self.on_start({name, attributes}); });
    self.text_.clear();
  });
  XML_SetEndElementHandler(parser_, [](void* context, const char* name) {
    auto& self = *static_cast<XmlReader*>(context);
    self.guarded([&] { self.on_end(Element{name, nullptr}.name(), self.text_); });
    self.text_.clear();
  });
  XML_SetCharacterDataHandler(parser_, [](void* context, const char* text, int size) {
    auto& self = *static_cast<XmlReader*>(context);
    if (self.text_.size() <= kMaxRecordBytes) self.text_.append(text, size);
  });

  // Many feeds have a blank line before their declaration, which XML forbids.
  const std::string_view bytes = input.bytes();
  const size_t start = std::min(bytes.find('<'), bytes.size());
  for (size_t at = start; !is_stopped_; at += kXmlPieceBytes) {
    const std::string_view piece = bytes.substr(at, kXmlPieceBytes);
    const bool is_last = at + piece.size() == bytes.size();
    progress_ = static_cast<double>(at) / static_cast<double>(bytes.size() + 1);
    if (XML_Parse(parser_, piece.data(), piece.size(), is_last) != XML_STATUS_OK && !is_stopped_) {
      line_ = XML_GetCurrentLineNumber(parser_);
      return Problem(Fault::Invalid, "cut_off",
                     fmt::format("the XML is cut off or malformed from here on ({})",
                                 XML_ErrorString(XML_GetErrorCode(parser_))));
    }
    if (is_last) break;
    input.reached(at);
  }
  input.release();
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  return {};
}

std::string declared_encoding(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 200);
  const std::string_view declaration = head.starts_with("<?xml") ? head.substr(0, head.find("?>")) : "";
  const size_t open = declaration.find_first_of("\"'", declaration.find("encoding"));
  if (open == std::string_view::npos) return {};
  const std::string name(
      declaration.substr(open + 1, declaration.find(declaration[open], open + 1) - open - 1));
  const bool shows = absl::StartsWithIgnoreCase(name, "utf") || absl::EqualsIgnoreCase(name, "iso-8859-1");
  return shows ? "" : name;
}

std::unique_ptr<Source> read_feed(Input input) { return std::make_unique<Feed>(std::move(input)); }

}  // namespace skua::files
