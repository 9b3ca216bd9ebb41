#include "adapters/files/json_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "adapters/files/readers.hpp"
#include "core/base/json_scan.hpp"
#include "core/mapping/mapping.hpp"

namespace skua::files {
namespace {

using namespace json_scan;

constexpr size_t kMaxWrappers = 4;
constexpr size_t kScalarsInOutline = 1000;

constexpr auto kWrapperNames =
    std::to_array<std::string_view>({"items", "data", "records", "results", "result", "rows", "docs",
                                     "documents", "hits", "entries", "value", "response", "catalog", "feed"});

bool names_items_of(ItemType type, std::string_view plain) {
  switch (type) {
    case ItemType::Product: return plain == "products";
    case ItemType::Category: return plain == "categories";
    case ItemType::Content: return plain == "articles" || plain == "pages" || plain == "posts";
    case ItemType::Region: return plain == "regions" || plain == "stores";
  }
  return false;
}

/// An element of an array, or a member of an object.
struct Child {
  /// As it is written, with its quotes.
  std::string_view key;
  size_t value = 0;

  std::string_view name() const { return key.substr(1, key.size() - 2); }
};

/// What the members of an object say about its shape.
struct Outline {
  /// Whether it has the member that `--id` names.
  bool has_chosen_id = false;
  /// Whether it has a member that only a record has.
  bool is_record = false;
  size_t members = 0;
  size_t objects = 0;
  /// The member that is named for the item type, as `products` is.
  std::optional<Child> named;
  /// The members with a name such as `data`, and the other arrays of objects. Two of each show a doubt.
  std::vector<Child> wrappers;
  std::vector<Child> arrays;
  /// The names of its first members that hold no others.
  std::vector<std::string_view> scalars;
};

/// One pass over a file. Its functions take the position of a value and give the position after it, which is
/// kNone if the file ends or is malformed before that.
class Pass {
 public:
  Pass(Input& input, const ReadOptions& options, const importing::Choices& choices,
       const importing::Source::Visitor& visit)
      : input_(input), text_(input.bytes()), options_(options), choices_(choices), visit_(visit) {}

  void run(std::string_view records) {
    size_t at = skip_space(text_, 0);
    if (records.empty() && is_lines(text_.substr(0, at + kMaxRecordBytes), at)) return read_lines(at);
    while (at < text_.size()) {
      intact_to_ = at;
      at = skip_space(text_, read_value(at, records, 0));
    }
    if (at == kNone) {
      fail(locate(intact_to_, text_.size()),
           {Fault::Invalid, "cut_off", "the file is cut off or malformed from here on"});
    }
  }

  void read_lines(size_t at) {
    while (at < text_.size()) {
      const size_t end = std::min(text_.find('\n', at), text_.size());
      emit({{}, at}, end);
      at = skip_space(text_, end);
    }
  }

 private:
  char peek(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }

  /// Calls `visit(Child)`, which gives the position after that child's value.
  size_t walk(size_t at, const auto& visit) {
    const bool is_object = text_[at] == '{';
    for (at = skip_space(text_, at + 1); at < text_.size();) {
      if (text_[at] == (is_object ? '}' : ']')) return at + 1;
      const size_t value = is_object ? member_value(text_, at) : at;
      if (value >= text_.size()) break;
      at = skip_space(text_,
                      visit(Child{text_.substr(at, is_object ? string_end(text_, at) - at : 0), value}));
      if (peek(at) == ',') at = skip_space(text_, at + 1);
      if (at != kNone) input_.reached(at);
    }
    return kNone;
  }

  /// Goes child by child through the outer levels, where a value may be as large as the file.
  size_t skip(size_t at, size_t levels) {
    if (levels == 0 || (text_[at] != '[' && text_[at] != '{')) return value_end(text_, at);
    return walk(at, [&](const Child& child) { return skip(child.value, text_[at] == '[' ? 0 : levels - 1); });
  }

  size_t read_record(const Child& child) {
    intact_to_ = child.value;
    const size_t end = value_end(text_, child.value);
    if (end == kNone) return end;
    emit(child, end);
    return intact_to_ = end;
  }

  size_t read_children(size_t at) {
    return walk(at, [&](const Child& child) { return read_record(child); });
  }

