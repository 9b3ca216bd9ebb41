import { ArrowRight, CircleCheck, TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import { useCollection, useSnapshots } from "../../lib/hooks";
import type { ItemType } from "../../lib/types";
import { Button } from "../../ui/Button";
import { TraceLink } from "../../ui/catalog";
import { Badge, Card, Code, Stat } from "../../ui/layout";
import { Empty, Notice } from "../../ui/states";
import { Table } from "../../ui/Table";
import { Rejections } from "../batches/parts";
import type { Choices } from "./Options";
import type { Placement, Report } from "./report";

const USUAL = [
  "name",
  "description",
  "brand",
  "price",
  "sale_price",
  "currency",
  "stock",
  "available",
  "categories",
  "gtin",
  "image_url",
  "link_url",
];

function Summary({ report: { counts, examples, problems, errors } }: { report: Report }) {
  const first = (ids?: string[]) => ids?.slice(0, 3).join(", ");
  return (
    <>
      {problems.map((problem) => (
        <Notice key={problem} tone="warn">
          {problem}
        </Notice>
      ))}
      <div className="stats">
        {examples && (
          <Stat label="Would be added" tone="good" value={counts.added ?? 0} note={first(examples.added)} />
        )}
        <Stat
          label={examples ? "Would change" : "Added or changed"}
          tone="info"
          value={counts.changed - (counts.added ?? 0)}
          note={first(examples?.changed)}
        />
        <Stat label="Unchanged" value={counts.unchanged + counts.stale} />
        <Stat
          label={examples ? "Would be deleted" : "Deleted"}
          tone="bad"
          value={counts.deleted}
          note={first(examples?.deleted)}
        />
        <Stat label="Rejected" tone="bad" value={counts.rejected} />
      </div>
      {errors.length > 0 && (
        <Card
          title="Rejected records"
          about={errors.length < counts.rejected && `The first ${errors.length}`}
        >
          <Rejections errors={errors} />
        </Card>
      )}
    </>
  );
}

export function Rehearsal({
  report,
  choices,
  onChange,
}: {
  report: Report;
  choices: Choices;
  onChange: (choices: Choices) => void;
}) {
  const type = (choices.itemType ?? "product") as ItemType;
  const snapshot = useSnapshots().data?.find(({ id, state, collections }) =>
    choices.snapshotId ? id === choices.snapshotId : state === "active" && collections[type],
  );
  const defined = Object.values(useCollection(snapshot?.collections[type]).data?.properties ?? {});
  const known = snapshot
    ? defined.filter(({ origin }) => origin !== "derived").map(({ name }) => name)
    : USUAL;

  const target = ({ column, property }: Placement) => {
    const shown = Object.hasOwn(choices.map, column) ? choices.map[column]! : (property ?? "");
    const commit = ({ value }: HTMLInputElement) =>
      value.trim() !== shown && onChange({ ...choices, map: { ...choices.map, [column]: value.trim() } });
    return (
      <input
        key={shown}
        aria-label={`Property for ${column}`}
        list="properties"
        placeholder={column === "overrides" ? "Variants, languages, stores" : "Left out"}
        defaultValue={shown}
        onBlur={(event) => commit(event.currentTarget)}
        onKeyDown={(event) => event.key === "Enter" && commit(event.currentTarget)}
      />
    );
  };
  return (
    <>
      <Summary report={report} />
      <Card
        title="Mapping"
        about="Type another property to move a column, or clear it to leave the column out."
      >
        <datalist id="properties">
          {known.slice(0, 500).map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <Table
          rows={report.columns}
          keyOf={({ column }) => column}
          columns={[
            [
              "Column",
              ({ column }) => (
                <span className="row">
                  <code className="grow">{column}</code> <ArrowRight className="muted" />
                </span>
              ),
            ],
            ["Property", target],
            ["Type", ({ type }) => type],
            [
              "Definition",
              ({ isNew, property }) =>
                property && (isNew ? <Badge tone="info">new</Badge> : <Badge>known</Badge>),
            ],
            ["Records", ({ records }) => records, "number"],
          ]}
        />
        {report.notes.length > 0 && (
          <ul className="notes">
            {report.notes.map((note, index) => (
              <li key={index}>{note}</li>
            ))}
          </ul>
        )}
      </Card>
      {report.samples?.length ? (
        <Card title="The first records, as they would be sent">
          <div className="columns three">
            {report.samples.map((sample, index) => (
              <Code key={index} value={sample} />
            ))}
          </div>
        </Card>
      ) : null}
    </>
  );
}

export function Imported({
  report,
  name,
  onAnother,
}: {
  report: Report;
  name: string;
  onAnother: () => void;
}) {
  const isWhole = report.problems.length === 0 && report.counts.rejected === 0;
  const next = (
    <div className="row">
      <Button onClick={onAnother}>Import another</Button>
      {report.failedBatches.length > 0 && (
        <Link className="button" href="/batches">
          Repair the rejected
        </Link>
      )}
      <Link className="button primary" href="/storefront">
        Open the storefront
      </Link>
    </div>
  );
  return (
    <>
      <Card>
        <Empty
          icon={isWhole ? CircleCheck : TriangleAlert}
          title={isWhole ? `Imported ${name}` : `Imported ${name}, but not all of it`}
          action={next}
        >
          {report.trackingId && (
            <>
              Follow its last batch: <TraceLink id={report.trackingId} />
            </>
          )}
        </Empty>
      </Card>
      <Summary report={report} />
    </>
  );
}
