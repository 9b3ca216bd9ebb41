import { useAll, useService, useSnapshots } from "../../lib/hooks";
import { Check, Input, Select, type Option } from "../../ui/fields";

/** Each with the option of `skua import` that the server's messages name. */
const READING = {
  id: ["Id column", "--id"],
  regionColumn: ["Store column", "--region-column"],
  decimalMark: ["Decimal mark", "--decimal-mark", ["point", "comma"]],
  dateOrder: ["Date order", "--date-order", ["dmy", "mdy"]],
  listSeparator: ["List separator", "--list-separator"],
  delimiter: ["Delimiter", "--delimiter"],
  encoding: ["Encoding", "--encoding"],
  sheet: ["Worksheet", "--sheet"],
  records: ["Records’ member", "--records"],
} satisfies Record<string, [string, string, string[]?]>;

type TextChoice = keyof typeof READING | "itemType" | "snapshotId" | "method" | "mapping";
export type Choices = Partial<Record<TextChoice, string> & Record<"sync" | "force", boolean>> & {
  /** Properties by column. A blank one leaves its column out. */
  map: Record<string, string>;
};

export function Options({
  choices,
  onChange,
  isOpen,
}: {
  choices: Choices;
  onChange: (choices: Choices) => void;
  isOpen: boolean;
}) {
  const holder = choices.itemType === "region" ? "place" : "product";
  const snapshots = (useSnapshots().data ?? []).filter(
    ({ type, state }) => type === holder && ["creating", "complete"].includes(state),
  );
  const mappings = useAll<{ name: string }>(useService("mappings"), "mappings").data ?? [];
  const bound = (name: TextChoice) => ({
    value: choices[name] ?? "",
    onChange: (event: { target: { value: string } }) =>
      onChange({ ...choices, [name]: event.target.value || undefined }),
  });
  const ticked = (name: "sync" | "force") => ({
    checked: choices[name] ?? false,
    onChange: () => onChange({ ...choices, [name]: !choices[name] }),
  });
  return (
    <>
      <div className="fields">
        <Select
          label="The file holds"
          {...bound("itemType")}
          options={[
            ["", "Products"],
            ["category", "Categories"],
            ["region", "Stores"],
            ["content", "Content"],
          ]}
        />
        <Select
          label="It replaces"
          {...bound("method")}
          options={[
            ["", "Its own columns"],
            ["replace", "Whole items"],
            ["patch", "Only the values it has"],
          ]}
        />
        <Select
          label="Into"
          {...bound("snapshotId")}
          options={[
            ["", "The live catalog"],
            ...snapshots.map(({ id, name }): Option => [id, `${id} ${name}`]),
          ]}
        />
        {mappings.length > 0 && (
          <Select
            label="Through the mapping"
            {...bound("mapping")}
            options={[["", "None"], ...mappings.map(({ name }) => name)]}
          />
        )}
      </div>
      <div className="row wrap">
        <Check label="Delete the items that the file lacks" {...ticked("sync")} />
        {choices.sync && (
          <Check label="Even if the guard against large losses refuses (--force)" {...ticked("force")} />
        )}
      </div>
      <details open={isOpen || undefined}>
        <summary>How the file is read</summary>
        <div className="fields">
          {Object.entries<[string, string, string[]?]>(READING).map(([name, [label, hint, values]]) => {
            const field = { label, hint, ...bound(name as TextChoice) };
            return values ? (
              <Select key={name} {...field} options={[["", "From the file"], ...values]} />
            ) : (
              <Input key={name} {...field} placeholder={name === "regionColumn" ? "None" : "From the file"} />
            );
          })}
        </div>
      </details>
    </>
  );
}
