import { Copy, ListTree, Lock, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { path, post, put, remove } from "../../lib/api";
import { plural } from "../../lib/format";
import { useCollection, useCollections, useParameters, useService, useSnapshots } from "../../lib/hooks";
import { ITEM_TYPES, type Collection, type Definition } from "../../lib/types";
import { Action, Button } from "../../ui/Button";
import { FormDialog, type Form } from "../../ui/Dialog";
import { Check, Input, SearchBox, Select, type Option } from "../../ui/fields";
import { Badge, Card, Page, State } from "../../ui/layout";
import { Empty, Loaded, Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import { DefinitionChanges, traitsOf, typeOf, USES } from "./DefinitionChanges";

const TYPES = ["string", "integer", "decimal", "boolean", "datetime", "geo", "json"];
const ORIGINS = ["custom", "canonical", "derived"];
const FLAGS = ["list", "required", "public"] as const;
const useAddress = () => `${useService("streaming-property")}/collections`;

function PropertyEditor({
  collection,
  old,
  onClose,
}: {
  collection: Collection;
  old?: Definition;
  onClose: () => void;
}) {
  const address = useAddress();
  const submit = (form: Form) => {
    const name = old?.name ?? form.text("name");
    if (!old && Object.hasOwn(collection.properties, name)) throw new Error(`“${name}” is defined already.`);
    return put(address + path`/${collection.id}/properties/${name}`, {
      type: form.text("type"),
      default: old?.default,
      ...Object.fromEntries(FLAGS.map((flag) => [flag, form.has(flag)])),
      findAttributeSettings: {
        weight: Number(form.text("weight")),
        ...Object.fromEntries(USES.map((use) => [use, form.has(use)])),
      },
    });
  };
  return (
    <FormDialog
      title={old ? `Edit ${old.name}` : "New property"}
      verb="Save"
      done="Saved"
      {...{ submit, onClose }}
    >
      {!old && <Input label="Name" name="name" required />}
      <div className="columns">
        <Select label="Type" name="type" options={TYPES} defaultValue={old?.type} />
        <Input
          label="Weight in searches"
          name="weight"
          type="number"
          min={0}
          step="any"
          required
          defaultValue={old?.findAttributeSettings.weight ?? 1}
        />
        <fieldset>
          <legend>Values</legend>
          {FLAGS.map((flag) => (
            <Check key={flag} label={flag} name={flag} defaultChecked={old?.[flag]} />
          ))}
        </fieldset>
        <fieldset>
          <legend>In Find</legend>
          {USES.map((use) => (
            <Check
              key={use}
              label={use}
              name={use}
              defaultChecked={old?.findAttributeSettings[use] ?? use === "storable"}
            />
          ))}
        </fieldset>
      </div>
      {collection.state === "published" && (
        <Notice>It works at once in every snapshot that uses this collection, and then cannot change.</Notice>
      )}
    </FormDialog>
  );
}

function Properties({ collection, search }: { collection: Collection; search: string }) {
  const address = useAddress() + path`/${collection.id}`;
  const [editing, setEditing] = useState<{ old?: Definition }>();
  const isDraft = collection.state === "creating";
  const all = Object.values(collection.properties).sort(
    (one, other) => ORIGINS.indexOf(one.origin) - ORIGINS.indexOf(other.origin),
  );
  const publishing = {
    title: `Publish ${collection.id}?`,
    text: "Its definitions can then no longer change. A new snapshot can use it.",
    verb: "Publish",
  };
  const actions = (
    <>
      <State of={collection.state} />
      <Button icon={Plus} onClick={() => setEditing({})}>
        New property
      </Button>
      {isDraft && (
        <Action
          kind="primary"
          icon={Lock}
          run={() => post(`${address}/publish`)}
          confirm={publishing}
          done="Published"
        >
          Publish
        </Action>
      )}
    </>
  );
  const rowActions = (old: Definition) =>
    isDraft && (
      <>
        <Button
          small
          kind="ghost"
          icon={Pencil}
          label={`Edit ${old.name}`}
          onClick={() => setEditing({ old })}
        />
        <Action
          small
          kind="ghost"
          icon={Trash2}
          label={`Remove ${old.name}`}
          disabled={old.origin !== "custom"}
          run={() => remove(address + path`/properties/${old.name}`)}
        />
      </>
    );
  return (
    <Card
      title={`${collection.id} ${collection.name}`}
      about={`${plural(all.length, "property", "properties")}. ${isDraft ? "All can change until it is published." : "To change one, copy the collection."}`}
      actions={actions}
    >
      <Table
        rows={all.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()))}
        keyOf={({ name }) => name}
        empty={<Empty icon={ListTree} title="No property has that in its name" />}
        columns={[
          ["Property", ({ name }) => <strong>{name}</strong>],
          ["Type", (definition) => <code>{typeOf(definition)}</code>],
          ["Origin", ({ origin }) => <Badge tone={origin === "custom" ? "info" : undefined}>{origin}</Badge>],
          ["Settings", (definition) => <span className="muted">{traitsOf(definition).join(" · ")}</span>],
          ["Actions", rowActions, "actions"],
        ]}
      />
      {editing && (
        <PropertyEditor collection={collection} old={editing.old} onClose={() => setEditing(undefined)} />
      )}
    </Card>
  );
}

