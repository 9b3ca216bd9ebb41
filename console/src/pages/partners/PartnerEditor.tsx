import { path, put } from "../../lib/api";
import { linesOf } from "../../lib/format";
import { useAll, useService } from "../../lib/hooks";
import { Button, Copyable } from "../../ui/Button";
import { Dialog, FormDialog, type Form } from "../../ui/Dialog";
import { Input, Select, TextArea } from "../../ui/fields";
import { State } from "../../ui/layout";
import { Notice } from "../../ui/states";

export const ENTITLEMENTS = {
  categories: ["Categories", "Ids or paths, one on each line. * is all."],
  regions: ["Stores", "Whose prices and stock it gets. * is all."],
  items: ["Further products", "Ids, in any category."],
  excludeItems: ["Never these products", "They always win."],
  properties: ["Private properties", "It gets the public ones anyway."],
} as const;
export type Entitlement = keyof typeof ENTITLEMENTS;

export type Partner = Record<Entitlement, string[]> & {
  name: string;
  clientId: string;
  clientSecret?: string;
  format: string;
  requestsPerSecond: number;
  suspended: boolean;
  snapshotDate: string | null;
  lastDelta: string | null;
  lastFetch: string | null;
  failing: string[];
};

export const usePartners = () => useAll<Partner>(useService("partners"), "partners", 5000);

export const listed = (list: string[]) => (list.includes("*") ? "all" : list.join(", ") || "none");

export function Standing({ partner }: { partner: Partner }) {
  return <State of={partner.suspended ? "suspended" : "active"} />;
}

export function PartnerEditor({
  old,
  onSaved,
  onClose,
}: {
  old?: Partner;
  onSaved?: (partner: Partner) => void;
  onClose: () => void;
}) {
  const service = useService("partners");
  const others = usePartners().data ?? [];
  const submit = async (form: Form) => {
    const name = old?.name ?? form.text("name");
    if (!old && others.some((other) => other.name === name)) throw new Error(`There is a partner “${name}”.`);
    const lists = Object.fromEntries(
      Object.keys(ENTITLEMENTS).map((member) => [member, linesOf(form.text(member))]),
    );
    const saved = await put<Partner>(service + path`/${name}`, {
      ...lists,
      format: form.text("format"),
      requestsPerSecond: Number(form.text("rate")),
    });
    onSaved?.(saved);
  };
  return (
    <FormDialog wide title={old ? `Edit ${old.name}` : "New partner"} verb="Save" {...{ submit, onClose }}>
      {!old && <Input label="Name" name="name" required hint="Letters, digits and _ . -" />}
      <div className="columns">
        {Object.entries(ENTITLEMENTS).map(([member, [label, hint]]) => (
          <TextArea
            key={member}
            label={label}
            hint={hint}
            name={member}
            defaultValue={old?.[member as Entitlement].join("\n") ?? (member === "regions" ? "*" : "")}
          />
        ))}
        <div className="fields">
          <Select
            label="Format"
            name="format"
            defaultValue={old?.format}
            options={[
              ["jsonl", "JSON Lines"],
              ["csv", "CSV"],
              ["parquet", "Parquet"],
              ["merchant", "Google Merchant"],
            ]}
          />
          <Input
            label="Requests a second"
            name="rate"
            type="number"
            min={0}
            defaultValue={old?.requestsPerSecond ?? 0}
            hint="0 is no limit."
          />
        </div>
      </div>
    </FormDialog>
  );
}

export function Credentials({ partner, onClose }: { partner: Partner; onClose: () => void }) {
  return (
    <Dialog title={`Credentials for ${partner.name}`} onClose={onClose}>
      <Notice tone="warn">
        The secret is shown only now. The partner trades these for tokens, by OAuth 2 client credentials.
      </Notice>
      {[
        ["Token address", `${location.origin}/auth/v1/oauth2/token`],
        ["Client id", partner.clientId],
        ["Client secret", partner.clientSecret],
      ].map(([label, text]) => (
        <div key={label} className="field" role="group" aria-label={label}>
          <strong>{label}</strong>
          <Copyable text={text ?? ""} label={`the ${label?.toLowerCase()}`} />
        </div>
      ))}
      <div className="row end">
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}
