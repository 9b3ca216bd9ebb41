// Property collections and snapshots, through their states.

#include <fmt/format.h>

#include <future>

#include "e2e/harness.hpp"

namespace skua::e2e {
namespace {

using testing::HasSubstr;

class Collections : public ServerTest {
 protected:
  Doc create(std::string_view item_type, std::string_view more = "") {
    return server
        .post(site.collections(), fmt::format(R"({{"name": "n", "itemType": "{}"{}}})", item_type, more))
        .ok();
  }

  std::string property(std::string_view name) const {
    return site.collections(fmt::format("{}/properties/{}", id, escape(name)));
  }

  std::string id = create("product")["id"].str();
};

std::string names_with_origin(const Doc& collection, std::string_view origin) {
  std::vector<std::string> names;
  for (const Doc& definition : collection["properties"].children()) {
    if (definition["origin"].str() == origin) names.push_back(definition.key());
  }
  std::ranges::sort(names);
  return fmt::format("{}", fmt::join(names, " "));
}

TEST_F(Collections, StartWithTheCanonicalAndDerivedProperties) {
  const Doc product = create("product");
  EXPECT_EQ(product["state"], R"("creating")");
  EXPECT_EQ(names_with_origin(product, "canonical"),
            "available brand categories currency description gtin hidden id image_url link_url name price "
            "sale_end sale_price sale_start stock");
  EXPECT_EQ(names_with_origin(product, "derived"),
            "category_paths effective_price max_price min_price on_sale");
  EXPECT_EQ(names_with_origin(create("category"), "canonical"), "id name parent_id");
  EXPECT_EQ(names_with_origin(create("category"), "derived"), "path");
  EXPECT_EQ(names_with_origin(create("region"), "canonical"), "currency_code id language location name");
  EXPECT_EQ(names_with_origin(create("content"), "canonical"),
            "description hidden id image_url link_url name tags");

  const std::map<std::string, std::vector<std::string>> settings{
      {"searchable", {"id", "gtin", "name", "description", "brand"}},
      {"facetable", {"brand", "categories"}},
      {"filterable", {"brand", "categories", "price", "effective_price", "stock", "available"}},
      {"sortable", {"price", "effective_price", "stock", "available"}}};
  for (const auto& [setting, names] : settings) {
    for (const std::string& name : names)
      EXPECT_EQ(product["properties"][name]["findAttributeSettings"][setting], "true")
          << name << ' ' << setting;
  }
}

TEST_F(Collections, ADefinitionIsPrivateAndOnlyStoredUnlessItSaysOtherwise) {
  server.put(property("Größe / EU"), R"({"type": "string"})").ok();
  EXPECT_EQ(server.get(property("Größe / EU")).ok(), R"({
    "name": "Größe / EU", "origin": "custom", "type": "string", "list": false, "required": false, "default": null,
    "public": false, "findAttributeSettings": {"searchable": false, "weight": 1, "filterable": false,
                                               "facetable": false, "sortable": false, "storable": true}})");
}

TEST_F(Collections, ABadDefinitionIsRefusedWithItsField) {
  const std::map<std::string, std::string> definitions{{"type", R"({"type": "float"})"},
                                                       {"default", R"({"type": "integer", "default": 1.5})"},
                                                       {"lst", R"({"type": "string", "lst": true})"},
                                                       {"list", R"({"type": "string", "list": "yes"})"}};
  for (const auto& [field, definition] : definitions) {
    const Reply reply = server.put(property("x"), definition);
    EXPECT_EQ(reply, 400);
    EXPECT_THAT(reply.json()["field"].str(), HasSubstr(field));
  }
  for (const char* name : {"_x", "overrides", "a\tb"})
    EXPECT_EQ(server.put(property(name), R"({"type": "string"})"), 400);
  EXPECT_EQ(server.put(site.collections(id + "/properties"), R"({"x": {"type": "string"}, "y": {}})"), 400);
  EXPECT_EQ(server.get(property("x")), 404);
}

TEST_F(Collections, DefinitionsChangeWhileCreatingAndOnlyGrowOncePublished) {
  server.put(property("gone"), R"({"type": "string"})").ok();
  server.remove(property("gone")).ok();
  server.put(property("weight"), R"({"type": "string"})").ok();
  server.put(property("weight"), R"({"type": "decimal"})").ok();
  EXPECT_EQ(server.put(property("price"), R"({"type": "string"})"), 409);
  EXPECT_EQ(server.remove(property("price")), 409);
  EXPECT_EQ(server.post(site.collections(id + "/publish"))["state"], R"("published")");
  server.crash_and_restart();

  EXPECT_EQ(server.get(property("gone")), 404);
  EXPECT_EQ(server.put(property("weight"), R"({"type": "decimal"})"), 200);
  EXPECT_EQ(server.put(property("weight"), R"({"type": "integer"})"), 409);
  EXPECT_EQ(server.remove(property("weight")), 409);
  EXPECT_EQ(server.remove(site.collections(id)), 409);
  EXPECT_EQ(server.put(property("height"), R"({"type": "integer"})"), 200);
}

TEST_F(Collections, ACopyCanChangeWithoutTheOriginal) {
  server.put(property("weight"), R"({"type": "string"})").ok();
  server.post(site.collections(id + "/publish")).ok();
  const std::string original = property("weight");
  const Doc copy = create("product", R"(, "from": )" + json_string(id));
  EXPECT_EQ(names_with_origin(copy, "custom"), "weight");
  id = copy["id"].str();
  server.put(property("weight"), R"({"type": "decimal"})").ok();
  EXPECT_EQ(server.get(original)["type"], R"("string")");
  server.remove(site.collections(id)).ok();
  EXPECT_EQ(server.get(site.collections(id)), 404);
}

TEST_F(Collections, MustBePublishedAndOfTheRightTypeForASnapshot) {
  const std::string categories = site.make_collection("category");
  const auto make = [&](const std::string& product) {
    return server.post(site.snapshots(), fmt::format(R"({{"name": "n", "type": "product",
        "collections": {{"product": "{}", "category": "{}"}}}})",
                                                     product, categories));
  };
  EXPECT_EQ(make(id), 409);
  EXPECT_EQ(make(categories), 400);
  server.post(site.collections(id + "/publish")).ok();
  EXPECT_EQ(make(id)["state"], R"("creating")");
  const Reply live_write = site.put("product", R"({"id": "A"})");
  EXPECT_EQ(live_write, 409);
  EXPECT_EQ(live_write.json()["code"], R"("no_active_snapshot")");
}