export function Definitions() {
  const address = useAddress();
  const [parameters, change] = useParameters();
  const [search, setSearch] = useState("");
  const [dialog, setDialog] = useState<"new" | "copy">();
  const collections = useCollections();
  const snapshots = useSnapshots();
  const all = collections.data ?? [];
  const live = (snapshots.data ?? []).flatMap((snapshot) =>
    snapshot.state === "active" ? Object.values(snapshot.collections) : [],
  );
  const usual = snapshots.isPending
    ? undefined
    : (all.find(({ id, itemType }) => itemType === "product" && live.includes(id)) ?? all[0]);
  const chosen = all.find(({ id }) => id === parameters.get("id")) ?? usual;
  const collection = useCollection(chosen?.id);
  const against = parameters.get("against");
  const option = ({ id, name, itemType }: (typeof all)[number]): Option => [
    id,
    `${id} ${name}${name === itemType ? "" : ` (${itemType})`}${live.includes(id) ? " · live" : ""}`,
  ];
  const alike = all.filter(({ id, itemType }) => itemType === chosen?.itemType && id !== chosen.id);

  const create = async (form: Form) => {
    const origin =
      dialog === "copy"
        ? { itemType: chosen?.itemType, from: chosen?.id }
        : { itemType: form.text("itemType") };
    change({ id: (await post<Collection>(address, { name: form.text("name"), ...origin })).id, against: "" });
  };
  const actions = (
    <>
      {chosen && (
        <Button icon={Copy} onClick={() => setDialog("copy")}>
          Copy
        </Button>
      )}
      <Button icon={Plus} onClick={() => setDialog("new")}>
        New collection
      </Button>
    </>
  );
  return (
    <Page
      title="Definitions"
      about="A collection defines the properties of one item type, and what search may do with each."
      actions={actions}
    >
      <Loaded from={collections}>
        {() =>
          all.length === 0 ? (
            <Card>
              <Empty icon={ListTree} title="No definitions yet">
                The first import defines a property for each of its columns.
              </Empty>
            </Card>
          ) : (
            <>
              <div className="row wrap">
                <SearchBox
                  label="Filter the properties"
                  value={search}
                  onChange={(event) => setSearch(event.target.value)}
                />
                <Select
                  bare
                  label="Collection"
                  value={chosen?.id}
                  options={all.map(option)}
                  onPick={(id) => change({ id, against: "" })}
                />
                {alike.length > 0 && (
                  <Select
                    bare
                    label="Compare with"
                    value={against ?? ""}
                    options={[["", "Compare with…"], ...alike.map(option)]}
                    onPick={(id) => change({ against: id })}
                  />
                )}
              </div>
              {against && chosen && <DefinitionChanges from={against} to={chosen.id} />}
              <Loaded from={collection}>
                {(found) => <Properties collection={found} search={search} />}
              </Loaded>
            </>
          )
        }
      </Loaded>
      {dialog && (
        <FormDialog
          title={dialog === "copy" ? `Copy ${chosen?.id}` : "New collection"}
          verb="Create"
          submit={create}
          onClose={() => setDialog(undefined)}
        >
          <Input
            label="Name"
            name="name"
            required
            hint="Change it, publish it, and then make a snapshot that uses it."
          />
          {dialog === "new" && <Select label="Item type" name="itemType" options={ITEM_TYPES} />}
        </FormDialog>
      )}
    </Page>
  );
}
