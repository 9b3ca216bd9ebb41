import { Equal } from "lucide-react";
import { useCollection } from "../../lib/hooks";
import { textOf } from "../../lib/json";
import type { Collection, Definition } from "../../lib/types";
import { Card, State } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";

export const USES = ["searchable", "filterable", "facetable", "sortable", "storable"] as const;

export const typeOf = ({ type, list }: Definition) => (list ? `${type} list` : type);

/** All that a definition says beside its type, in words. */
export function traitsOf(definition: Definition) {
  const find = definition.findAttributeSettings;
  return [
    definition.required && "required",
    definition.public && "public",
    find.searchable && (find.weight === 1 ? "searchable" : `searchable × ${find.weight}`),
    ...(["filterable", "facetable", "sortable"] as const).filter((use) => find[use]),
    !find.storable && "not returned",
    definition.default !== null && `default ${textOf(definition.default)}`,
  ].filter((trait) => typeof trait === "string");
}

function changesBetween(from: Collection, to: Collection) {
  const described = ({ properties }: Collection) =>
    new Map(Object.values(properties).map((one) => [one.name, [typeOf(one), ...traitsOf(one)].join(", ")]));
  const [before, after] = [described(from), described(to)];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((name) => ({ name, was: before.get(name), is: after.get(name) }))
    .filter(({ was, is }) => was !== is);
}

export function DefinitionChanges({ from, to }: { from: string; to: string }) {
  const [before, after] = [useCollection(from), useCollection(to)];
  const table = (one: Collection, other: Collection) => (
    <Table
      rows={changesBetween(one, other)}
      empty={<Empty icon={Equal} title="The two define the same properties" />}
      columns={[
        ["Property", ({ name }) => <strong>{name}</strong>],
        ["Change", ({ was, is }) => <State of={was && is ? "changed" : is ? "added" : "deleted"} />],
        [`In ${from}`, ({ was }) => was],
        [`In ${to}`, ({ is }) => is],
      ]}
    />
  );
  return (
    <Card title={`Definitions, from ${from} to ${to}`}>
      <Loaded from={before}>{(one) => <Loaded from={after}>{(other) => table(one, other)}</Loaded>}</Loaded>
    </Card>
  );
}