using EmptySite = ServerTest;

TEST_F(EmptySite, HasNoItemsInViewAndItsDeltaCursorMissesNone) {
  EXPECT_EQ(site.view("product", "A"), 404);
  EXPECT_EQ(server.get(site.path("streaming-view", "product/A/history")), 404);
  EXPECT_EQ(site.count("product"), 0);
  EXPECT_EQ(site.find("query=tea&facet=brand&sort=price+asc")["numFound"], "0");
  const Doc page = server.get(site.path("streaming-view", "product")).ok();
  EXPECT_EQ(page.only({"items", "cursor"}), R"({"items": [], "cursor": null})");

  site.make_catalog("{}", {});
  site.put("product", R"({"id": "A"})").ok();
  std::string cursor = page["deltaCursor"].str();
  EXPECT_EQ(site.deltas(cursor).size(), 1);
}

class Snapshots : public CatalogTest {
 protected:
  std::string state(const std::string& snapshot) {
    return server.get(site.snapshots(snapshot))["state"].str();
  }

  std::string next = site.make_snapshot(catalog);
  std::string in_next = "snapshotId=" + next;
};

TEST_F(Snapshots, APropertyAddedLaterWorksAtOnceInTheLiveSnapshot) {
  const char* record = R"({"id": "A", "material": "wool"})";
  EXPECT_EQ(site.put("product", record).json()["counts"]["rejected"], "1");
  server
      .put(site.collections(catalog.product_collection + "/properties/material"),
           R"({"type": "string", "findAttributeSettings": {"searchable": true}})")
      .ok();
  EXPECT_EQ(site.put("product", record, "wait=find")["counts"]["changed"], "1");
  EXPECT_EQ(site.find_ids("query=wool"), R"(["A"])");
}

