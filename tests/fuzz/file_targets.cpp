// Files that import reads, from their bytes to the records that it would send, and backups.

#include <fmt/format.h>

#include <numeric>

#include "adapters/backup/archive.hpp"
#include "adapters/files/open.hpp"
#include "adapters/files/readers.hpp"
#include "core/base/secrets.hpp"
#include "core/import/converter.hpp"
#include "fuzz/targets.hpp"

namespace skua::fuzz {
namespace {

files::Spool spooled(std::string_view bytes) {
  files::Spool spool;
  spool.write(bytes);
  spool.flush();
  return spool;
}

void convert_all(importing::Source& source) {
  const importing::Choices choices;
  importing::Survey survey(choices);
  survey.begin_file("file");
  size_t surveyed = 0;
  source.read([&](const importing::SourceRecord& record) {
    require((record.columns == nullptr) != (record.problem == nullptr), "a record has columns or a problem");
    survey.add(record);
    ++surveyed;
  });
  const importing::Plan plan = importing::make_plan(survey, Schema(choices.type));
  importing::Taxonomy taxonomy;
  taxonomy.learn(survey, plan);
  importing::Converter converter(survey, plan, taxonomy, 0);
  source.read([&](const importing::SourceRecord& record) {
    --surveyed;
    is_taken([&] { require_json(converter.convert(record)); });
  });
  require(surveyed == 0, "both passes see as many records");
}

void run_text_file(std::string_view bytes) {
  // Libraries read these.
  for (const std::string_view mark : {"PAR1", "\xd0\xcf", "PK"}) {
    if (bytes.starts_with(mark)) return;
  }
  const files::Spool file = spooled(bytes);
  for (const files::OpenFile& opened : files::open_sources(file.path(), {.most_bytes = 1 << 20}, {}))
    convert_all(*opened.source);
}

Inputs text_file_seeds() {
  Inputs seeds{
      R"({"data": {"products": [{"id": 1, "title": "Tea", "price": "1,50 €", "tags": ["a"]}]}})",
      "{\"id\": \"A\", \"category\": \"A > B\", \"variants\": [{\"sku\": \"s\"}]}\n{\"id\": \"B\"}\n"};
  for (const std::string name : {"plain.csv", "shopify_new.csv", "shopify_old.csv", "woocommerce.csv",
                                 "merchant.txt", "merchant.xml", "merchant.atom"})
    seeds.push_back(project_file("tests/e2e/files/" + name));
  return seeds;
}

constexpr auto kWorkbookParts = std::to_array({"xl/workbook.xml", "xl/_rels/workbook.xml.rels",
                                               "xl/styles.xml", "xl/sharedStrings.xml", "xl/sheet.xml"});

/// The input is the parts of a workbook, unzipped.
void run_workbook(std::string_view bytes) {
  std::vector<files::Member> members;
  for (const std::string& part : parts_of(bytes, kWorkbookParts.size()))
    members.push_back({kWorkbookParts.at(members.size()), files::Input(spooled(part).path())});
  convert_all(*files::read_xlsx(members, ""));
}

Inputs workbook_seeds() {
  return {joined(
      {R"(<workbook xmlns:r="r"><workbookPr date1904="1"/><sheets><sheet name="S" r:id="a"/></sheets></workbook>)",
       R"(<Relationships><Relationship Id="a" Target="sheet.xml"/></Relationships>)",
       R"(<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00000"/></numFmts>
          <cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="164"/></cellXfs></styleSheet>)",
       R"(<sst><si><t>id</t></si><si><r><t>na</t></r><r><t>me_x000D_</t></r></si></sst>)",
       R"(<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c><c t="s"><v>1</v></c>
          <c r="D1" t="inlineStr"><is><t>added</t></is></c></row><row r="2"><c s="2"><v>42</v></c>
          <c t="b"><v>1</v></c><c r="D2" s="1"><v>46460.5</v></c></row><row><c><f>1/0</f><v>1E3</v></c>
          <c t="e"><v>#N/A</v></c></row></sheetData></worksheet>)"})};
}

constexpr size_t kTarBlock = 512;
constexpr size_t kTarMagicAt = 257;

/// The input is a backup before compression. Its headers get the right checksums.
void run_backup(std::string_view bytes) {
  constexpr size_t kSumAt = 148;
  std::string tar(bytes);
  for (size_t at = 0; at + kTarBlock <= tar.size(); at += kTarBlock) {
    if (tar.compare(at + kTarMagicAt, 5, "ustar") != 0) continue;
    tar.replace(at + kSumAt, 8, 8, ' ');
    const auto* header = reinterpret_cast<const uint8_t*>(&tar[at]);
    tar.replace(at + kSumAt, 7, fmt::format("{:07o}", std::accumulate(header, header + kTarBlock, 0)));
  }
  backup::unpack(spooled(tar).path(), "the input");
}

Inputs backup_seeds() {
  std::string tar;
  std::string sums;
  const auto add = [&](const std::string& name, const std::string& content) {
    std::string header(kTarBlock, '\0');
    header.replace(0, name.size(), name).replace(124, 11, fmt::format("{:011o}", content.size()));
    tar += header.replace(kTarMagicAt, 5, "ustar").replace(kTarMagicAt + 6, 2, "00") + content;
    tar.resize((tar.size() + kTarBlock - 1) / kTarBlock * kTarBlock);
    sums += fmt::format("{}  {}\n", sha256_hex(content), name);
  };
  add("skua-backup.json", R"({"version": 1, "time": "2027-01-01", "sites": ["default"], "objects": "none"})");
  add("sites/default/log.db", "records");
  add("SHA256SUMS", std::string(sums));
  return {tar.append(2 * kTarBlock, '\0')};
}

}  // namespace

Targets file_targets() {
  return {{"text_file", run_text_file, text_file_seeds},
          {"workbook", run_workbook, workbook_seeds},
          {"backup", run_backup, backup_seeds}};
}

}  // namespace skua::fuzz
