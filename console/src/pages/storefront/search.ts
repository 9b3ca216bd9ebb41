import type { Item } from "../../lib/types";

export interface FacetValue {
  value: string | number | boolean;
  count: number;
  name?: string;
  from?: number | null;
  to?: number | null;
  children?: FacetValue[];
}

export interface Explanation {
  score: number;
  name: number;
  missing: string[];
  words: {
    word: string;
    match: string;
    inName?: string;
    inCategory?: boolean;
    rarity: number;
    score: number;
    phrase: number;
  }[];
  adjustments: { cause: string; name?: string; action: string; factor?: number }[];
}

export type Doc = Item & { _explain: Explanation };

export interface Results {
  numFound: number;
  docs: Doc[];
  facets: Record<string, FacetValue[]>;
  didYouMean?: string;
  droppedWords?: string[];
}

export const PRICE = "effective_price";

export const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;

/** A value in a filter. A range's is already written as one. */
export const termOf = (facet: FacetValue) =>
  "from" in facet ? String(facet.value) : quoted(String(facet.value));

/** The address keeps the chosen values of each facet under this prefix and the facet's name. */
export const CHOSEN = "f.";

export function filtersIn(parameters: URLSearchParams) {
  const keys = [...new Set(parameters.keys())].filter((key) => key.startsWith(CHOSEN));
  return keys.map((key) => `${quoted(key.slice(CHOSEN.length))}:(${parameters.getAll(key).join(" OR ")})`);
}
