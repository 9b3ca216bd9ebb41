// What rules, synonyms and stop words share: each is a list of named documents.

import { Pencil, Plus, Trash2, type LucideIcon } from "lucide-react";
import { useState, type ReactNode } from "react";
import { path, put, remove } from "../../lib/api";
import { useAll, useService } from "../../lib/hooks";
import { Action, Button } from "../../ui/Button";
import { FormDialog, type Form } from "../../ui/Dialog";
import { Input } from "../../ui/fields";
import { Card } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { ListTable, type Column } from "../../ui/Table";

const NOUNS = { rules: "rule", synonyms: "synonyms", stopwords: "stop words" };
type Kind = keyof typeof NOUNS;

export const useDocuments = <T,>(kind: Kind) => useAll<T>(`${useService("find")}/${kind}`, kind);

interface EditorProps {
  kind: Kind;
  /** Of the document that is being changed. Without it, the user names a new one. */
  name?: string;
  suggestedName?: string;
  read: (form: Form) => object;
  onClose: () => void;
  children: ReactNode;
}

export function DocumentEditor({ kind, name, suggestedName, read, onClose, children }: EditorProps) {
  const find = useService("find");
  const others = useDocuments<{ name: string }>(kind).data ?? [];
  const submit = (form: Form) => {
    const target = name ?? form.text("name");
    if (!name && others.some((other) => other.name === target))
      throw new Error(`The name “${target}” is taken.`);
    return put(find + path`/${kind}/${target}`, read(form));
  };
  return (
    <FormDialog
      wide={kind === "rules"}
      title={name ? `Edit “${name}”` : `New ${NOUNS[kind]}`}
      verb="Save"
      done="Saved. It holds from the next search on"
      {...{ submit, onClose }}
    >
      {!name && <Input label="Name" name="name" required defaultValue={suggestedName} />}
      {children}
    </FormDialog>
  );
}

interface ListProps<T> {
  kind: Kind;
  title: string;
  icon: LucideIcon;
  about: string;
  columns: Column<T>[];
  editor: (document: T | undefined, onClose: () => void) => ReactNode;
}

export function DocumentList<T extends { name: string }>({
  kind,
  title,
  icon,
  about,
  columns,
  editor,
}: ListProps<T>) {
  const find = useService("find");
  const [editing, setEditing] = useState<{ document?: T }>();
  const actions = (document: T) => (
    <>
      <Button
        small
        kind="ghost"
        icon={Pencil}
        label={`Edit ${document.name}`}
        onClick={() => setEditing({ document })}
      />
      <Action
        small
        kind="ghost"
        icon={Trash2}
        label={`Delete ${document.name}`}
        run={() => remove(find + path`/${kind}/${document.name}`)}
        confirm={{
          title: `Delete “${document.name}”?`,
          text: "The next search goes without it.",
          verb: "Delete",
        }}
      />
    </>
  );
  return (
    <Card
      title={title}
      actions={
        <Button kind="primary" icon={Plus} onClick={() => setEditing({})}>
          New {NOUNS[kind]}
        </Button>
      }
    >
      <ListTable
        from={useDocuments<T>(kind)}
        keyOf={(document) => document.name}
        columns={[
          ["Name", (document) => <strong>{document.name}</strong>],
          ...columns,
          ["Actions", actions, "actions"],
        ]}
        empty={
          <Empty icon={icon} title={`No ${title.toLowerCase()} yet`}>
            {about}
          </Empty>
        }
      />
      {editing && editor(editing.document, () => setEditing(undefined))}
    </Card>
  );
}
