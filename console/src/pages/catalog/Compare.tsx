import { ArrowRight, Equal, GitCompareArrows } from "lucide-react";
import { path, Problem, withQuery } from "../../lib/api";
import { useApi, usePages, useParameters, useService, useSnapshots } from "../../lib/hooks";
import { textOf, type Json } from "../../lib/json";
import { ITEM_TYPES, type Item } from "../../lib/types";
import { Changes, ItemLink } from "../../ui/catalog";
import { Select, type Option } from "../../ui/fields";
import { Card, Page, Stat, State } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { ListTable } from "../../ui/Table";
import { DefinitionChanges } from "./DefinitionChanges";

export type Difference = Record<"added" | "changed" | "deleted", number>;

interface Delta {
  itemType: string;
  id: string;
  op: "upsert" | "delete";
  changes: Json;
}

export function DifferenceStats({ of }: { of: Difference }) {
  return (
    <div className="stats">
      <Stat label="Added" value={of.added} tone="good" />
      <Stat label="Changed" value={of.changed} tone="info" />
      <Stat label="Deleted" value={of.deleted} tone="bad" />
    </div>
  );
}

/** A delta has only the new values, so the old ones come from the item in the first snapshot. */
function Change({ delta, from }: { delta: Delta; from: string }) {
  const old = useApi<Item>(
    withQuery(useService("streaming-view") + path`/${delta.itemType}/${delta.id}`, { snapshotId: from }),
  );
  const isNew = old.error instanceof Problem && old.error.status === 404;
  return (
    <div className="row top">
      <State of={delta.op === "delete" ? "deleted" : isNew ? "added" : "changed"} />
      {delta.op === "delete" ? textOf(old.data?.name) : <Changes patch={delta.changes} before={old.data} />}
    </div>
  );
}

function Items({ from, to }: { from: string; to: string }) {
  const address = useService("streaming-snapshot") + path`/snapshots/${from}/diff/${to}`;
  const counts = useApi<Difference>(withQuery(address, { responseStyle: "count" }));
  return (
    <Card title="Items">
      <Loaded from={counts}>{(found) => <DifferenceStats of={found} />}</Loaded>
      <ListTable
        from={usePages<Delta>(address, "deltas", 20)}
        keyOf={({ itemType, id }) => `${itemType} ${id}`}
        empty={<Empty icon={Equal} title="The two hold the same items" />}
        columns={[
          [
            "Item",
            ({ id, itemType, op }) => (
              <>
                <ItemLink id={id} type={itemType} snapshot={op === "delete" ? from : to} />
                <small>{itemType}</small>
              </>
            ),
          ],
          ["Change", (delta) => <Change delta={delta} from={from} />],
        ]}
      />
    </Card>
  );
}

export function Compare() {
  const [parameters, change] = useParameters();
  const snapshots = useSnapshots();
  return (
    <Page
      title="Compare snapshots"
      about="What turns the first into the second. An activation also carries over live writes."
      back={["/snapshots", "Snapshots"]}
    >
      <Loaded from={snapshots}>
        {(all) => {
          const [from, to] = ["from", "to"].map((side) => all.find(({ id }) => id === parameters.get(side)));
          const alike = all.filter(({ type }) => type === (from?.type ?? type));
          const options: Option[] = [
            ["", "Choose a snapshot"],
            ...alike.map(({ id, name, state }): Option => [id, `${id} ${name} (${state})`]),
          ];
          return (
            <>
              <div className="row">
                <Select
                  bare
                  label="From"
                  value={from?.id ?? ""}
                  options={options}
                  onPick={(id) => change({ from: id })}
                />
                <ArrowRight className="muted" />
                <Select
                  bare
                  label="To"
                  value={to?.id ?? ""}
                  options={options}
                  onPick={(id) => change({ to: id })}
                />
              </div>
              {from && to ? (
                <>
                  {ITEM_TYPES.map((type) => {
                    const [before, after] = [from.collections[type], to.collections[type]];
                    return (
                      before &&
                      after &&
                      before !== after && <DefinitionChanges key={type} from={before} to={after} />
                    );
                  })}
                  <Items from={from.id} to={to.id} />
                </>
              ) : (
                <Card>
                  <Empty icon={GitCompareArrows} title="Choose two snapshots">
                    You will see which definitions and items differ.
                  </Empty>
                </Card>
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}
