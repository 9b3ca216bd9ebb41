#include <gmock/gmock.h>

#include <filesystem>

#include "adapters/files/input.hpp"
#include "adapters/files/sheets.hpp"
#include "cli/files.hpp"
#include "core/import/spellings.hpp"
#include "support/paths.hpp"

namespace skua::importing {
namespace {

using testing::ElementsAre;
using testing::Pair;

std::pair<std::string, std::string> both(const Readings& readings) {
  return {readings.american, readings.european};
}

/// The values in the last column, or the codes of the rows that fail.
std::vector<std::string> last_cells(std::string_view content) {
  std::vector<std::string> cells;
  test::source_of(content)->read([&](const SourceRecord& record) {
    cells.emplace_back(record.columns != nullptr ? record.columns[record.columns->extent - 1].text
                                                 : record.problem->code());
  });
  return cells;
}

TEST(Spellings, AmountsHaveOneReadingForEachDecimalMark) {
  EXPECT_THAT(both(read_amount("$1,234.50")), Pair("1234.50", ""));
  EXPECT_THAT(both(read_amount("1\u00a0234,5 €")), Pair("", "1234.5"));
  EXPECT_THAT(both(read_amount("1,234")), Pair("1234", "1.234"));
  EXPECT_THAT(both(read_amount("0,234")), Pair("", "0.234"));
  EXPECT_THAT(both(read_amount("CHF 1'299.-")), Pair("1299", "1299"));
  EXPECT_THAT(both(read_amount("1.299,-")), Pair("", "1299"));
  EXPECT_THAT(both(read_amount("1,299.-")), Pair("1299", ""));
  EXPECT_THAT(both(read_amount("(Rs. 1,00,000)")), Pair("-100000", ""));
  for (const char* text : {"100 GB", "1,2,3", "12-14", "5%", "1.2.3", "$", "10 20"})
    EXPECT_FALSE(read_amount(text).any()) << text;
}

TEST(Spellings, DatesHaveOneReadingForEachOrder) {
  EXPECT_THAT(both(read_date("03/04/2027")), Pair("2027-03-04", "2027-04-03"));
  EXPECT_THAT(both(read_date("3/14/27 12:05 AM")), Pair("2027-03-14T00:05:00Z", ""));
  EXPECT_THAT(both(read_date("4.3.2027")), Pair("2027-04-03", "2027-03-04"));
  EXPECT_TRUE(read_date("4.3.2027").leans_european);
  for (const char* text : {"2027/03/04", "Thu, 4 Mar 2027", "March 4th, 2027", "04-Mar-27"})
    EXPECT_THAT(both(read_date(text)), Pair("2027-03-04", "2027-03-04")) << text;
  for (const char* text : {"30/02/2027", "1.2.10", "10-12-14", "2020-1-5", "May 2027"})
    EXPECT_FALSE(read_date(text).any()) << text;
}

TEST(Spellings, OneCategorysNameMayHaveAComma) {
  EXPECT_THAT(read_list("A > B, C > D", "categories"), ElementsAre("A > B", "C > D"));
  EXPECT_THAT(read_list("Food, Drink > Tea", "categories", "none"), ElementsAre("Food, Drink > Tea"));
  EXPECT_THAT(read_list("Pots, pans", "category"), ElementsAre("Pots, pans"));
}

TEST(Csv, TheEncodingShowsInShortAndLongFiles) {
  std::string padding;
  for (int i = 0; i < 30'000; ++i) padding += "1,plain words\n";
  for (const std::string& start : {std::string("id,name\n"), "id,name\n" + padding}) {
    for (const char* end : {"", "\n", "\n2,and a good many more plain words\n"}) {
      for (const auto& [bytes, text] : {std::pair("é", "é"),
                                        {"茶", "茶"},
                                        {"🍵", "🍵"},
                                        {"é 𝐀", "é 𝐀"},
                                        {"\xe9", "é"},
                                        {"\x92", "’"},
                                        {"\x80", "€"},
                                        {"\x85", "…"}}) {
        EXPECT_THAT(last_cells(start + "1,a" + bytes + end), testing::Contains(std::string("a") + text))
            << text;
      }
    }
  }
  EXPECT_THAT(last_cells({"\xff\xfei\0d\0\n\0\xe9\0", 10}), ElementsAre("é"));
  EXPECT_THAT(last_cells({"\xfe\xff\0i\0d\0\n\0\xe9", 10}), ElementsAre("é"));
}

TEST(Csv, OneOddRowDoesNotDecideTheEncoding) {
  EXPECT_THAT(last_cells("id,name\n1,NESCAF\xc9\xae\n2,Caf\xe9\n"), ElementsAre("NESCAFÉ®", "Café"));
  std::string branded = "id,name\n";
  std::string accented = "id,name\n";
  for (int i = 0; i < 100; ++i) {
    branded += "1,NESCAF\xc9\xae\n";
    accented += "1,Café\n";
  }
  for (int i = 0; i < 200; ++i) branded += "2,plain\n";
  EXPECT_EQ(last_cells(branded + "3,Caf\xe9\n").front(), "NESCAFÉ®");
  const auto cells = last_cells(accented + "2,\xff\n");
  EXPECT_EQ(cells.front() + " " + cells.back(), "Café invalid_utf8");
  EXPECT_THAT(last_cells("id,name\n1,Café\n2,Caf\xc3"), ElementsAre("Café", "invalid_utf8"));
}

TEST(Csv, GivesTheValuesOfCsvSpectrum) {
  const std::filesystem::path folder = test::source_path("../shared/data/csv-spectrum");
  if (!exists(folder)) GTEST_SKIP() << "the csv-spectrum data is not here";
  size_t files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder / "csvs")) {
    const JsonDocument expected(files::Input(folder / "json" / entry.path().stem().concat(".json")).bytes());
    auto row = expected.root().begin();
    test::source_of(files::Input(entry.path()).bytes())->read([&](const SourceRecord& record) {
      ASSERT_TRUE(record.columns != nullptr && row != expected.root().end()) << entry;
      for (const Json& cell : *row) EXPECT_EQ(record.columns->find(cell.key)->text, cell.text) << entry;
      ++row;
    });
    EXPECT_TRUE(row == expected.root().end()) << entry;
    ++files;
  }
  EXPECT_EQ(files, 11);
}

TEST(Sheets, ADurationGoesOnPastADay) {
  files::Cells cells(false);
  cells.put_number(0, 1.5, files::NumberFormat::of(164, "[h]:mm"));
  cells.put_number(1, 1.5, files::NumberFormat::of(46, ""));
  cells.put_number(2, 1.5, files::NumberFormat::of(164, "h:mm"));
  std::vector<std::string> shown;
  const auto take = [&](const Row& row) {
    for (const Json& cell : row.cells) shown.emplace_back(cell.text);
    return true;
  };
  cells.visit(take, 1, 0);
  EXPECT_THAT(shown, ElementsAre("36:00:00", "36:00:00", "12:00:00"));
}

}  // namespace
}  // namespace skua::importing
