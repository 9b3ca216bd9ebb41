#include "core/import/mapped.hpp"

#include <map>

#include "core/base/json_writer.hpp"

namespace skua::importing {
namespace {

class Respelt : public Source {
 public:
  Respelt(std::unique_ptr<Source> source, std::map<std::string, std::string, std::less<>> names)
      : source_(std::move(source)), names_(std::move(names)) {
    facts = source_->facts;
    for (std::string& column : facts.columns) column = name_of(column);
  }

  void read(const Visitor& visit) override {
    std::vector<Json> nodes;
    source_->read([&](SourceRecord record) {
      if (record.columns != nullptr) {
        nodes.assign(record.columns, record.columns + record.columns->extent);
        for (Json& node : nodes) node.key = name_of(node.key);
        record.columns = nodes.data();
      }
      visit(record);
    });
    facts.notes = source_->facts.notes;
  }

 private:
  std::string_view name_of(std::string_view column) const {
    const auto found = names_.find(column);
    return found == names_.end() ? column : found->second;
  }

  std::unique_ptr<Source> source_;
  std::map<std::string, std::string, std::less<>> names_;
};

class Mapped : public Source {
 public:
  Mapped(std::unique_ptr<Source> source, const mapping::MappingPtr& mapping, Micros now)
      : source_(std::move(source)), mapper_(mapping, limits_, now) {
    facts = source_->facts;
    facts.columns = columns_left();
  }

  void read(const Visitor& visit) override {
    source_->read([&](SourceRecord record) {
      if (record.columns == nullptr) return visit(record);
      try {
        record.columns = &mapper_.map_item(*record.columns, record.key);
      } catch (const Problem& problem) {
        // In this form, a replay can take it through a mended mapping.
        const std::string text = JsonWriter().value(*record.columns).take();
        record.text = text;
        record.damaged = std::exchange(record.columns, nullptr);
        record.problem = &problem;
        return visit(record);
      }
      if (record.columns->find("id") != nullptr) record.key = {};
      visit(record);
    });
    facts.notes = source_->facts.notes;
  }

 private:
  /// A shop's export is still known as one, if the mapping passes its columns on.
  std::vector<std::string> columns_left() {
    std::vector<Json> row{{Json::Kind::Object, static_cast<uint32_t>(facts.columns.size() + 1), {}, {}}};
    for (const std::string& column : facts.columns) row.push_back({Json::Kind::Null, 1, column, {}});
    std::vector<std::string> left;
    try {
      const Json& result = mapper_.map(row[0]);
      for (const std::string& column : facts.columns) {
        if (result.find(column) != nullptr) left.push_back(column);
      }
    } catch (const Problem&) {
      return facts.columns;
    }
    return left;
  }

  std::unique_ptr<Source> source_;
  const Limits limits_;
  mapping::Mapper mapper_;
};

}  // namespace

std::unique_ptr<Source> spelt_for(std::unique_ptr<Source> source, const mapping::Mapping& mapping) {
  const Source::Facts& facts = source->facts;
  std::map<std::string, std::string, std::less<>> names;
  for (size_t i = 0; i < facts.headings.size(); ++i) {
    const std::string& heading = facts.headings[i];
    if (heading != facts.columns[i] &&
        mapping.reads_top_of(JsonWriter().begin_object().member(heading, 0).end_object().take()))
      names.emplace(facts.columns[i], heading);
  }
  if (names.empty()) return source;
  return std::make_unique<Respelt>(std::move(source), std::move(names));
}

std::unique_ptr<Source> mapped(std::unique_ptr<Source> source, const mapping::MappingPtr& mapping,
                               Micros now) {
  return std::make_unique<Mapped>(spelt_for(std::move(source), *mapping), mapping, now);
}

}  // namespace skua::importing
