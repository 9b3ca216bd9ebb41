import { Pin, Plus, X } from "lucide-react";
import { useState } from "react";
import { linesOf } from "../../lib/format";
import { Button } from "../../ui/Button";
import type { Form } from "../../ui/Dialog";
import { Input, Select, TextArea } from "../../ui/fields";
import { Badge } from "../../ui/layout";
import { DocumentEditor, DocumentList } from "./Documents";

interface Selector {
  ids?: string[];
  filter?: string;
  factor?: number;
}

interface Rule {
  name: string;
  queries?: string[];
  match?: string;
  from?: string;
  until?: string;
  pin?: string[];
  boost?: Selector[];
  bury?: Selector[];
  hide?: Selector[];
}

const SELECTED = ["boost", "bury", "hide"] as const;
/** Stands for the search with no words, since a blank line cannot. */
const NO_WORDS = "*";

export interface Step {
  action: "pin" | (typeof SELECTED)[number];
  by: "ids" | "filter";
  text: string;
  factor: string;
}

const NEW_STEP: Step = { action: "pin", by: "ids", text: "", factor: "2" };

function stepsOf(rule: Rule): Step[] {
  const selected = SELECTED.flatMap((action) =>
    (rule[action] ?? []).map(({ ids, filter, factor }): Step => ({
      action,
      by: ids ? "ids" : "filter",
      text: ids?.join("\n") ?? filter ?? "",
      factor: String(factor ?? 2),
    })),
  );
  return rule.pin?.length ? [{ ...NEW_STEP, text: rule.pin.join("\n") }, ...selected] : selected;
}

function readRule(form: Form, steps: Step[]) {
  const queries = linesOf(form.text("queries")).map((query) => (query === NO_WORDS ? "" : query));
  const listed = <T,>(list: T[]) => (list.length > 0 ? list : undefined);
  const doing = (action: Step["action"]) => steps.filter((step) => step.action === action);
  const selector = ({ action, by, text, factor }: Step) => ({
    [by]: by === "ids" ? linesOf(text) : text,
    factor: action === "boost" ? Number(factor) : undefined,
  });
  return {
    queries: listed(queries),
    match: form.text("match"),
    from: form.text("from") || undefined,
    until: form.text("until") || undefined,
    pin: listed([...new Set(doing("pin").flatMap(({ text }) => linesOf(text)))]),
    ...Object.fromEntries(SELECTED.map((action) => [action, listed(doing(action).map(selector))])),
  };
}

/** Without a `rule`, it makes one that starts as `draft`. */
export function RuleEditor({
  rule,
  draft,
  added,
  onClose,
}: {
  rule?: Rule;
  draft?: Rule;
  added?: Step;
  onClose: () => void;
}) {
  const start = rule ?? draft;
  const [steps, setSteps] = useState(
    rule ? [...stepsOf(rule), ...(added ? [added] : [])] : [added ?? NEW_STEP],
  );
  return (
    <DocumentEditor
      kind="rules"
      name={rule?.name}
      suggestedName={draft?.name}
      read={(form) => readRule(form, steps)}
      onClose={onClose}
    >
      <div className="columns">
        <TextArea
          label="Searches"
          name="queries"
          defaultValue={start?.queries?.map((query) => query || NO_WORDS).join("\n")}
          hint={`One on each line; ${NO_WORDS} is the search with no words. Blank is every search.`}
        />
        <Select
          label="Holds when the search"
          name="match"
          defaultValue={start?.match}
          options={[
            ["exact", "is one of these"],
            ["contains", "contains one of these"],
          ]}
        />
        <Input
          label="From"
          name="from"
          defaultValue={start?.from}
          placeholder="2027-11-20"
          hint="A date or time in UTC, or blank."
        />
        <Input label="Until" name="until" defaultValue={start?.until} placeholder="2027-12-01" />
      </div>
      {steps.map((step, index) => {
        const change = (changes: Partial<Step>) => setSteps(steps.with(index, { ...step, ...changes }));
        const isById = step.by === "ids";
        return (
          <div className="row top" key={index}>
            <Select
              bare
              label="Action"
              value={step.action}
              options={["pin", ...SELECTED]}
              onPick={(action) =>
                change({ action: action as Step["action"], by: action === "pin" ? "ids" : step.by })
              }
            />
            <Select
              bare
              label="Chosen by"
              value={step.by}
              disabled={step.action === "pin"}
              options={[
                ["ids", "these ids"],
                ["filter", "what passes"],
              ]}
              onPick={(by) => change({ by: by as Step["by"] })}
            />
            <div className="grow">
              <TextArea
                bare
                required
                label={isById ? "Ids" : "Filter"}
                rows={step.text.split("\n").length}
                placeholder={isById ? "An id on each line" : "brand:Acme"}
                value={step.text}
                onChange={(event) => change({ text: event.target.value })}
              />
            </div>
            {step.action === "boost" && (
              <input
                className="factor"
                aria-label="Factor"
                type="number"
                min={0}
                step="any"
                required
                value={step.factor}
                onChange={(event) => change({ factor: event.target.value })}
              />
            )}
            <Button
              kind="ghost"
              icon={X}
              label="Remove this action"
              onClick={() => setSteps(steps.toSpliced(index, 1))}
            />
          </div>
        );
      })}
      <div>
        <Button small icon={Plus} onClick={() => setSteps([...steps, NEW_STEP])}>
          Add an action
        </Button>
      </div>
    </DocumentEditor>
  );
}

export function Rules() {
  const summary = (rule: Rule) =>
    stepsOf(rule).map(({ action, text, factor }, index) => (
      <div key={index} className="clamp">
        <Badge tone="info">{action === "boost" ? `boost × ${factor}` : action}</Badge>{" "}
        {linesOf(text).join(", ")}
      </div>
    ));
  return (
    <DocumentList<Rule>
      kind="rules"
      title="Rules"
      icon={Pin}
      about="Pin, boost, bury or hide products, for some searches or for all. “Why this rank” starts one from a result."
      columns={[
        ["Searches", ({ queries }) => queries?.map((query) => `“${query}”`).join(", ") ?? "all"],
        ["Does", summary],
        [
          "When",
          ({ from, until }) =>
            [from && `from ${from}`, until && `until ${until}`].filter(Boolean).join(" ") || "always",
        ],
      ]}
      editor={(rule, onClose) => <RuleEditor rule={rule} onClose={onClose} />}
    />
  );
}