  size_t read_value(size_t at, std::string_view path, size_t depth) {
    if (!path.empty()) return read_path(at, path, depth);
    if (text_[at] == '[') return read_children(at);
    if (text_[at] != '{') return read_record({{}, at});

    const Outline outline = outline_of(at);
    if (outline.is_record ||
        (options_.mapping && options_.mapping->reads_top_of(text_.substr(at, kMaxRecordBytes))))
      return read_record({{}, at});
    if (const std::optional<Child> inner = depth < kMaxWrappers ? wrapped(outline) : std::nullopt) {
      return walk(at, [&](const Child& child) {
        return child.value == inner->value ? read_value(child.value, {}, depth + 1)
                                           : skip(child.value, kMaxWrappers);
      });
    }
    const bool is_keyed = !options_.is_plain && outline.objects * 2 >= outline.members &&
                          !outline.has_chosen_id && !has_column(outline, {"id", "name", "price"});
    return is_keyed ? read_children(at) : read_record({{}, at});
  }

  size_t read_path(size_t at, std::string_view path, size_t depth) {
    bool found = false;
    const auto descend = [&](const Child& child) {
      const std::string_view name = child.name();
      if (path != name && !(path.starts_with(name) && path[name.size()] == '.'))
        return skip(child.value, kMaxWrappers);
      found = true;
      return read_value(child.value, path.substr(std::min(path.size(), name.size() + 1)), depth);
    };
    const size_t end = text_[at] == '{' ? walk(at, descend) : at;
    if (found || end == kNone) return end;
    throw invalid("--records", fmt::format("--records names {}, but there is no such member", quoted(path)));
  }

  Outline outline_of(size_t at) {
    Outline outline;
    walk(at, [&](const Child& child) {
      note_member(child, outline);
      return skip(child.value, kMaxWrappers);
    });
    return outline;
  }

  void note_member(const Child& child, Outline& outline) const {
    const char opening = text_[child.value];
    const char inside = peek(skip_space(text_, child.value + 1));
    const bool holds_objects = opening == '[' && inside == '{';
    const bool may_hold_records = holds_objects || opening == '{' || (opening == '[' && inside == ']');
    ++outline.members;
    outline.is_record |= importing::is_error_list(child.name()) ||
                         (options_.is_plain && (child.name() == "type" || child.name() == "params"));
    outline.objects += opening == '{';

    const std::string plain = may_hold_records ? importing::plain_name(child.name()) : "";
    if (names_items_of(choices_.type, plain)) {
      outline.named = child;
    } else if (std::ranges::find(kWrapperNames, plain) != kWrapperNames.end()) {
      if (outline.wrappers.size() < 2) outline.wrappers.push_back(child);
    } else if (holds_objects) {
      if (outline.arrays.size() < 2) outline.arrays.push_back(child);
    } else if (opening != '{' && opening != '[' && outline.scalars.size() < kScalarsInOutline) {
      outline.scalars.push_back(child.name());
    }
    const std::string_view chosen = choices_.id_column;
    outline.has_chosen_id |=
        !chosen.empty() && (child.name() == chosen || child.name() == chosen.substr(0, chosen.find('.')));
  }

  /// Whether a member has a usual name of one of these properties.
  bool has_column(const Outline& outline, std::initializer_list<std::string_view> properties) const {
    return std::ranges::any_of(outline.scalars, [&](std::string_view name) {
      const auto meaning = importing::usual_meaning(importing::plain_name(name), choices_.type);
      return meaning && std::ranges::find(properties, meaning->property) != properties.end();
    });
  }

  /// The member that holds the records. Empty if the object is a record itself, or holds them by id.
  std::optional<Child> wrapped(const Outline& outline) const {
    if (!outline.named && outline.wrappers.empty() && outline.arrays.empty()) return {};
    // An export may have an id and a name too, but only an item has a price.
    if (has_column(outline, {"price", "stock", "gtin", "parent_id", "location"})) return {};
    if (outline.named) return outline.named;
    if (outline.has_chosen_id || has_column(outline, {"id"})) return {};
    if (outline.objects == outline.members && outline.members > kMaxWrappers) return {};
    const std::vector<Child>& candidates = outline.wrappers.empty() ? outline.arrays : outline.wrappers;

    if (candidates.size() == 1) return candidates[0];
    throw invalid("--records",
                  fmt::format("both {} and {} may hold the records. Name one with --records MEMBER",
                              quoted(candidates[0].name()), quoted(candidates[1].name())));
  }