TEST_F(Snapshots, EachStateRoutesWritesFurther) {
  std::string cursor = site.delta_cursor();
  site.put("product", R"({"id": "creating"})", in_next + "&wait=all").ok();
  EXPECT_EQ(site.view("product", "creating", in_next), 200);
  EXPECT_EQ(site.view("product", "creating"), 404);
  EXPECT_EQ(site.find(in_next), 409);
  EXPECT_EQ(site.act(next, "activate"), 409);

  EXPECT_EQ(site.act(next, "complete")["state"], R"("complete")");
  site.put("product", R"({"id": "complete"})", in_next + "&wait=find").ok();
  EXPECT_EQ(site.find_ids(in_next).sorted(), R"(["complete", "creating"])");
  EXPECT_EQ(site.find_ids(), "[]");
  EXPECT_EQ(Doc(site.deltas(cursor)), "[]");

  EXPECT_EQ(site.act(next, "activate")["state"], R"("active")");
  EXPECT_EQ(site.find()["numFound"], "2");
  cursor = site.delta_cursor();
  site.put("product", R"({"id": "active"})", "wait=find").ok();
  EXPECT_EQ(site.find()["numFound"], "3");
  EXPECT_EQ(Doc(site.deltas(cursor)).pluck("id"), R"(["active"])");
  std::string from_start;
  EXPECT_EQ(Doc(site.deltas(from_start, in_next)).pluck("id"), R"(["creating", "complete", "active"])");

  EXPECT_EQ(state(catalog.products), "archive");
  EXPECT_EQ(state(catalog.places), "active");
  EXPECT_EQ(site.put("product", R"({"id": "late"})", "snapshotId=" + catalog.products), 409);
}

TEST_F(Snapshots, ActivatingAnArchivedOneRollsBackEvenAfterARestart) {
  site.put("product", R"({"id": "A", "name": "old"})", "snapshotId=" + catalog.products).ok();
  site.put("product", R"({"id": "A", "name": "new"})", in_next).ok();
  site.go_live(next);
  server.crash_and_restart();
  EXPECT_EQ(site.view("product", "A")["name"], R"("new")");
  EXPECT_EQ(site.view("product", "A", "snapshotId=" + catalog.products)["name"], R"("old")");

  site.act(catalog.products, "activate").ok();
  EXPECT_EQ(site.find()["docs"].pluck("name"), R"(["old"])");
  EXPECT_EQ(state(next), "archive");
  EXPECT_EQ(site.patch("product", R"({"id": "A", "price": 1})")["counts"]["changed"], "1");
}

TEST_F(Snapshots, ActivationIsOneSwitchThatFailsNoReadOrLiveWrite) {
  site.put("product", products(0, 500, R"("brand": "old")"), "wait=find").ok();
  site.put("product", products(0, 500, R"("brand": "new")"), in_next).ok();
  site.act(next, "complete").ok();
  const auto switching = std::async(std::launch::async, [&] {
    for (int i = 0; i < 20; ++i) EXPECT_EQ(site.act(i % 2 == 0 ? next : catalog.products, "activate"), 200);
  });
  for (int price = 1; switching.wait_for(std::chrono::seconds(0)) != std::future_status::ready; ++price) {
    EXPECT_EQ(site.find("facet=brand")["facets"]["brand"].pluck("count"), "[500]");
    EXPECT_EQ(site.count("product"), 500);
    const std::string patches = products(0, 500, fmt::format(R"("price": {})", price));
    EXPECT_EQ(site.patch("product", patches, "wait=find")["counts"]["changed"], "500");
  }
}

TEST_F(Snapshots, AHalfLoadedOneIsActivatedOnlyByForce) {
  site.put("product", products(0, 10), "snapshotId=" + catalog.products).ok();
  site.put("product", products(0, 7), in_next).ok();
  site.act(next, "complete").ok();
  const Reply refusal = site.act(next, "activate");
  EXPECT_EQ(refusal, 409);
  EXPECT_THAT(refusal.json()["detail"].str(), HasSubstr("from 10 to 7"));
  EXPECT_EQ(site.act(catalog.products, "archive"), 409);
  EXPECT_EQ(site.count("product"), 10);
  site.act(next, "activate", "force=true").ok();
  EXPECT_EQ(site.count("product"), 7);
}

