import { PackageOpen } from "lucide-react";
import { useLocation } from "wouter";
import { withQuery } from "../../lib/api";
import { money, plural } from "../../lib/format";
import { useApi, usePages, useParameters, useService, useSnapshots } from "../../lib/hooks";
import { textOf, valueAt } from "../../lib/json";
import { ITEM_TYPES, type Item, type ItemType } from "../../lib/types";
import { Button } from "../../ui/Button";
import { ItemLink, NoCatalog } from "../../ui/catalog";
import { formOf } from "../../ui/Dialog";
import { SearchBox, Select, type Option } from "../../ui/fields";
import { Badge, Card, Page } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { ListTable, type Column } from "../../ui/Table";

const NAMES = { product: "Products", category: "Categories", content: "Content", region: "Stores" };
const text = (heading: string, property: string): Column<Item> => [heading, (item) => textOf(item[property])];
const overrides = (item: Item, kind: string) =>
  Object.keys(valueAt(item, ["overrides", kind]) ?? {}).length || "";

const COLUMNS: Record<ItemType, Column<Item>[]> = {
  product: [
    text("Brand", "brand"),
    ["Price", (item) => money(item.effective_price, item.currency), "number"],
    ["Stock", (item) => textOf(item.stock), "number"],
    ["Variants", (item) => overrides(item, "sku"), "number"],
    ["Stores", (item) => overrides(item, "region"), "number"],
  ],
  category: [text("Path", "path")],
  content: [text("Tags", "tags")],
  region: [text("Currency", "currency_code"), text("Language", "language")],
};

export function Items() {
  const [parameters, change] = useParameters();
  const [, navigate] = useLocation();
  const type = ITEM_TYPES.find((name) => name === parameters.get("type")) ?? "product";
  const snapshot = parameters.get("snapshot") ?? "";
  const others = (useSnapshots().data ?? []).filter(
    ({ collections, state }) => collections[type] && state !== "active",
  );
  const address = withQuery(`${useService("streaming-view")}/${type}`, { snapshotId: snapshot });
  const count = useApi<{ count: number }>(withQuery(address, { responseStyle: "count" })).data?.count;
  const name = (item: Item) => (
    <span className="clamp">
      {textOf(item.name)} {item.hidden && <Badge>hidden</Badge>}
    </span>
  );
  return (
    <Page
      title="Items"
      about="What the store holds, hidden items too. To find one by its words, use the storefront."
    >
      <form
        className="row wrap"
        onSubmit={(event) => {
          event.preventDefault();
          navigate(withQuery("/item", { id: formOf(event.currentTarget).text("id"), type, snapshot }));
        }}
      >
        <SearchBox label="Open an item by its id" name="id" required />
        <Button type="submit">Open</Button>
        <Select
          bare
          label="Item type"
          value={type}
          options={Object.entries(NAMES)}
          onPick={(picked) => change({ type: picked, snapshot: "" })}
        />
        {others.length > 0 && (
          <Select
            bare
            label="Snapshot"
            value={snapshot}
            options={[
              ["", "The active snapshot"],
              ...others.map(({ id, name }): Option => [id, `${id} ${name}`]),
            ]}
            onPick={(id) => change({ snapshot: id })}
          />
        )}
      </form>
      <Card title={NAMES[type]} about={count ? plural(count, "item") : undefined}>
        <ListTable
          from={usePages<Item>(address, "items")}
          empty={
            type === "product" && !snapshot ? (
              <NoCatalog />
            ) : (
              <Empty icon={PackageOpen} title="There are none" />
            )
          }
          columns={[
            ["Id", (item) => <ItemLink id={item.id} type={type} snapshot={snapshot} />],
            ["Name", name],
            ...COLUMNS[type],
          ]}
        />
      </Card>
    </Page>
  );
}
