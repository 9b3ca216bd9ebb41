// Importing tables and workbooks as people save them, and exporting them.

#include <fmt/format.h>

#include "adapters/duckdb/database.hpp"
#include "e2e/files_fixture.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST_F(Files, ATableAsPeopleSaveItGivesTheSameCatalog) {
  import({fixture("plain.csv")});
  EXPECT_EQ(product("007").only({"name", "price", "stock", "organic", "added", "zip", "category_paths"}),
            R"({"name": "Café crème, 12\" tin", "price": 1234.5, "stock": 1200, "organic": true,
                "added": "2027-03-14T00:00:00Z", "zip": "01234", "category_paths": ["Drinks > Coffee"]})");
  const Doc clean(site.items("product"));
  EXPECT_EQ(
      catalog_of(file(
          "Price list;;\r\n\r\n SKU ;TITLE;Price;Stock;Organic;Added;ZIP;Category;\r\n"
          "007;Caf\xe9 cr\xe8me, 12\" tin;1.234,50 \x80;1.200;Ja;14.03.2027;01234;Drinks>Coffee;\r\n;;;\r\n"
          "A2;Bob\x92s tea;19,99 \x80;0;Nein;02.01.2027;98101;Drinks>Tea;\r\nTotal;;1.254,49;;;;;;\r\n")),
      clean);
  EXPECT_EQ(catalog_of(file(
                "\ufeffsku\ttitle\tprice\tstock\torganic\tadded\tzip\tcategory\r"
                "007\tCafé crème, 12\" tin\t$1,234.50\t1,200\tY\t3/14/2027\t=\"01234\"\tDrinks > Coffee\r"
                "A2\tBob’s tea\t$19.99\t0\tN\t1/2/2027\t98101\tDrinks > Tea")),
            clean);
  for (const char* name : {"plain.xlsx", "plain.xls", "plain.parquet"})
    EXPECT_EQ(catalog_of(fixture(name)), clean) << name;
}

TEST_F(Files, ParquetAsOtherProgramsWriteIt) {
  const auto parquet = [&](std::string_view query) {
    const std::string path = file("");
    duckdb::Database().query(fmt::format("COPY ({}) TO {} (FORMAT parquet)", query, duckdb::literal(path)));
    return path;
  };
  const auto converted = [&](const char* name, bool is_text) {
    return parquet(fmt::format("FROM read_csv({}, all_varchar = {}, null_padding = true)",
                               duckdb::literal(fixture(name)), is_text));
  };
  EXPECT_EQ(catalog_of(converted("plain.csv", true)), catalog_of(fixture("plain.csv")));
  EXPECT_EQ(catalog_of(converted("shopify_old.csv", false)).pluck("min_price"),
            catalog_of(fixture("shopify_old.csv")).pluck("min_price"));
  EXPECT_EQ(
      catalog_of(
          parquet(
              "FROM (VALUES ('A  ', '1.10', [0.1::FLOAT], {'w': 19.99::FLOAT}), (NULL, NULL, NULL, NULL)) "
              "t(id, edition, weights, box)"))
          .only({"id", "edition", "weights", "box"}),
      R"([{"id": "A", "edition": "1.10", "weights": [0.1], "box": {"w": 19.99}}])");
  EXPECT_THAT(import({fixture("wide_decimal.parquet")}, 1).json(), HasSubstr("more than 38 digits"));
}