  void emit(const Child& child, size_t end) {
    importing::SourceRecord record = locate(child.value, end);
    try {
      if (end - child.value > kMaxRecordBytes) {
        throw Problem(Fault::TooLarge, "record_too_large",
                      fmt::format("the record has {} bytes", end - child.value));
      }
      if (!child.key.empty()) record.key = key_.parse(child.key).text;
      record.columns = &document_.parse(text_.substr(child.value, end - child.value));
      const Json* errors = record.columns->find("_errors");
      if (errors != nullptr && errors->is_array() && errors->begin() != errors->end())
        record.failure = &*errors->begin();
      // A download of failed records holds a line that was no JSON as `{"_raw": LINE, "_errors": [...]}`.
      if (const Json* raw = errors != nullptr ? record.columns->find("_raw") : nullptr;
          raw != nullptr && raw->is_string()) {
        record.text = raw->text;
        record.columns = &mended_.parse(raw->text);
      }
      if (!record.columns->is_object()) {
        throw Problem(Fault::Invalid, "not_an_object",
                      fmt::format("a record must be a JSON object, not {}", record.columns->kind_name()));
      }
    } catch (const Problem& problem) {
      if (problem.code() != "invalid_utf8") return fail(record, problem);
      return fail(record,
                  {problem.fault(), problem.code(),
                   fmt::format("{}. If the file has another encoding, name it: --encoding windows-1252",
                               problem.what())});
    }
    visit_(record);
  }

  void fail(importing::SourceRecord record, const Problem& problem) {
    record.columns = nullptr;
    record.problem = &problem;
    visit_(record);
  }

  importing::SourceRecord locate(size_t at, size_t end) {
    const std::string_view passed = text_.substr(counted_to_, at - counted_to_);
    for (size_t found = 0; (found = passed.find('\n', found)) != kNone; ++found) ++line_;
    counted_to_ = at;
    input_.reached(at);
    return {.key = {},
            .line = line_,
            .progress = static_cast<double>(at) / static_cast<double>(text_.size()),
            .text = text_.substr(at, std::min(end - at, kMostKeptBytes))};
  }

  Input& input_;
  std::string_view text_;
  const ReadOptions& options_;
  const importing::Choices& choices_;
  const importing::Source::Visitor& visit_;
  JsonDocument document_;
  JsonDocument key_;
  JsonDocument mended_;
  size_t intact_to_ = 0;
  size_t counted_to_ = 0;
  uint64_t line_ = 1;
};

class JsonSource : public importing::Source {
 public:
  /// With no `options`, it is JSON Lines.
  JsonSource(Input input, std::optional<ReadOptions> options, importing::Choices choices)
      : input_(std::move(input)),
        is_lines_(!options),
        options_(std::move(options).value_or(ReadOptions())),
        choices_(std::move(choices)) {}

  void read(const Visitor& visit) override {
    Pass pass(input_, options_, choices_, visit);
    is_lines_ ? pass.read_lines(0) : pass.run(options_.records);
    input_.release();
  }

 private:
  Input input_;
  bool is_lines_;
  ReadOptions options_;
  importing::Choices choices_;
};

}  // namespace

bool looks_like_json(std::string_view text) {
  constexpr size_t kHeadBytes = size_t{64} << 10;
  const std::string_view head = text.substr(skip_space(text, 0), kHeadBytes);
  if (head.substr(0, 4).find('\0') != kNone) return false;
  return head.empty() || head[0] == '{' || head[0] == '[' || head.find("\n{\"") != kNone;
}

std::unique_ptr<importing::Source> read_json(Input input, const ReadOptions& options,
                                             importing::Choices choices) {
  return std::make_unique<JsonSource>(std::move(input), options, std::move(choices));
}

std::unique_ptr<importing::Source> read_json_lines(Input input) {
  return std::make_unique<JsonSource>(std::move(input), std::nullopt, importing::Choices{});
}

}  // namespace skua::files