TEST_F(Snapshots, TheGuardCountsOffersAndIsConfigurable) {
  const char* offer = R"("overrides": {"region": {"north": {"properties": {"price": 1}}}})";
  site.put("product", products(0, 10, offer), "snapshotId=" + catalog.products).ok();
  site.put("product", products(0, 5, offer) + products(5, 10), in_next).ok();
  site.act(next, "complete").ok();
  EXPECT_EQ(site.act(next, "activate"), 409);
  server.set_config("guard: {max_drop_percent: 50}");
  server.restart();
  EXPECT_EQ(site.act(next, "activate"), 200);
}

TEST_F(Snapshots, APlaceSnapshotDecidesWhichOffersShow) {
  site.put("product", R"({"id": "A", "overrides": {"region": {"north": {"properties": {"price": 1}},
                                                              "south": {"properties": {"price": 2}}}}})")
      .ok();
  const std::string places =
      server
          .post(site.snapshots(),
                fmt::format(
                    R"({{"name": "n", "type": "place", "collections": {{"region": "{}"}}, "from": "{}"}})",
                    catalog.region_collection, catalog.places))["id"]
          .str();
  site.remove("region", "north", "snapshotId=" + places).ok();
  site.act(places, "complete").ok();
  EXPECT_EQ(site.act(places, "activate"), 409) << "half of the offers would go";
  site.act(places, "activate", "force=true").ok();
  EXPECT_EQ(site.view("product", "A")["overrides"], R"({"region": {"south": {"properties": {"price": 2}}}})");
  EXPECT_EQ(state(catalog.products), "active");
  EXPECT_EQ(site.put("product", R"({"id": "B"})", "snapshotId=" + places), 400);
}

TEST_F(Snapshots, ACopyHasTheItemsAndVersionsAndThenItsOwnLife) {
  site.put("category", R"({"id": "c", "name": "Shoes"})").ok();
  site.put("product", R"([{"id": "A", "_version": 5, "price": 5, "categories": "c",
                           "overrides": {"region": {"north": {"properties": {"stock": 1}}}}},
                          {"id": "B", "_version": 5, "_delete": true}])")
      .ok();
  const Doc original = site.view("product", "A").ok();
  const std::string in_copy = "snapshotId=" + site.make_snapshot(catalog, catalog.products);
  site.patch("product", R"({"id": "A", "price": 6})").ok();
  server.crash_and_restart();
  EXPECT_EQ(site.view("product", "A", in_copy).ok(), original);
  EXPECT_EQ(site.put("product", R"([{"id": "A", "_version": 4}, {"id": "B", "_version": 4}])",
                     in_copy)["counts"]["stale"],
            "2");
}

TEST_F(Snapshots, ACopyConvertsValuesToItsOwnDefinitions) {
  const char* record = R"({"id": "A", "size": "42", "colour": "red"})";
  site.put("product", record).ok();
  Catalog changed = catalog;
  changed.product_collection = site.make_collection("product", R"({"size": {"type": "integer"}})");
  const std::string in_copy = "snapshotId=" + site.make_snapshot(changed, catalog.products);
  EXPECT_EQ(site.view("product", "A", in_copy).ok().only({"size", "colour"}), R"({"size": 42})");
  EXPECT_EQ(site.put("product", record, in_copy).json()["errors"].pluck("code"), R"(["undefined_property"])");

  site.put("product", R"({"id": "misfit", "size": "XL"})").ok();
  const Doc before = server.get(site.snapshots())["snapshots"];
  EXPECT_THAT(
      [&] { site.make_snapshot(changed, catalog.products); },
      testing::ThrowsMessage<std::runtime_error>(testing::AllOf(HasSubstr("409"), HasSubstr("misfit"))));
  EXPECT_EQ(server.get(site.snapshots())["snapshots"], before);
}

TEST_F(Snapshots, OnlyOneThatIsNotActiveCanBeDeleted) {
  site.put("product", products(0, 3), in_next).ok();
  EXPECT_EQ(server.get(site.snapshots(next))["counts"]["product"], "3");
  EXPECT_EQ(server.remove(site.snapshots(catalog.products)), 409);
  server.remove(site.snapshots(next)).ok();
  EXPECT_EQ(site.put("product", products(0, 1), in_next), 404);
  server.crash_and_restart();
  EXPECT_EQ(server.get(site.snapshots(next)), 404);
  EXPECT_NE(site.make_snapshot(catalog), next);
}

}  // namespace
}  // namespace skua::e2e