TEST_F(Files, DatabasesAndOtherCountriesSpellingsAreRead) {
  const Doc clean = catalog_of(
      file("id,brand,price,sale_start,hidden\nA,,1299,2027-03-14,true\nB,Acme,,2027-12-03,false\n"));
  for (const char* rows : {"A;NULL;1299;20270314;t\nB;Acme;\\N;20271203;f\n",
                           "A;;1 299,00 руб.;14. März 2027;ja\nB;Acme;NULL;3 de diciembre de 2027;nein\n",
                           "A;;1299;14-Mrz-27;T\nB;Acme;;3 déc. 2027;F\n"}) {
    EXPECT_EQ(catalog_of(file(std::string("id;brand;price;sale_start;hidden\n") + rows)), clean) << rows;
  }
  for (const char* fake : {"<table><tr><td>id</td></tr></table>",
                           R"(<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"/>)"})
    EXPECT_THAT(import({file(fake)}, 1).json(), HasSubstr("as .xlsx"));
}

TEST_F(Files, AnAmbiguousColumnStopsTheImportUntilAnOptionSettlesIt) {
  const std::string path = file("id;price;added\nA;1,234;03/04/2027\n");
  EXPECT_THAT(import({path}, 1).json(), AllOf(HasSubstr("'price'"), HasSubstr("--decimal-mark")));
  EXPECT_THAT(import({path, "--decimal-mark", "comma"}, 1).json(),
              AllOf(HasSubstr("'added'"), HasSubstr("--date-order")));
  import({path, "--decimal-mark", "comma", "--date-order", "dmy"});
  EXPECT_EQ(product("A").only({"price", "added"}), R"({"price": 1.234, "added": "2027-04-03T00:00:00Z"})");
}

TEST_F(Files, ColumnsAreNamedAsTheHeaderSpellsThem) {
  import({file("Art Nr;Bezeichnung\n1;Tee\n"), "--id", "Art Nr", "--map", "Bezeichnung=name"});
  EXPECT_EQ(product("1")["name"].str(), "Tee");
}

TEST_F(Files, ABadRowFailsAloneWithItsLine) {
  const Doc report =
      import({file("id,name,price\nA,\"Two\nlines\",1\nB,Tea, green,2\nC,\"Open,3\nD,\"Jam\",free\n"
                   "4.00638E+12,Pot,5\nF,\"Best\" mug,6\nG,\"Cup\",7\n")},
             1);
  EXPECT_EQ(report["errors"].pluck("line"), "[4, 5, 6, 7]");
  EXPECT_EQ(Doc(site.items("product")).pluck("name"), R"(["Two\nlines", "\"Best\" mug", "Cup"])");
}

TEST_F(Files, ACutOffFileSaysSoAndDeletesNothing) {
  import({file("id,name,price\nA,Tea,1\nB,Jam,2\nC,Pot,3\n")});
  for (const std::string& cut : {file("id,name,price\nA,Tea,1\nB,Ja"), file("id,name,price\nA,Tea,1\nB,\"Ja"),
                                 file("<rss><item><id>A</id></item><item><id>B"),
                                 file(read_file(fixture("plain.xlsx")).substr(0, 3000)),
                                 file(read_file(fixture("plain.parquet")).substr(0, 900))}) {
    EXPECT_THAT(import({cut, "--sync", "--force"}, 1).json(), HasSubstr("cut off"));
    EXPECT_EQ(site.count("product"), 3);
  }
}

TEST_F(Files, ADateWithDotsHasTheDayFirstUnlessSomethingSaysOtherwise) {
  const std::string rows = "id,sale_start\nA,03.04.2027\n";
  import({file(rows + "B,2027年3月4日\nC,2027. 03. 04.\n")});
  EXPECT_EQ(Doc(site.items("product")).pluck("sale_start"),
            R"(["2027-04-03T00:00:00Z", "2027-03-04T00:00:00Z", "2027-03-04T00:00:00Z"])");
  EXPECT_EQ(catalog_of(file(rows + "B,03.14.2027 9:30 p.m.\n")).pluck("sale_start"),
            R"(["2027-03-04T00:00:00Z", "2027-03-14T21:30:00Z"])");
  import({file(rows), "--date-order", "mdy"});
  EXPECT_EQ(product("A")["sale_start"].str(), "2027-03-04T00:00:00Z");
}

TEST_F(Files, CellsMayBeAsOtherProgramsLeftThem) {
  const Doc report =
      import({file("id,price,sale_price,Qty On Hand,available,gtin\n"
                   "A\u00a0,4.50,,\"1,000\",VERDADERO,4006381333931.0\nB,3,0.00,2,ONWAAR,\n")});
  EXPECT_EQ(product("A").only({"stock", "available", "gtin"}),
            R"({"stock": 1000, "available": true, "gtin": "4006381333931"})");
  EXPECT_EQ(product("B")["available"], "false");
  EXPECT_THAT(report["notes"].json(), HasSubstr("make an item free"));
  EXPECT_THAT(import({file("id,price,stock\nA,4.50,5\nB,\"3,50\",\"1,000\"\n")}, 1).json(),
              HasSubstr("--decimal-mark"));
}

TEST_F(Files, AFlagMayBeWrittenAsAFloat) {
  import({file("ID,Type,Published,In stock?,Regular price,Parent\n1,simple,1.0,0.0,4,\n")});
  EXPECT_EQ(product("1").only({"hidden", "available"}), R"({"hidden": false, "available": false})");
}

