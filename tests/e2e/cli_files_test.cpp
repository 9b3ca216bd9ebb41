#include <fmt/format.h>

#include "adapters/duckdb/database.hpp"
#include "e2e/harness.hpp"
#include "support/paths.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string fixture(std::string_view name) { return test::source_path("tests/e2e/files") / name; }

class Files : public ServerTest {
 protected:
  std::string file(std::string_view content) {
    return server.folder().write(fmt::format("file{}", ++made_), content);
  }

  /// What `--json` prints. Fails the test unless the exit status is as given.
  Doc import(std::vector<std::string> arguments, int status = 0) {
    arguments.insert(arguments.begin(), {"import", "--json"});
    const Outcome outcome = server.cli(arguments);
    EXPECT_EQ(outcome.status, status) << outcome;
    return Doc(outcome.out);
  }

  /// The products that a file gives on a site of its own.
  Doc catalog_of(const std::string& path) {
    const std::string name = fmt::format("site{}", ++made_);
    import({path, "--site", name});
    return Doc(Site(server, name).items("product"));
  }

  Doc product(std::string_view id) { return site.view("product", id).ok(); }

 private:
  int made_ = 0;
};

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

TEST_F(Files, ShopifysRowsBecomeVariantsUnderOldAndNewHeaders) {
  EXPECT_THAT(import({fixture("shopify_old.csv")})["notes"].json(), HasSubstr("unpublished: 1"));
  const Doc shirt = product("linen-shirt");
  EXPECT_EQ(shirt.only({"brand", "tags", "min_price", "max_price"}),
            R"({"brand": "Flax & Co", "tags": ["summer", "linen"], "min_price": 39, "max_price": 1049.5})");
  EXPECT_EQ(shirt["images"].size(), 3);
  const Doc variants = shirt["overrides"]["sku"];
  EXPECT_EQ(variants.size(), 2);
  EXPECT_EQ(variants["LS-S-W"]["properties"].only({"price", "sale_price", "size", "gtin"}),
            R"({"price": 49, "sale_price": 39, "size": "S", "gtin": "0012345678905"})");
  EXPECT_EQ(variants["M / White"]["properties"].only({"available", "sale_price"}), R"({"available": true})");
  EXPECT_EQ(product("mug").only({"price", "sale_price", "sku", "overrides"}),
            R"({"price": 12.5, "sku": "MUG-1"})");
  EXPECT_TRUE(product("cap")["overrides"]["sku"].has("L"));

  const Site shopper = site.as(site.make_key(R"(["find"])"));
  EXPECT_EQ(shopper.find_ids("filter=size:S"), R"(["linen-shirt"])");
  EXPECT_THAT(shopper.find().ok().json(), Not(HasSubstr("cost")));
  EXPECT_EQ(catalog_of(fixture("shopify_new.csv")), Doc(site.items("product")));
}

TEST_F(Files, AProductThatLostARowKeepsItsVariants) {
  const std::string head = "Handle,Title,Option1 Name,Option1 Value,Variant Price\nmug,Mug,,,4\n";
  import({file(head + "tee,Tee,Size,S,5\ntee,,,M,6\n")});
  const Doc before = product("tee");
  for (const char* rows :
       {"tee,Tee,Size,S,5\ntee,,,M", "tee,Tee,Size,S,5\nte", "tee,Tee, long,Size,S,5\ntee,,,M,6\n"}) {
    const Doc report = import({file(head + rows)}, 1);
    EXPECT_EQ(report["counts"].only({"unchanged", "rejected"}), R"({"unchanged": 1, "rejected": 1})") << rows;
    EXPECT_THAT(report["errors"].json(), HasSubstr("other rows of 'tee'"));
    EXPECT_EQ(product("tee"), before);
  }
  EXPECT_THAT(
      import({file("Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO,Shop\ntee,Tee,Size,S,,,,3\n")}, 1)
          .json(),
      HasSubstr("inventory export"));
  EXPECT_THAT(import({file("Handle,Option1 Value,Variant SKU\ntee,S,4.00638E+12\n")}, 1).json(),
              HasSubstr("rounded"));
  EXPECT_EQ(product("tee"), before);
}

