import { ArrowRight, FlaskConical, Play, Plus, Save, X } from "lucide-react";
import { useState } from "react";
import { path, post, put } from "../../lib/api";
import { useAll, useApi, useParameters, useService } from "../../lib/hooks";
import { Action, Button } from "../../ui/Button";
import { Check, Input, Select } from "../../ui/fields";
import { Card, Page } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { MappingPreview } from "./MappingPreview";
import { ReplayCard, type Replay } from "./Replays";
import { draftOf, rulesOf, type Draft, type Mapping } from "./rules";

const SOURCES = [
  ["ATTRIBUTE", "Field"],
  ["EXPRESSION", "Expression"],
  ["STATIC", "Fixed value"],
] as const;
const EXAMPLES: Record<string, string> = {
  ATTRIBUTE: "price.amount",
  EXPRESSION: "cents / 100",
  STATIC: '"EUR"',
};
const NEW_RULE: Draft = { sourceType: "ATTRIBUTE", source: "", destination: "" };

function Rules({ drafts, onChange }: { drafts: Draft[]; onChange: (drafts: Draft[]) => void }) {
  return drafts.map((draft, index) => {
    const bound = (member: keyof Draft) => ({
      value: draft[member],
      onChange: (event: { target: { value: string } }) =>
        onChange(drafts.with(index, { ...draft, [member]: event.target.value })),
    });
    return (
      <div className="row wrap rule" key={index}>
        <Select bare label={`Kind of source ${index + 1}`} options={SOURCES} {...bound("sourceType")} />
        <input
          className="grow mono"
          aria-label={`Source ${index + 1}`}
          spellCheck={false}
          placeholder={EXAMPLES[draft.sourceType ?? ""]}
          {...bound("source")}
        />
        <ArrowRight className="muted" />
        <input
          className="mono"
          aria-label={`Destination ${index + 1}`}
          spellCheck={false}
          placeholder="property"
          {...bound("destination")}
        />
        <Button
          kind="ghost"
          icon={X}
          label={`Remove rule ${index + 1}`}
          onClick={() => onChange(drafts.toSpliced(index, 1))}
        />
      </div>
    );
  });
}

function Editor({
  stored,
  others,
  reason,
  batch,
}: {
  stored?: Mapping;
  others: string[];
  reason: string | null;
  batch: string | null;
}) {
  const [mappings, batches] = [useService("mappings"), useService("batches")];
  const property = reason?.slice(0, Math.max(0, reason.lastIndexOf(":"))) ?? "";
  const [drafts, setDrafts] = useState(
    stored?.mappings.map(draftOf) ?? [{ ...NEW_RULE, destination: property }],
  );
  const [passThrough, setPassThrough] = useState(stored?.passThrough ?? true);
  const [name, setName] = useState(stored?.name ?? `fix-${property.replace(/[^\w-]/g, "") || "records"}`);
  const [ownName, setOwnName] = useState(stored?.name);
  const [replay, setReplay] = useState<string>();
  const definition = { mappings: rulesOf(drafts), passThrough };
  const selection = { filter: reason ? { reason } : undefined, batches: batch ? [batch] : undefined };
  const hasRules = definition.mappings.length > 0;

  const save = async () => {
    // Writes that name a mapping get its latest version, so another's must not be replaced unseen.
    if (name !== ownName && others.includes(name))
      throw new Error(`There is a mapping “${name}”. Open it, or choose another name.`);
    const { version } = await put<Mapping>(mappings + path`/${name}`, {
      ...definition,
      description: stored?.description,
    });
    setOwnName(name);
    return `${name}@${version}`;
  };
  const start = async (dryRun: boolean) => {
    const mapping = hasRules ? await save() : undefined;
    setReplay((await post<Replay>(`${batches}/replays`, { ...selection, mapping, dryRun })).id);
  };
  return (
    <>
      <Card
        title="Rules"
        about="Each takes a value from the record as it came, and puts it where it belongs. With none, the records are replayed as they are."
      >
        <Rules drafts={drafts} onChange={setDrafts} />
        <div className="row wrap">
          <Button small icon={Plus} onClick={() => setDrafts([...drafts, NEW_RULE])}>
            Add a rule
          </Button>
          <Check
            label="Keep the fields that no rule reads"
            checked={passThrough}
            onChange={() => setPassThrough(!passThrough)}
          />
        </div>
        <div className="row wrap bottom ruled">
          <Input label="Mapping’s name" value={name} onChange={(event) => setName(event.target.value)} />
          <Action icon={Save} disabled={!hasRules || !name} run={save} done={`Saved ${name}`}>
            Save
          </Action>
          <span className="grow" />
          <Action icon={FlaskConical} disabled={!name} run={() => start(true)}>
            {hasRules ? "Save and dry run" : "Dry run"}
          </Action>
          <Action kind="primary" icon={Play} disabled={!name} run={() => start(false)}>
            {hasRules ? "Save and replay" : "Replay"}
          </Action>
        </div>
      </Card>
      {replay && <ReplayCard key={replay} id={replay} />}
      <MappingPreview definition={definition} selection={selection} />
    </>
  );
}

export function Repair() {
  const [parameters, change] = useParameters();
  const [reason, batch, chosen] = ["reason", "batch", "mapping"].map((name) => parameters.get(name));
  const service = useService("mappings");
  const names = useAll<Mapping>(service, "mappings").data?.map(({ name }) => name) ?? [];
  const stored = useApi<Mapping>(chosen ? service + path`/${chosen}` : undefined);
  const editor = (mapping?: Mapping) => (
    <Editor key={chosen} stored={mapping} others={names} reason={reason ?? null} batch={batch ?? null} />
  );
  return (
    <Page
      title="Mapping editor"
      about={
        reason
          ? `For the records that failed with ${reason}`
          : batch
            ? `For the failed records of ${batch}`
            : "For all failed records"
      }
      back={["/batches", "Failed batches"]}
      actions={
        names.length > 0 && (
          <Select
            bare
            label="Mapping"
            value={chosen ?? ""}
            options={[["", "A new mapping"], ...names]}
            onPick={(mapping) => change({ mapping })}
          />
        )
      }
    >
      {chosen ? <Loaded from={stored}>{editor}</Loaded> : editor()}
    </Page>
  );
}
