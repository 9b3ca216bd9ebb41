import { History as Clock, Layers as LayersIcon, PackageSearch, Store } from "lucide-react";
import type { ReactNode } from "react";
import { path, Problem, withQuery } from "../../lib/api";
import { money, sentence } from "../../lib/format";
import { useApi, usePages, useParameters, useRegions, useService } from "../../lib/hooks";
import { isObject, textOf, valueAt, type Json, type JsonObject } from "../../lib/json";
import type { Item } from "../../lib/types";
import { Changes, Picture, PictureChoice, TraceLink, Value } from "../../ui/catalog";
import { Badge, Card, Code, Facts, Page, State, Tabs, Time } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { ListTable, Table, type Column } from "../../ui/Table";

/** One override: the keys that lead to it, its own values, and those that it would otherwise have. */
interface Layer {
  keys: string[];
  own: JsonObject;
  inherited: JsonObject;
}

const MOST_COLUMNS = 12;
const PRICES = ["price", "sale_price"];

function objectAt(value: Json | undefined, ...steps: string[]): JsonObject {
  const found = valueAt(value, steps);
  return isObject(found) ? found : {};
}

/** A layer that sets a price inherits no sale price. */
const resolved = (below: JsonObject, own: JsonObject) => ({
  ...below,
  ...(own.price !== undefined && { sale_price: undefined }),
  ...own,
});

function layersOf(item: Item, kind: string): Layer[] {
  return Object.entries(objectAt(item, "overrides", kind)).flatMap(([key, layer]) => {
    const own = objectAt(layer, "properties");
    const variants = Object.entries(objectAt(layer, "sku")).map(([sku, offer]) => ({
      keys: [key, sku],
      own: objectAt(offer, "properties"),
      inherited: resolved(resolved(item, objectAt(item, "overrides", "sku", sku, "properties")), own),
    }));
    return [{ keys: [key], own, inherited: item }, ...variants];
  });
}

function Layers({
  layers,
  keys,
  always = [],
  empty,
}: {
  layers: Layer[];
  keys: Column<Layer>[];
  always?: string[];
  empty?: ReactNode;
}) {
  const names = [...new Set([...layers.flatMap(({ own }) => Object.keys(own)), ...always])].slice(
    0,
    MOST_COLUMNS,
  );
  const column = (name: string): Column<Layer> => [
    sentence(name),
    ({ own, inherited }) => {
      const values: JsonObject = resolved(inherited, own);
      return (
        <span className={Object.hasOwn(own, name) ? undefined : "inherited"}>
          {PRICES.includes(name) ? (
            money(values[name], values.currency)
          ) : (
            <Value of={valueAt(values, [name])} />
          )}
        </span>
      );
    },
    [...PRICES, "stock"].includes(name) ? "number" : undefined,
  ];
  return (
    <Card>
      <Table rows={layers} columns={[...keys, ...names.map(column)]} empty={empty} />
      {layers.length > 0 && <small>Values in italics are inherited.</small>}
    </Card>
  );
}

function StorePrices({ item }: { item: Item }) {
  const names = new Map(useRegions().data?.map(({ id, name }) => [id, name]));
  const layers = layersOf(item, "region");
  const keys: Column<Layer>[] = [["Store", ({ keys: [store] }) => names.get(store!) ?? store]];
  if (layers.some((layer) => layer.keys.length > 1))
    keys.push(["Variant", (layer) => layer.keys[1] ?? <span className="muted">any</span>]);
  return (
    <Layers
      layers={layers}
      keys={keys}
      always={["price", "stock"]}
      empty={<Empty icon={Store} title="Every store uses the product’s own price and stock" />}
    />
  );
}

function History({ address }: { address: string }) {
  const history = usePages<{ time: string; trackingId?: string; op: string; changes: Json }>(
    address,
    "history",
  );
  return (
    <Card>
      <ListTable
        from={history}
        empty={<Empty icon={Clock} title="The log keeps no change to this item" />}
        columns={[
          ["When", ({ time }) => <Time at={time} />, "tight"],
          [
            "Change",
            ({ op, changes }) => (op === "delete" ? <State of="deleted" /> : <Changes patch={changes} />),
          ],
          ["Batch", ({ trackingId }) => trackingId && <TraceLink id={trackingId} />, "tight"],
        ]}
      />
    </Card>
  );
}

function Details({ item, isProduct, history }: { item: Item; isProduct: boolean; history: ReactNode }) {
  const price = (name: string) => money(item[name], item.currency);
  const languages = layersOf(item, "lang");
  const properties = Object.entries(item).filter(([name]) => name !== "overrides");
  return (
    <>
      <PictureChoice items={[item]} />
      {isProduct && (
        <Card>
          <div className="hero">
            <Picture item={item} />
            <div className="stack">
              <span className="muted">
                {[textOf(item.brand), textOf(item.category_paths)].filter(Boolean).join(" · ")}
              </span>
              <div className="row wrap">
                <b>
                  {price("min_price") === price("max_price")
                    ? price("min_price") || "No price"
                    : `${price("min_price")} to ${price("max_price")}`}
                </b>
                {item.on_sale && <Badge tone="good">Sale</Badge>}
                <Badge tone={item.available ? "good" : "warn"}>
                  {item.available ? "Available" : "Sold out"}
                </Badge>
                {item.hidden && <Badge>Hidden</Badge>}
              </div>
              <p className="clamp">{textOf(item.description)}</p>
            </div>
          </div>
        </Card>
      )}
      <Tabs
        tabs={{
          Properties: (
            <Card>
              <Facts of={properties.map(([name, value]) => [name, <Value of={value} />])} />
            </Card>
          ),
          ...(isProduct && {
            Variants: (
              <Layers
                layers={layersOf(item, "sku")}
                keys={[["SKU", ({ keys }) => keys[0]]]}
                always={["price", "stock"]}
                empty={<Empty icon={LayersIcon} title="This product has no variants" />}
              />
            ),
            "Store prices": <StorePrices item={item} />,
          }),
          ...(languages.length > 0 && {
            Languages: <Layers layers={languages} keys={[["Language", ({ keys }) => keys.join(" › ")]]} />,
          }),
          History: history,
          JSON: <Code value={item} />,
        }}
      />
    </>
  );
}

export function ItemPage() {
  const [parameters] = useParameters();
  const id = parameters.get("id") ?? "";
  const type = parameters.get("type") ?? "product";
  const query = { snapshotId: parameters.get("snapshot") };
  const address = useService("streaming-view") + path`/${type}/${id}`;
  const item = useApi<Item>(id ? withQuery(address, query) : undefined);
  const history = <History address={withQuery(`${address}/history`, query)} />;
  const isMissing = !id || (item.error instanceof Problem && item.error.status === 404);
  return (
    <Page
      title={textOf(item.data?.name) || id || "Item"}
      about={[type, id, query.snapshotId].filter(Boolean).join(" · ")}
      back={["/items", "Items"]}
    >
      {isMissing ? (
        <Card>
          <Empty icon={PackageSearch} title={`There is no such ${type}`}>
            It may have been deleted, or be in another snapshot.
          </Empty>
        </Card>
      ) : (
        <Loaded from={item}>
          {(found) => <Details item={found} isProduct={type === "product"} history={history} />}
        </Loaded>
      )}
    </Page>
  );
}
