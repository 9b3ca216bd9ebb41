import { useState } from "react";
import type { Query } from "../../lib/api";
import { number, sentence } from "../../lib/format";
import type { Collection } from "../../lib/types";
import { Check } from "../../ui/fields";
import { CHOSEN, PRICE, quoted, termOf, type FacetValue } from "./search";

const MOST_CUSTOM = 6;
const VALUES_SHOWN = 7;

/** The built-in facets that a shop would show, and the first custom ones, the public before the private. */
export function facetsOf({ properties }: Collection) {
  const custom = Object.values(properties)
    .filter(
      ({ origin, type, findAttributeSettings: find }) =>
        origin === "custom" && ["string", "boolean"].includes(type) && find.facetable && find.filterable,
    )
    .sort((one, other) => Number(other.public) - Number(one.public));
  const builtIn = { categories: ":tree", brand: "", [PRICE]: ":ranges(2,5,20,100,500)" };
  return [
    ...Object.entries(builtIn).flatMap(([name, form]) =>
      properties[name]?.findAttributeSettings.facetable ? name + form : [],
    ),
    ...custom.slice(0, MOST_CUSTOM).map(({ name }) => quoted(name)),
  ];
}

function labelOf({ value, name, from, to }: FacetValue) {
  if (from === undefined || to === undefined) return name ?? String(value);
  return from === null ? `Under ${to}` : to === null ? `${from} and over` : `${from} to ${to}`;
}

interface ValuesProps {
  values: FacetValue[];
  chosen: string[];
  toggle: (facet: FacetValue, parent?: FacetValue) => void;
  parent?: FacetValue;
}

const termsBelow = (facet: FacetValue): string[] =>
  (facet.children ?? []).flatMap((child) => [termOf(child), ...termsBelow(child)]);

function Values({ values, chosen, toggle, parent }: ValuesProps) {
  const [isWhole, setWhole] = useState(false);
  const isOpen = (facet: FacetValue) =>
    [termOf(facet), ...termsBelow(facet)].some((term) => chosen.includes(term));
  const found = values.filter((facet) => facet.count > 0 || isOpen(facet));
  const shown = found.filter(
    (facet, index) => isWhole || found.length === VALUES_SHOWN + 1 || index < VALUES_SHOWN || isOpen(facet),
  );
  return (
    <ul>
      {shown.map((facet) => (
        <li key={termOf(facet)}>
          <Check
            label={labelOf(facet)}
            checked={chosen.includes(termOf(facet))}
            onChange={() => toggle(facet, parent)}
          >
            <small>{number(facet.count)}</small>
          </Check>
          {facet.children && isOpen(facet) && (
            <Values values={facet.children} chosen={chosen} toggle={toggle} parent={facet} />
          )}
        </li>
      ))}
      {shown.length < found.length && (
        <li>
          <button className="link" onClick={() => setWhole(true)}>
            Show {found.length - shown.length} more
          </button>
        </li>
      )}
    </ul>
  );
}

export function Facets({
  facets,
  parameters,
  change,
}: {
  facets: Record<string, FacetValue[]>;
  parameters: URLSearchParams;
  change: (changes: Query) => void;
}) {
  const keys = [...parameters.keys()].filter((key) => key.startsWith(CHOSEN));
  return (
    <section className="facets" aria-label="Filters">
      <div className="row">
        <h2 className="grow">Filters</h2>
        {keys.length > 0 && (
          <button className="link" onClick={() => change(Object.fromEntries(keys.map((key) => [key, ""])))}>
            Clear
          </button>
        )}
      </div>
      {Object.entries(facets).map(([name, values]) => {
        const chosen = parameters.getAll(CHOSEN + name);
        // Choosing a category narrows to it, so it takes the place of its parent and of those below it.
        const toggle = (facet: FacetValue, parent?: FacetValue) => {
          const term = termOf(facet);
          const replaced = [term, parent && termOf(parent), ...termsBelow(facet)];
          change({
            [CHOSEN + name]: [
              ...chosen.filter((other) => !replaced.includes(other)),
              ...(chosen.includes(term) ? [] : [term]),
            ],
          });
        };
        return (
          values.some(({ count }) => count > 0) && (
            <fieldset key={name}>
              <legend>{name === PRICE ? "Price" : sentence(name.replaceAll("_", " "))}</legend>
              <Values values={values} chosen={chosen} toggle={toggle} />
            </fieldset>
          )
        );
      })}
    </section>
  );
}