TEST_F(Files, ASpreadsheetsDayNumbersAreDatesWhereDatesBelong) {
  import({file(
      "id,Release Date,shipped,units,sale_end\nA,46460,46460.5,46460,46461\nB,46461,2027-01-02,46461,\n")});
  EXPECT_EQ(product("A").only({"release_date", "shipped", "units", "sale_end"}),
            R"({"release_date": "2027-03-14T00:00:00Z", "shipped": "2027-03-14T12:00:00Z", "units": 46460,
                "sale_end": "2027-03-15T00:00:00Z"})");
}

TEST_F(Files, ANumberWithAnUnquotedCommaDoesNotShiftAShortRow) {
  const Doc report = import({file("id,name,price,stock,note\nA,Tea,4.50,3\nB,Sofa,1,250.00,2\nC,Jam,3.20\n"
                                  "D,Bed,2,400,7\nE,Desk,\"1,100.00\",5\nF,Mug,12,150\nG,Pot,9.90,1,iron\n")},
                            1);
  EXPECT_EQ(report["errors"].only({"line", "code"}),
            R"([{"line": 3, "code": "split_number"}, {"line": 5, "code": "split_number"}])");
  EXPECT_EQ(Doc(site.items("product")).pluck("price"), "[4.5, 3.2, 1100, 12, 9.9]");
}

TEST_F(Files, ACommaPartsCategoriesOnlyWhereSomethingShowsIt) {
  const auto paths = [&](const std::string& rows) {
    return catalog_of(file("id,categories\n" + rows))[0]["category_paths"];
  };
  EXPECT_EQ(paths("A,\"Shoes, Sale\"\nB,Sale\n"), R"(["Shoes", "Sale"])");
  EXPECT_EQ(paths("A,\"shoes,sale\"\n"), R"(["shoes", "sale"])");
  EXPECT_EQ(paths("A,\"Food, Beverages\"\nB,Toys|Sale\n"), R"(["Food, Beverages"])");
  EXPECT_EQ(paths("A,\"Food, Beverages\"\nB,\"Food, Beverages > Tea\"\n"), R"(["Food, Beverages"])");
  EXPECT_EQ(paths("A,\"Drinks > Bottles 0,5 l\"\n"), R"(["Drinks > Bottles 0,5 l"])");
  EXPECT_EQ(paths("A,\"Rings under $1,000\"\nB,\"a,b\"\n"), R"(["Rings under $1,000"])");
  EXPECT_EQ(paths("A,\"Home > Pots, Pans\"\n"), R"(["Home > Pots, Pans"])");
  EXPECT_THAT(
      import({file("id,categories\nA,\"Men > Hats, Sale\"\nB,\"Men > Hats, Men > Caps\"\n")}, 1).json(),
      HasSubstr("'Men > Hats, Sale'"));

  const std::string path = file("id,categories\nA,\"Food, Beverages\"\nB,Toys\n");
  EXPECT_THAT(import({path}, 1).json(), AllOf(HasSubstr("'Food, Beverages'"), HasSubstr("--list-separator")));
  import({path, "--list-separator", "none"});
  // Now the site has that category.
  EXPECT_EQ(import({path})["counts"]["unchanged"], "2");
  EXPECT_EQ(product("A")["category_paths"], R"(["Food, Beverages"])");
  import({path, "--list-separator", ","});
  EXPECT_EQ(product("A")["category_paths"], R"(["Food", "Beverages"])");
}

TEST_F(Files, TheEncodingIsPrintedAndAnotherCanBeNamed) {
  for (const auto& [bytes, encoding, name] :
       {std::tuple("\xd7\xe0\xe9", "windows-1251", "Чай"),
        std::tuple("\x97\xce\x92\x83", "shift_jis", "緑茶"),
        std::tuple("\x83\x52\x81\x5b\x83\x71\x81\x5b", "shift_jis", "コーヒー"),
        std::tuple("Caf\x8e", "macintosh", "Café"), std::tuple("M\x9fsli", "macintosh", "Müsli")}) {
    const std::string path = file(fmt::format("id,name\nA,{}\n", bytes));
    EXPECT_THAT(import({path, "--dry-run"})["notes"].json(), HasSubstr("read as windows-1252; --encoding"))
        << name;
    EXPECT_THAT(import({path, "--encoding", encoding})["notes"].json(), HasSubstr(encoding));
    EXPECT_EQ(product("A")["name"].str(), name);
  }
  import(
      {file("id,name\nA,Gr\xf6\xdf"
            "e \x93\xc9t\xe9\x94 5\x80 \x8akoda a\xe7\xe3o \xde\xf3r\xf0ur c\x9cur 2m\xb3\n")});
  EXPECT_EQ(product("A")["name"].str(), "Größe “Été” 5€ Škoda ação Þórður cœur 2m³");
  EXPECT_THAT(import({file("id,name\nA,Café\n")})["notes"].json(), HasSubstr("read as utf-8"));
  EXPECT_THAT(import({file("\xe9\x01\x02,name\nA,B\n")}, 1).json(), HasSubstr("--encoding must name"));
  const std::string unmarked("\x27\x04\x30\x04\x39\x04,\0i\0d\0\n\0x\0,\0A\0", 20);
  EXPECT_THAT(import({file(unmarked)}, 1).json(), HasSubstr("--encoding utf-16le"));
}

