// Importing what shops export: Shopify, WooCommerce, Google Merchant and pipe-delimited files.

#include <fmt/format.h>

#include "e2e/files_fixture.hpp"

namespace skua::e2e {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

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

TEST_F(Files, PipeDelimitedFilesInAZipMakeOneCatalog) {
  import({fixture("pipes.zip")});
  EXPECT_EQ(product("p1").only({"name", "categories", "category_paths", "color", "origin"}),
            R"({"name": "12\" pan", "categories": ["c2"], "category_paths": ["Home > Pans"],
                "color": ["red", "blue"], "origin": "France"})");
  EXPECT_EQ(site.count("product"), 2);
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
