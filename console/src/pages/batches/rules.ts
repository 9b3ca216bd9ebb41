import { parseJson } from "../../lib/json";

export interface Rule {
  sourceType?: string;
  source: unknown;
  destination: string;
}

export interface Mapping {
  name: string;
  version: number;
  created: string;
  description?: string;
  passThrough: boolean;
  mappings: Rule[];
}

/** A rule as it is typed. It keeps the members that the editor does not show. */
export type Draft = Rule & { source: string };

export const draftOf = (rule: Rule): Draft => ({
  ...rule,
  source: rule.sourceType === "STATIC" ? JSON.stringify(rule.source) : String(rule.source),
});

/** A fixed value is JSON, or else the text itself. */
function fixedValue(text: string) {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

export const isComplete = ({ source, destination }: Draft) => source !== "" && destination !== "";

export const rulesOf = (drafts: Draft[]): Rule[] =>
  drafts
    .filter(isComplete)
    .map((draft) => (draft.sourceType === "STATIC" ? { ...draft, source: fixedValue(draft.source) } : draft));
