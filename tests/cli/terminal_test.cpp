#include "cli/terminal.hpp"

#include <gmock/gmock.h>

namespace skua::cli {
namespace {

using testing::ElementsAre;

TEST(Printable, EscapesWhatActsOnATerminal) {
  EXPECT_EQ(printable("a\x1b[2J\r\n\x7f\u009b\u202e"),
            R"(a\u001b[2J\u000d\u000a\u007f\u009b\u202e)");  // NOLINT(misc-misleading-bidirectional)
  EXPECT_EQ(printable("\x9b"), "\ufffd");
  EXPECT_EQ(printable("Crème 茶 😀"), "Crème 茶 😀");
}

TEST(Printable, KeepsTheMeaningOfJson) {
  EXPECT_EQ(JsonDocument(printable("\"\u009b\x7f\"")).root().text, "\u009b\x7f");
}

TEST(Table, AlignsByWidthOnScreenAndLeavesOutEmptyColumns) {
  Table table({"id", "brand", "name"});
  table.add({"緑茶", "", "Green\ntea"});
  table.add({"é", "", "Jam"});
  EXPECT_THAT(table.lines(0), ElementsAre("id    name", "緑茶  Green tea", "é     Jam"));
}

TEST(Table, CutsTheWidestColumnToFit) {
  Table table({"name", "price"});
  table.add({"A very long name for a kettle", "12.5"});
  EXPECT_THAT(table.lines(22), ElementsAre("name             price", "A very long na…  12.5"));
}

TEST(PlainText, ShowsListsWithCommasAndNumbersAsWritten) {
  EXPECT_EQ(plain_text(&JsonDocument(R"(["a", 9007199254740993, {"b": 1}])").root()),
            R"(a, 9007199254740993, {"b":1})");
  EXPECT_EQ(grouped(1234567), "1,234,567");
}

}  // namespace
}  // namespace skua::cli
