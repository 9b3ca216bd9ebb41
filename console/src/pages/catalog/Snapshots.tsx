import { Check as Tick, GitCompareArrows, Layers, Plus, Rocket, Trash2, Undo2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { post, remove, withQuery } from "../../lib/api";
import { plural } from "../../lib/format";
import { useApi, useCollections, useService, useSnapshots } from "../../lib/hooks";
import type { Counts, ItemType, Snapshot } from "../../lib/types";
import { Action, Button } from "../../ui/Button";
import { FormDialog, type Form } from "../../ui/Dialog";
import { Check, Input, Select, type Option } from "../../ui/fields";
import { Card, Page, State, Time } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { ListTable } from "../../ui/Table";
import { DifferenceStats, type Difference } from "./Compare";

const HELD: Record<Snapshot["type"], ItemType[]> = {
  product: ["product", "category", "content"],
  place: ["region"],
};
const useAddress = () => `${useService("streaming-snapshot")}/snapshots`;

function Activation({ snapshot, onClose }: { snapshot: Snapshot; onClose: () => void }) {
  const [carry, setCarry] = useState(true);
  const [isMeant, setMeant] = useState(false);
  const [isSent, setSent] = useState(false);
  const address = withQuery(`${useAddress()}/${snapshot.id}/activate`, { carry });
  const trial = useApi<{ changes: Difference; carried: Counts; refusal?: string }>(
    isSent ? undefined : withQuery(address, { dryRun: true }),
    { body: {}, keep: true },
  );
  const force = isMeant && Boolean(trial.data?.refusal);
  const isRollback = snapshot.state === "archive";
  const submit = async () => {
    setSent(true);
    await post(withQuery(address, { force })).catch((error: Error) => {
      setSent(false);
      throw error;
    });
  };
  return (
    <FormDialog
      title={`${isRollback ? "Roll back to" : "Activate"} ${snapshot.id} ${snapshot.name}?`}
      verb={isRollback ? "Roll back" : "Activate"}
      danger={force}
      disabled={!trial.data || (Boolean(trial.data.refusal) && !force)}
      done={`The snapshot ${snapshot.id} is active`}
      {...{ submit, onClose }}
    >
      <p>Shoppers and partners switch to it at once. The active one is archived, so you can go back.</p>
      <Loaded from={trial}>
        {({ changes, carried, refusal }) => (
          <>
            <DifferenceStats of={changes} />
            <Check
              label={
                carry
                  ? `Carry over live writes (${plural(carried.changed, "item")})`
                  : "Carry over live writes"
              }
              checked={carry}
              onChange={() => setCarry(!carry)}
            />
            {carried.rejected > 0 && (
              <Notice tone="warn">{`${plural(carried.rejected, "live write")} cannot apply, and will be kept as failed records.`}</Notice>
            )}
            {refusal && <Notice tone="warn">{refusal}</Notice>}
            {refusal && (
              <Check label="That is meant: force it" checked={force} onChange={() => setMeant(!isMeant)} />
            )}
          </>
        )}
      </Loaded>
    </FormDialog>
  );
}

function NewSnapshot({ snapshots, onClose }: { snapshots: Snapshot[]; onClose: () => void }) {
  const address = useAddress();
  const collections = useCollections();
  const [type, setType] = useState<Snapshot["type"]>("product");
  const alike = snapshots.filter((snapshot) => snapshot.type === type);
  const active = alike.find(({ state }) => state === "active");
  const submit = (form: Form) =>
    post(address, {
      name: form.text("name"),
      type,
      from: form.text("from") || undefined,
      collections: Object.fromEntries(HELD[type].map((held) => [held, form.text(held) || undefined])),
    });
  return (
    <FormDialog
      title="New snapshot"
      verb="Create"
      done="Created. Import into it, and then complete it"
      {...{ submit, onClose }}
    >
      <Input label="Name" name="name" required />
      <Select
        label="Holds"
        value={type}
        onPick={(picked) => setType(picked as typeof type)}
        options={[
          ["product", "Products, categories and content"],
          ["place", "Stores"],
        ]}
      />
      <Select
        key={type}
        label="Starts with"
        name="from"
        defaultValue={active?.id}
        options={[
          ["", "No items"],
          ...alike.map(({ id, name }): Option => [id, `The items of ${id} ${name}`]),
        ]}
      />
      <Loaded from={collections}>
        {(all) => (
          <div className="fields">
            {HELD[type].map((held) => {
              const fitting = all.filter(({ itemType, state }) => itemType === held && state === "published");
              const options = fitting.map(({ id, name }): Option => [id, `${id} ${name}`]);
              return (
                <Select
                  key={held}
                  label={`Definitions: ${held}`}
                  name={held}
                  required={held !== "content"}
                  defaultValue={active?.collections[held]}
                  options={held === "content" ? [["", "None"], ...options] : options}
                />
              );
            })}
          </div>
        )}
      </Loaded>
    </FormDialog>
  );
}

function Actions({
  snapshot,
  active,
  onActivate,
}: {
  snapshot: Snapshot;
  active?: Snapshot;
  onActivate: () => void;
}) {
  const { id, state } = snapshot;
  const address = `${useAddress()}/${id}`;
  const verb = state === "archive" ? "Roll back" : "Activate";
  if (state === "active") return null;
  return (
    <>
      {active && (
        <Link
          className="button small ghost"
          aria-label={`Compare ${id}`}
          href={withQuery("/compare", { from: active.id, to: id })}
        >
          <GitCompareArrows /> Compare
        </Link>
      )}
      {state === "creating" ? (
        <Action small icon={Tick} label={`Complete ${id}`} run={() => post(`${address}/complete`)}>
          Complete
        </Action>
      ) : (
        <Button
          small
          icon={state === "archive" ? Undo2 : Rocket}
          label={`${verb} ${id}`}
          onClick={onActivate}
        >
          {verb}
        </Button>
      )}
      <Action
        small
        kind="ghost"
        icon={Trash2}
        label={`Delete ${id}`}
        run={() => remove(address)}
        confirm={{ title: `Delete ${id} ${snapshot.name}?`, text: "Its items go for good.", verb: "Delete" }}
      />
    </>
  );
}

export function Snapshots() {
  const snapshots = useSnapshots(3000);
  const [dialog, setDialog] = useState<Snapshot | "new">();
  const all = snapshots.data?.toReversed();
  const close = () => setDialog(undefined);
  const create = (
    <Button kind="primary" icon={Plus} onClick={() => setDialog("new")}>
      New snapshot
    </Button>
  );
  const itemsOf = ({ id, type, counts }: Snapshot) => {
    const [held, noun] =
      type === "place" ? (["region", "store"] as const) : (["product", "product"] as const);
    return (
      <Link href={withQuery("/items", { type: held, snapshot: id })}>
        {counts?.[held] === undefined ? `its ${noun}s` : plural(counts[held], noun)}
      </Link>
    );
  };
  return (
    <Page
      title="Snapshots"
      about="Build a catalog beside the live one, compare them, and switch at once. Roll back the same way."
      actions={create}
    >
      <Card>
        <ListTable
          from={{ ...snapshots, data: all }}
          keyOf={({ id }) => id}
          empty={
            <Empty icon={Layers} title="No snapshots yet">
              The first import creates one, and activates it.
            </Empty>
          }
          columns={[
            [
              "Snapshot",
              ({ id, name }) => (
                <>
                  <span className="muted">{id}</span> <strong>{name}</strong>
                </>
              ),
            ],
            ["State", ({ state }) => <State of={state} />],
            ["Holds", itemsOf],
            [
              "Definitions",
              ({ collections }) => (
                <span className="row">
                  {Object.values(collections).map((id) => (
                    <Link key={id} href={withQuery("/definitions", { id })}>
                      {id}
                    </Link>
                  ))}
                </span>
              ),
            ],
            ["Created", ({ createdAt }) => <Time at={createdAt} />],
            [
              "Actions",
              (snapshot) => (
                <Actions
                  snapshot={snapshot}
                  active={all?.find(({ type, state }) => type === snapshot.type && state === "active")}
                  onActivate={() => setDialog(snapshot)}
                />
              ),
              "actions",
            ],
          ]}
        />
      </Card>
      {dialog === "new" ? (
        <NewSnapshot snapshots={all ?? []} onClose={close} />
      ) : (
        dialog && <Activation snapshot={dialog} onClose={close} />
      )}
    </Page>
  );
}