TEST_F(Files, WesternEuropeanFilesNeedNoOption) {
  for (const auto& [header, row, name] :
       {std::tuple("R\351f\351rence;D\351signation;Prix TTC;Cat\351gorie;Disponible",
                   "L\222or qu\222on n\222a;1 299,00 \200;Pots, pans;non", "L’or qu’on n’a"),
        std::tuple("Artikelnummer;Bezeichnung;Preis;Kategorie;Verf\374gbar",
                   "Pumpe 5 m\263h;1.299,\226 Euro;Pots, pans;nein", "Pumpe 5 m³h"),
        std::tuple("C\363digo;Nombre;Precio;Categor\355a;Disponible",
                   "\241\241\332ltimas!!;1.299,00;Pots, pans;NO", "¡¡Últimas!!"),
        std::tuple("C\363digo;Nome;Pre\347o;Categoria;Dispon\355vel",
                   "LIM\325ES;R$ 1.299,00;Pots, pans;N\303O", "LIMÕES"),
        std::tuple("Varenummer;Navn;Pris;Kategori;Available", "N\375\376vegi\360;1 299:-;Pots, pans;nei",
                   "Nýþvegið"),
        std::tuple("sku;name;price;category;available", "Home\233Shop;Kr 1299;Pots, pans;no", "Home›Shop")}) {
    const Doc catalog = catalog_of(file(fmt::format("{}\r\nA;{}\r\n", header, row)));
    EXPECT_EQ(catalog[0]["name"].str(), name);
    EXPECT_EQ(catalog[0].only({"id", "price", "available", "category_paths"}),
              R"({"id": "A", "price": 1299, "available": false, "category_paths": ["Pots, pans"]})")
        << name;
  }
}

TEST_F(Files, AWorkbooksCellsAreReadAsItShowsThem) {
  for (const char* name : {"formats.xlsx", "formats.xls"}) {
    const Doc errors = import({fixture(name)}, 1)["errors"];
    EXPECT_EQ(errors.only({"line", "code"}), R"([{"line": 4, "code": "error_cell"}])") << name;
    EXPECT_EQ(Doc(site.items("product"))
                  .only({"id", "name", "gtin", "shelf", "price", "stock", "organic", "added"}),
              R"([{"id": "SKU0007", "name": "Tea é", "gtin": "0012345678905", "shelf": "001-234", "price": 9,
                   "stock": 3, "organic": true, "added": "2027-03-14T00:00:00Z"},
                  {"id": "SKU12345", "name": "Jam", "gtin": "4006381333931", "shelf": "123-456", "price": 1200,
                   "stock": 0, "organic": false}])")
        << name;
    for (const char* id : {"SKU0007", "SKU12345"}) site.remove("product", id).ok();
  }
}

TEST_F(Files, AnOldWorkbooksNumbersAreNotTakenForTimes) {
  // The formats are `0" months"` for the warranty, and `yyyy-mm-dd` for the date, which is day 0 for B.
  import({fixture("numbers.xls")});
  EXPECT_EQ(Doc(site.items("product")).only({"id", "warranty", "added", "price", "stock"}),
            R"([{"id": "A", "warranty": 24, "added": "2027-01-13T18:00:00Z", "price": 19.99, "stock": -7},
                {"id": "B", "warranty": 6, "price": 0.123456789, "stock": 600000000}])");
}

TEST_F(Files, AFormulaWithNoSavedValueFailsItsRow) {
  for (const char* name : {"uncalculated.xlsx", "uncalculated.xls"}) {
    const Doc report = import({fixture(name)}, 1);
    EXPECT_EQ(report["errors"].only({"line", "code"}), R"([{"line": 3, "code": "uncalculated_cell"}])")
        << name;
    EXPECT_EQ(Doc(site.items("product")).pluck("id"), R"(["A"])");
  }
}