TEST_F(Files, PricesAreComparedUnderTheFilesDecimalMark) {
  const std::string head = "Handle;Option1 Value;Variant Price;Variant Compare At Price\n";
  import({file(head + "sofa;;999,50;1.200\nbed;S;899,50;\nbed;L;1.100;\n")});
  EXPECT_EQ(product("sofa").only({"price", "sale_price"}), R"({"price": 1200, "sale_price": 999.5})");
  EXPECT_EQ(product("bed")["price"], "899.5");
  import({file(head + "desk;;900;1.200\n"), "--decimal-mark", "comma"});
  EXPECT_EQ(product("desk").only({"price", "sale_price"}), R"({"price": 1200, "sale_price": 900})");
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

TEST_F(Files, AWooCommerceExportMayHaveBeenThroughASpreadsheet) {
  import({file(
      "ID,Type,Regular price,Date sale price ends,Parent\n1.0,variable,,46460,\n2.0,variation,4,,id:1\n")});
  EXPECT_EQ(product("1").only({"price", "sale_end"}), R"({"price": 4, "sale_end": "2027-03-14T23:59:59Z"})");
}

TEST_F(Files, AWooCommerceDraftKeepsItsVariations) {
  import({file("ID,Type,SKU,Published,Regular price,Parent\n1,variable,D,-1,,\n2,variation,D-S,-1,4,D\n")});
  EXPECT_EQ(product("1").only({"hidden", "price"}), R"({"hidden": true, "price": 4})");
  EXPECT_TRUE(product("1")["overrides"]["sku"].has("D-S"));
}

TEST_F(Files, WooCommercesVariationsFindTheirParents) {
  import({fixture("woocommerce.csv")});
  const Doc pot = product("10");
  EXPECT_EQ(
      pot.only({"description", "category_paths", "max_price"}),
      R"({"description": "Cast iron.\nHeavy.", "category_paths": ["Kitchen > Pots, pans", "Gifts"], "max_price": 32})");
  EXPECT_EQ(pot["overrides"]["sku"]["pot-black"]["properties"]["color"].str(), "Black");
  EXPECT_EQ(pot["overrides"]["sku"]["Red"]["properties"]["available"], "false");
  EXPECT_EQ(product("11").only({"hidden", "effective_price", "sale_end"}),
            R"({"hidden": true, "effective_price": 3, "sale_end": "2099-03-14T23:59:59Z"})");
}

TEST_F(Files, AMerchantFeedIsTheSameAsRssAtomAndText) {
  import({fixture("merchant.xml")});
  EXPECT_EQ(product("007").only({"name", "currency", "effective_price", "sale_start", "available"}),
            R"({"name": "Café & crème", "currency": "EUR", "effective_price": 12,
                "sale_start": "2020-02-24T21:00:00Z", "available": false})");
  EXPECT_EQ(product("S")["overrides"]["sku"]["S-41"]["properties"].only({"price", "size", "available"}),
            R"({"price": 1089, "size": "41", "available": false})");
  for (const char* name : {"merchant.atom", "merchant.txt"})
    EXPECT_EQ(catalog_of(fixture(name)), Doc(site.items("product"))) << name;
}

