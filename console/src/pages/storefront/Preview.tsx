import { ChevronLeft, ChevronRight, SearchX } from "lucide-react";
import { useState } from "react";
import { withQuery, type Query } from "../../lib/api";
import { money, number, plural } from "../../lib/format";
import {
  useApi,
  useCollection,
  useParameters,
  useRegions,
  useService,
  useSettled,
  useSnapshots,
} from "../../lib/hooks";
import { textOf } from "../../lib/json";
import type { Collection, Snapshot } from "../../lib/types";
import { Button } from "../../ui/Button";
import { ItemLink, NoCatalog, Picture, PictureChoice } from "../../ui/catalog";
import { SearchBox, Select } from "../../ui/fields";
import { Badge, Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Facets, facetsOf } from "./Facets";
import { filtersIn, PRICE, type Doc, type Results } from "./search";
import { WhyThisRank } from "./WhyThisRank";

const ROWS = 24;
const LAST_START = 100_000;
const SHOWN = [
  "name",
  "brand",
  "price",
  PRICE,
  "on_sale",
  "min_price",
  "max_price",
  "currency",
  "available",
  "categories",
  "image_url",
];
const SORTS = [
  ["", "Best match"],
  [`${PRICE} asc`, "Lowest price"],
  [`${PRICE} desc`, "Highest price"],
  ["name asc", "Name"],
] as const;

function Product({
  doc,
  rank,
  snapshot,
  currency,
  onExplain,
}: {
  doc: Doc;
  rank: number;
  snapshot: string;
  currency?: string;
  onExplain: () => void;
}) {
  const price = (name: string) => money(doc[name], doc.currency ?? currency);
  const isRange = !doc._sku && price("min_price") !== price("max_price");
  const name = textOf(doc.name) || doc.id;
  return (
    <li className="product">
      <Picture item={doc} />
      <div className="marks">
        <Badge>{number(rank)}</Badge>
        {doc._explain.adjustments.some(({ action }) => action === "pin") && <Badge tone="info">Pinned</Badge>}
        {doc.on_sale && <Badge tone="good">Sale</Badge>}
        {doc.available === false && <Badge tone="warn">Sold out</Badge>}
      </div>
      <small>{textOf(doc.brand)}</small>
      <h3 title={name}>
        <ItemLink id={doc.id} snapshot={snapshot}>
          {name}
        </ItemLink>
      </h3>
      <div className="row price">
        <span className="grow">
          {isRange && <span className="muted">from </span>}
          <strong>{price(isRange ? "min_price" : PRICE)}</strong>{" "}
          {doc.on_sale && !isRange && <del>{price("price")}</del>}
        </span>
        <button className="link" aria-label={`Why this rank: ${name}`} onClick={onExplain}>
          Why this rank
        </button>
      </div>
    </li>
  );
}