TEST_F(Files, ADryRunCountsARepeatedIdAsTheImportDoes) {
  for (const char* id : {"on an empty site", "on a live one"}) {
    const std::string path = file(fmt::format("id,name\n{0},Tea\n{0},Tea\n{0},Jam\n", id));
    const Doc dry = import({path, "--dry-run"});
    EXPECT_EQ(dry["counts"]["added"], "1");
    EXPECT_EQ(dry["examples"]["added"].size(), 1);
    EXPECT_EQ(dry["counts"].without({"added"}), import({path})["counts"]);
  }
}

TEST_F(Files, JsonMayHaveVariantsAndWrittenPrices) {
  import({file(R"([{"id": "A", "price": "$12.50", "sale_end": "14 Mar 2027",
                    "variants": [{"sku": "A-1", "size": 8, "price": "13,50"}]}])")});
  EXPECT_EQ(product("A").only({"price", "max_price", "sale_end"}),
            R"({"price": 12.5, "max_price": 13.5, "sale_end": "2027-03-14T00:00:00Z"})");
}

TEST_F(Files, AStorePriceFileChangesOnlyItsOffers) {
  import({fixture("shopify_old.csv")});
  import({file("Store ID;Name;Lat;Lng\nn;North;45,760;4,84\ns;South;;\n"), "--type", "region"});
  EXPECT_EQ(site.view("region", "n").ok()["location"], R"({"lat": 45.76, "lon": 4.84})");
  import({file("id;Store;price\nmug;n;11,50\nmug;s;12\n"), "--region-column", "Store"});
  const Doc report = import(
      {file("id,sku,store,stock\nmug,,n,3\ncap,L,s,0\nmug,,west,1\nnone,,n,1\n"), "--region-column", "store"},
      1);
  EXPECT_EQ(report["errors"].pluck("line"), "[4, 5]");
  const Doc offers = product("mug")["overrides"]["region"];
  EXPECT_EQ(offers["n"]["properties"].only({"price", "stock"}), R"({"price": 11.5, "stock": 3})");
  EXPECT_EQ(offers["s"]["properties"]["price"], "12");
  EXPECT_EQ(product("cap")["overrides"]["region"]["s"]["sku"]["L"]["properties"]["stock"], "0");
}

TEST_F(Files, ADryRunCountsWhatTheImportThenDoes) {
  import({file("id,price\nA,1\nB,2\nC,3\nD,4\n")});
  std::string cursor = site.delta_cursor();
  const std::string next = file("id,price,colour\nA,1.00,\nB,5,\nC,3,red\nE,6,\nF,free,\n");
  const Doc counts = import({next, "--sync", "--force", "--dry-run"}, 1)["counts"];
  EXPECT_EQ(
      counts,
      R"({"received": 5, "added": 1, "changed": 3, "unchanged": 1, "stale": 0, "deleted": 1, "rejected": 1})");
  EXPECT_TRUE(site.deltas(cursor).empty());
  EXPECT_EQ(import({next, "--sync", "--force"}, 1)["counts"], counts.without({"added"}));
}

TEST_F(Files, ImportingAnExportChangesNothing) {
  import({fixture("shopify_old.csv"), file(R"json(
    [{"id": "-1", "name": "=HYPERLINK(\"x\")", "brand": "'@quoted", "description": "", "Ship Weight": 1.234, "price": -0.5},
    {"id": " 2 ", "name": " two\r\nlines ", "brand": " ", "tags": ["+a, b", "c|d", "\"it's\""], "spec": {"a": [1]},
     "at": {"lat": 1, "lon": 2}, "tiny": 1e-20, "big": 1234567890123456789012345.6789, "sizes": [1.5, 2],
     "sale_end": "2099-01-01T00:00:00.123456789Z", "stock": 0, "available": true, "gtin": "4.00638E+12"}])json")});
  const Doc before(site.items("product"));
  for (const char* name : {"out.jsonl", "out.csv", "out.parquet"}) {
    const std::string path = server.folder().path() / name;
    const Outcome outcome = server.cli({"export", path});
    ASSERT_EQ(outcome.status, 0) << outcome;
    const Doc report = import({path, "--replace"});
    EXPECT_EQ(report["counts"]["unchanged"].integer(), 5) << name;
    EXPECT_EQ(report["defined"], "{}") << name;
    EXPECT_EQ(Doc(site.items("product")), before) << name;
  }
  EXPECT_THAT(read_file(server.folder().path() / "out.csv"), HasSubstr(R"("'-1","'=HYPERLINK)"));
}

}  // namespace
}  // namespace skua::e2e
