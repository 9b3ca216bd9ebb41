#include "loader/plain_import.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "core/base/bytes.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"

namespace skua::loader {
namespace {

std::string plain_record(JsonWriter& out, const importing::SourceRecord& record) {
  out.begin_object();
  for (const Json& member : *record.columns) {
    if (!importing::is_error_list(member.key) && !(record.is_text && member.is_null()))
      out.member(member.key, member);
  }
  return out.end_object().take();
}

class RowKeys {
 public:
  explicit RowKeys(std::string_view seed) : seed_(seed.empty() ? 0 : digest(seed).low) {}

  std::string mark(std::string object, const Json& members) {
    const Json* id = members.find("id");
    if (seed_ == 0 || object == "{}" || members.find("_key") != nullptr ||
        (id != nullptr && !id->text.empty()))
      return object;
    const Digest content = digest(object, seed_);
    object.pop_back();
    return fmt::format(R"({},"_key":"{:x}{:x}-{}"}})", object, content.high, content.low,
                       ++counts_[content.low]);
  }

 private:
  uint64_t seed_;
  absl::flat_hash_map<uint64_t, uint32_t> counts_;
};

}  // namespace

PlainOutcome load_plain(Api& api, const Request& request, const std::vector<InputFile>& inputs,
                        files::ReadOptions reading, Listener& listener, uint64_t skip,
                        std::string_view row_seed) {
  reading.is_plain = true;
  const std::vector<NamedSource> sources = open_files(inputs, std::move(reading), {}, listener);
  PlainOutcome outcome;
  JsonWriter out;
  RowKeys keys(row_seed);
  uint64_t seen = 0;
  for (const NamedSource& named : sources) {
    const size_t file = outcome.files.size();
    outcome.files.push_back(named.name);
    Uploader uploader(api, file, outcome.tally);
    const size_t lane = uploader.open_lane(request);
    const auto send = [&](const importing::SourceRecord& record) {
      listener.progress("Importing",
                        (static_cast<double>(file) + record.progress) / static_cast<double>(sources.size()));
      ++seen;
      if (record.columns != nullptr || record.problem->code() != "cut_off") outcome.whole_records = seen;
      if (seen <= skip) return;
      if (record.columns != nullptr)
        return uploader.add(lane, keys.mark(plain_record(out, record), *record.columns), record.line);
      // As one string, so that the server cannot take any part of it for a record.
      uploader.add(lane, out.value(repair_utf8(record.text)).take(), record.line, record.problem);
    };
    about_file(named.name, [&] { named.source->read(send); });
    uploader.finish(false);
    for (const std::string& note : named.source->facts.notes)
      listener.note(fmt::format("{}: {}", named.name, note));
  }
  return outcome;
}

}  // namespace skua::loader