TEST_F(Files, ASaleEndsWhenTheFeedLeavesItOut) {
  const auto feed = [&](std::string_view more) {
    return file(fmt::format("<rss><item><g:id>A</g:id><g:price>5 USD</g:price>{}</item></rss>", more));
  };
  import(
      {feed("<g:sale_price>4 USD</g:sale_price><g:additional_image_link>https://a.example/w_2,h_2/a.jpg, "
            "https://a.example/b.jpg</g:additional_image_link>")});
  EXPECT_EQ(product("A")["additional_image_link"],
            R"(["https://a.example/w_2,h_2/a.jpg", "https://a.example/b.jpg"])");
  import({feed("")});
  import({feed("<title>Tea</title>"), "--patch"});
  EXPECT_EQ(product("A")["effective_price"], "4");
  import({feed("<title>Tea</title>")});
  EXPECT_EQ(product("A")["effective_price"], "5");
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

TEST_F(Files, AProductsSaleGoesWithTheVariantsThatItCameFrom) {
  import({file("id\titem_group_id\tprice\tsale_price\nS-1\tS\t10 USD\t8 USD\nM\t\t5 USD\t4 USD\n")});
  EXPECT_EQ(product("S")["effective_price"], "8");
  const std::string next = file("id\titem_group_id\tprice\nS-1\tS\t10 USD\nM\t\t5 USD\n");
  EXPECT_EQ(import({next, "--dry-run"})["counts"]["changed"], "1");
  import({next});
  EXPECT_EQ(product("S").only({"effective_price", "sale_price", "min_price"}),
            R"({"effective_price": 10, "min_price": 10})");
  EXPECT_EQ(product("M")["effective_price"], "4");
}

TEST_F(Files, AMerchantIdThatIsAlsoAGroupsWritesOverNothing) {
  const std::string path = file("id\titem_group_id\ttitle\tprice\nS-1\tS\tShoe\t10 USD\nS\t\tSock\t2 USD\n");
  EXPECT_THAT(import({path}, 1)["errors"].json(), AllOf(HasSubstr(R"("line":3)"), HasSubstr("--id id")));
  EXPECT_EQ(product("S")["name"].str(), "Shoe");
  import({path, "--id", "id", "--site", "flat"});
  EXPECT_EQ(Doc(Site(server, "flat").items("product")).only({"name", "currency"}).sorted(),
            R"([{"name": "Shoe", "currency": "USD"}, {"name": "Sock", "currency": "USD"}])");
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

TEST_F(Files, AWooCommerceParentAloneKeepsItsVariantsAndTheirPrice) {
  const std::string head = "ID,Type,SKU,Name,Regular price,Stock,Parent\n";
  import({file(head + "1,variable,D,Dress,,,\n2,variation,D-S,,40,3,D\n3,simple,M,Mug,5,1,\n")});
  import({file(head + "1,variable,D,Gown,,,\n3,simple,M,Mug,5,,\n")});
  EXPECT_EQ(product("1").only({"name", "price", "stock"}), R"({"name": "Gown", "price": 40, "stock": 3})");
  EXPECT_TRUE(product("1")["overrides"]["sku"].has("D-S"));
  EXPECT_FALSE(product("3").has("stock"));
}

TEST_F(Files, AWooCommerceProductWithNoIdOrSkuGoesByItsName) {
  const Doc report =
      import({file("Type,SKU,Name,Regular price,Parent\nsimple,M,Mug,5,\nexternal,,Gift card,20,\n")});
  EXPECT_THAT(report["notes"].json(), HasSubstr("whose name is their id: 1"));
  EXPECT_EQ(product("Gift card")["price"], "20");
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

TEST_F(Files, PipeDelimitedFilesInAZipMakeOneCatalog) {
  import({fixture("pipes.zip")});
  EXPECT_EQ(product("p1").only({"name", "categories", "category_paths", "color", "origin"}),
            R"({"name": "12\" pan", "categories": ["c2"], "category_paths": ["Home > Pans"],
                "color": ["red", "blue"], "origin": "France"})");
  EXPECT_EQ(site.count("product"), 2);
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

TEST_F(Files, RealExportsComeOutRight) {
  const std::filesystem::path makeup = shared_data("makeup");
  if (makeup.empty()) GTEST_SKIP() << "the makeup data is not here";
  EXPECT_EQ(import({makeup / "dataset_products.csv"})["counts"]["changed"].integer(), 931);
  EXPECT_EQ(product("1048").only({"price", "tag_list"}),
            R"({"price": 5, "tag_list": ["cruelty free", "Vegan"]})");
  EXPECT_THAT(product("1048")["product_colors"].str(), testing::StartsWith("[{"));
  import({shared_data("woocommerce") / "sample_products.csv", "--site", "woo"});
  EXPECT_EQ(Site(server, "woo").view("product", "741").ok()["overrides"]["sku"].size(), 3);
  EXPECT_EQ(catalog_of(shared_data("woocommerce") / "importer_sample.csv").size(), 5);
}

}  // namespace
}  // namespace skua::e2e