function Shop({
  snapshot,
  others,
  collection,
}: {
  snapshot: Snapshot;
  others: Snapshot[];
  collection: Collection;
}) {
  const [parameters, setParameters] = useParameters();
  const [explained, setExplained] = useState<{ doc: Doc; rank: number }>();
  const chosen = (name: string) => parameters.get(name) ?? "";
  const change = (changes: Query) => setParameters({ start: "", ...changes }, true);
  const regions = useRegions().data ?? [];
  const query = useSettled(chosen("query"), 120);
  const start = Number(chosen("start"));
  const snapshotId = snapshot.state === "active" ? "" : snapshot.id;
  const results = useApi<Results>(
    withQuery(useService("find"), {
      query,
      start,
      snapshotId,
      region: chosen("region"),
      sort: chosen("sort"),
      lang: useSettled(chosen("lang")),
      filter: filtersIn(parameters),
      facet: facetsOf(collection),
      facetLimit: 50,
      fl: [
        "id",
        ...SHOWN.filter((name) => collection.properties[name]?.findAttributeSettings.storable),
      ].join(),
      rows: ROWS,
      explain: true,
      // A preview is no shopper's search, and must not teach the ranking.
      record: false,
    }),
    { keep: true },
  );
  const turnTo = (first: number) => {
    setParameters({ start: first || "" });
    scrollTo(0, 0);
  };

  return (
    <>
      <div className="row wrap">
        <SearchBox
          label="Search products"
          value={chosen("query")}
          onChange={(event) => change({ query: event.target.value })}
        />
        {regions.length > 0 && (
          <Select
            bare
            label="Store"
            value={chosen("region")}
            onPick={(region) => change({ region })}
            options={[["", "No store"], ...regions.map(({ id, name }) => [id, name ?? id] as const)]}
          />
        )}
        <input
          aria-label="Language"
          placeholder="Language"
          size={8}
          value={chosen("lang")}
          onChange={(event) => change({ lang: event.target.value })}
        />
        <Select
          bare
          label="Sort"
          value={chosen("sort")}
          onPick={(sort) => change({ sort })}
          options={SORTS}
        />
        {others.length > 1 && (
          <Select
            bare
            label="Snapshot"
            value={snapshot.id}
            onPick={(id) => change({ snapshot: id })}
            options={others.map(({ id, name, state }) => [id, `${id} ${name} (${state})`])}
          />
        )}
      </div>
      <Loaded from={results}>
        {({ numFound, docs, facets, didYouMean, droppedWords }) => (
          <div className="shop">
            <Facets facets={facets} parameters={parameters} change={change} />
            <section className="stack" aria-label="Results" aria-busy={results.isPlaceholderData}>
              <h2 className="found" aria-live="polite">
                {plural(numFound, "product")}
                {didYouMean && <span> for “{didYouMean}”</span>}
                {droppedWords?.length ? <span> · some lack “{droppedWords.join(" ")}”</span> : null}
              </h2>
              <PictureChoice items={docs} />
              {numFound === 0 && (
                <Card>
                  <Empty icon={SearchX} title="Nothing matches">
                    Try fewer words or filters. If shoppers use this word, a synonym can lead them to your
                    products.
                  </Empty>
                </Card>
              )}
              <ol className="products">
                {docs.map((doc, index) => (
                  <Product
                    key={doc.id}
                    doc={doc}
                    rank={start + index + 1}
                    snapshot={snapshotId}
                    currency={regions.find(({ id }) => id === chosen("region"))?.currency_code}
                    onExplain={() => setExplained({ doc, rank: start + index + 1 })}
                  />
                ))}
              </ol>
              {numFound > ROWS && (
                <div className="row center">
                  <Button
                    icon={ChevronLeft}
                    label="Previous page"
                    disabled={start === 0}
                    onClick={() => turnTo(Math.max(0, start - ROWS))}
                  />
                  <span className="muted">
                    Page {number(Math.floor(start / ROWS) + 1)} of {number(Math.ceil(numFound / ROWS))}
                  </span>
                  <Button
                    icon={ChevronRight}
                    label="Next page"
                    disabled={start + ROWS >= Math.min(numFound, LAST_START)}
                    onClick={() => turnTo(start + ROWS)}
                  />
                </div>
              )}
            </section>
          </div>
        )}
      </Loaded>
      {explained && (
        <WhyThisRank
          {...explained}
          query={query}
          isSorted={chosen("sort") !== ""}
          onClose={() => setExplained(undefined)}
        />
      )}
    </>
  );
}

export function Preview() {
  const [parameters] = useParameters();
  const snapshots = useSnapshots();
  const searchable = (snapshots.data ?? []).filter(
    ({ type, state }) => type === "product" && ["active", "complete"].includes(state),
  );
  const snapshot =
    searchable.find(({ id }) => id === parameters.get("snapshot")) ??
    searchable.find(({ state }) => state === "active") ??
    searchable[0];
  const collection = useCollection(snapshot?.collections.product);
  if (snapshot)
    return (
      <Loaded from={collection}>
        {(defined) => <Shop snapshot={snapshot} others={searchable} collection={defined} />}
      </Loaded>
    );
  return (
    <Card>
      <Loaded from={snapshots}>{() => <NoCatalog />}</Loaded>
    </Card>
  );
}
